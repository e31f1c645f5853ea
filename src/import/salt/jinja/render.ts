import type { Place } from '../../model.js';
import { fatal } from '../../remarks.js';
import { Scope } from '../../scope.js';
import { EXACT_ROUTE, type Gap, gapsIn, hole } from '../gap.js';
import { SALT_LIMITS } from '../limits.js';
import { Evaluator } from './evaluate.js';
import { Meter } from './meter.js';
import { type Assumption, OutsideValues } from './outside.js';
import type { Doubt, Rendering, Stretch, Surroundings, Template } from './rendering.js';
import { parseTemplate } from './statements.js';
import type { Branch, Expression, Statement, Target } from './syntax.js';
import {
  checkCharacters,
  type Dict,
  Excess,
  Fault,
  itemsOf,
  Lookup,
  type Operand,
  str,
  Unknown,
  type Value,
} from './values.js';

/**
 * Renders what can be known. A value that is not known leaves a hole, and a branch that may or may not run is rendered
 * and marked, so that the caller can tell which of them matter.
 */
export function render(template: Template, surroundings: Surroundings): Rendering {
  const shared = {
    surroundings,
    meter: new Meter(),
    outside: new OutsideValues(surroundings),
    holes: [],
    importers: [],
  };
  const { output } = new Renderer(template.file, shared).run(template.text);
  return { output, holes: shared.holes, assumptions: shared.outside.assumptions };
}

interface Shared {
  surroundings: Surroundings;
  meter: Meter;
  outside: OutsideValues;
  holes: Gap[][];
  importers: string[];
}

type Of<Type extends Statement['type']> = Statement & { type: Type };

class Renderer {
  output: Stretch[] = [];
  scope = new Scope<Operand>();
  private doubt: Doubt | undefined;
  private characters = 0;
  private line = 1;

  constructor(
    private readonly file: string,
    private readonly shared: Shared,
  ) {}

  run(text: string): this {
    try {
      this.block(parseTemplate(this.file, text));
      return this;
    } catch (error) {
      if (!(error instanceof Excess)) throw error;
      throw fatal(this.at, `the template needs ${error.message}`, EXACT_ROUTE);
    }
  }

  private get at(): Place {
    return { file: this.file, line: this.line };
  }

  private get evaluator(): Evaluator {
    const { meter, outside } = this.shared;
    return new Evaluator({ scope: this.scope, at: this.at, meter, outside, doubts: this.doubt?.gaps ?? [] });
  }

  private block(statements: Statement[]): void {
    for (const statement of statements) {
      this.line = statement.line;
      this.shared.meter.spend(1);
      this.statement(statement);
    }
  }

  private statement(statement: Statement): unknown {
    switch (statement.type) {
      case 'text':
        return this.emit(statement.text, true);
      case 'print':
        return this.print(statement.value);
      case 'do':
        return this.evaluator.operand(statement.value);
      case 'set':
        return this.assign(statement.target, this.evaluator.operand(statement.value));
      case 'set-attribute': {
        const entry = new Map([[statement.attribute, this.evaluator.value(statement.value)]]);
        return this.evaluator.update(this.evaluator.value({ type: 'name', name: statement.name }), entry);
      }
      case 'capture':
        return this.assign(statement.name, this.capture(statement));
      case 'if':
        return this.conditional(statement.branches);
      case 'for':
        return this.loop(statement);
      case 'import':
        return this.assign(statement.as, this.imported(statement.file, statement.data) ?? this.unseen(statement.as));
      case 'from':
        return this.importNames(statement);
      case 'unsupported': {
        const unknown = new Unknown([{ kind: 'unsupported', construct: statement.construct, at: this.at }]);
        // There is no telling what the tag prints, so its hole takes the place of a top-level key.
        return statement.defines
          ? this.assign(statement.defines, unknown)
          : this.emit(`\n${this.hole(unknown)}`, false);
      }
    }
  }

  private print(expression: Expression): void {
    const { assumptions } = this.shared.outside;
    const before = assumptions.length;
    const value = this.evaluator.value(expression);
    const text = this.evaluator.compute([value], () => str(value));
    this.emit(text instanceof Unknown ? this.hole(text) : str(text), false, assumptions.splice(before));
  }

  private hole({ gaps }: Unknown): string {
    return hole(this.shared.holes.push(gaps) - 1);
  }

  private emit(text: string, typed: boolean, assumptions: Assumption[] = []): void {
    this.characters += text.length;
    checkCharacters(this.characters);
    this.shared.meter.gaps([text]);
    this.output.push({ text, line: this.line, typed, doubt: this.doubt, assumptions });
  }

  private assign(target: Target, operand: Operand): void {
    if (typeof target === 'string') {
      this.scope.variables.set(target, operand);
      return;
    }
    const value = operand instanceof Lookup ? this.shared.outside.resolve(operand, 'list') : operand;
    const unpack = () => {
      const items = itemsOf(value);
      if (items.length !== target.length) throw new Fault(`${items.length} values for ${target.length} names`);
      return items;
    };
    const items = this.evaluator.compute([value], unpack, false);
    for (const [at, name] of target.entries())
      this.scope.variables.set(name, Array.isArray(items) ? (items[at] ?? null) : items);
  }

  private capture({ body, asYaml }: Of<'capture'>): Value {
    const { output, doubt } = this;
    this.output = [];
    this.inScope(() => this.block(body));
    const captured = this.output;
    this.output = output;
    return this.valueOf(captured, asYaml, doubt);
  }

  private valueOf(output: Stretch[], asYaml: boolean, expected?: Doubt): Value {
    const { outside, holes, surroundings, meter } = this.shared;
    for (const assumption of output.flatMap(({ assumptions }) => assumptions)) outside.assumptions.push(assumption);
    const doubts = new Set(output.flatMap(({ doubt }) => (doubt && doubt !== expected ? doubt.gaps : [])));
    if (doubts.size > 0) return new Unknown([...doubts]);
    const text = output.map((stretch) => stretch.text).join('');
    if (asYaml) {
      meter.spend(100 + text.length);
      return surroundings.load(this.file, output, holes);
    }
    const gaps = gapsIn(text, holes);
    return gaps.length > 0 ? new Unknown(gaps) : text;
  }

  private conditional(branches: Branch[]): void {
    const gaps: Gap[] = [];
    const outcomes: Scope<Operand>[] = [];
    for (const { condition, line, body } of branches) {
      this.line = line;
      const truth = condition ? this.decide(condition) : true;
      if (truth === false) continue;
      if (truth instanceof Unknown) for (const gap of truth.gaps) gaps.push(gap);
      if (gaps.length === 0) this.block(body);
      else outcomes.push(this.inScope(() => this.doubting(gaps, () => this.block(body))));
      if (truth === true) break;
    }
    const assigned = new Map<string, Value[]>();
    for (const [name, operand] of outcomes.flatMap(({ variables }) => [...variables])) {
      const value = operand instanceof Lookup ? this.shared.outside.resolve(operand, 'any') : operand;
      assigned.set(name, [...(assigned.get(name) ?? []), value]);
    }
    for (const [name, values] of assigned) {
      this.scope.variables.set(name, new Unknown(this.shared.meter.gaps([new Unknown(gaps), ...values])));
    }
  }

  private decide(condition: Expression): boolean | Unknown {
    this.shared.outside.deciding = true;
    const truth = this.evaluator.truth(condition);
    this.shared.outside.deciding = false;
    return truth;
  }

  private loop({ target, over, only, body, otherwise, line }: Of<'for'>): void {
    const value = this.evaluator.value(over, 'list');
    const all = this.evaluator.compute([value], () => itemsOf(value), false);
    const turn = (item: Value, work: () => void) =>
      this.inScope(() => {
        this.line = line;
        this.shared.meter.spend(5);
        this.assign(target, item);
        work();
      });
    const verdicts: Value[] = [];
    for (const item of Array.isArray(all) && only ? all : [])
      turn(item, () => verdicts.push(!only || this.decide(only)));
    const gaps = this.shared.meter.gaps([all, ...verdicts], false);
    const items = Array.isArray(all) ? all.filter((_, at) => verdicts[at] !== false) : [all];
    const run = () => {
      for (const [at, item] of items.entries()) {
        turn(item, () => {
          this.assign('loop', gaps.length > 0 ? new Unknown(gaps) : loopState(at, items.length));
          this.block(body);
        });
      }
      if (items.length === 0 || gaps.length > 0) this.inScope(() => this.block(otherwise));
    };
    if (gaps.length > 0) this.doubting(gaps, run);
    else run();
  }

  private inScope(work: () => void): Scope<Operand> {
    const outer = this.scope;
    const inner = new Scope(outer);
    this.scope = inner;
    work();
    this.scope = outer;
    return inner;
  }

  private doubting(gaps: Gap[], work: () => void): void {
    const parent = this.doubt;
    this.doubt = { gaps: this.shared.meter.gaps([new Unknown(parent?.gaps ?? []), new Unknown(gaps)]), parent };
    work();
    this.doubt = parent;
  }

  private importNames({ file, names }: Of<'from'>): void {
    const module = this.imported(file, false);
    for (const [name, as] of names) {
      const value = module instanceof Map ? module.get(name) : module;
      this.assign(as, value === undefined ? this.unseen(as) : value);
    }
  }

  /** The file's data, or its variables as a dictionary. */
  private imported(written: Expression, asData: boolean): Value | undefined {
    const { surroundings, importers, outside, meter } = this.shared;
    const name = this.evaluator.value(written);
    if (name instanceof Unknown) return name;
    const template = typeof name === 'string' ? surroundings.template(name, this.file) : undefined;
    if (!template) return undefined;
    if (importers.includes(template.file)) {
      throw fatal(this.at, 'this import leads back to itself', 'Remove it.');
    }
    if (importers.push(template.file) > SALT_LIMITS.hops)
      throw new Excess(`more than the limit of ${SALT_LIMITS.hops} nested imports`);
    meter.spend(100 + template.text.length);
    const module = new Renderer(template.file, this.shared).run(template.text);
    importers.pop();
    if (asData) return module.valueOf(module.output, true);
    return new Map(
      [...module.scope.variables].map(([key, value]) => [
        key,
        value instanceof Lookup ? outside.resolve(value, 'any') : value,
      ]),
    );
  }

  private unseen(name: string): Lookup {
    this.shared.outside.unseen.add(name);
    return new Lookup(name, this.at);
  }
}

function loopState(at: number, length: number): Dict {
  return new Map<Value, Value>([
    ['index', BigInt(at + 1)],
    ['index0', BigInt(at)],
    ['revindex', BigInt(length - at)],
    ['revindex0', BigInt(length - at - 1)],
    ['first', at === 0],
    ['last', at === length - 1],
    ['length', BigInt(length)],
  ]);
}
