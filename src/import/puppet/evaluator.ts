import type { Place } from '../model.js';
import type { Outside } from '../outside.js';
import { Scope } from '../scope.js';
import type { Budget } from './budget.js';
import { callFunction } from './calls.js';
import { Declarations } from './declarations.js';
import type { Facts } from './facts.js';
import { Hiera } from './hiera.js';
import type { Layer } from './layer.js';
import { indexInto, operate } from './operators.js';
import { withPattern } from './patterns.js';
import type { Branch, Expression, Manifest } from './syntax.js';
import {
  type Cause,
  doubted,
  equal,
  isTrue,
  orElse,
  Pattern,
  textOf,
  Unknown,
  unknownAmong,
  unknownIn,
  unsupported,
  type Value,
} from './values.js';

type Of<Kind extends Expression['kind']> = Extract<Expression, { kind: Kind }>;

export interface PuppetSite extends Pick<Manifest, 'classes' | 'defines'> {
  outside: Outside;
  budget: Budget;
}

/**
 * Evaluates manifests for one node. Where a condition is unknown it follows every branch in doubt: what is assigned or
 * declared there depends on that condition, and nothing else does.
 */
export class Evaluator {
  readonly top = new Scope<Value>();
  readonly hiera: Hiera;
  readonly declarations = new Declarations(this);
  /** What the conditions around the current expression depend on. */
  doubt: Cause[] = [];

  constructor(
    readonly site: PuppetSite,
    readonly facts: Facts,
    layers: Layer[],
  ) {
    this.hiera = new Hiera(layers, site.outside, site.budget, (name, keys, place) =>
      this.dig(this.variable(name, this.declarations.nodeScope, place), keys, place),
    );
  }

  evaluate(expression: Expression, scope: Scope<Value>): Value {
    return this.site.budget.charge(expression.place, () => this.compute(expression, scope));
  }

  /** Runs code that may or may not apply. What it yields depends on the condition. */
  inDoubt(condition: Unknown, run: () => Value): Unknown {
    const before = this.doubt;
    this.doubt = new Unknown([...before, ...condition.causes]).causes;
    const result = doubted(condition.causes, run());
    this.doubt = before;
    return result;
  }

  dig(start: Value, keys: Value[], place: Place): Value {
    return keys.reduce((value: Value, key) => (value === null ? null : this.index(value, [key], place)), start);
  }

  variable(name: string, scope: Scope<Value>, place: Place): Value {
    const [, absolute, owner, own = ''] = /^(::)?(?:(.+)::)?(\w+)$/.exec(name) ?? [];
    if (owner) {
      const value = this.declarations.scopeOf(owner, place)?.find(own);
      return value === undefined ? this.hiera.demand(`${owner}::${own}`, place) : value;
    }
    const value = (absolute ? this.top : scope).find(own);
    if (value !== undefined) return value;
    return /^\d+$/.test(own) ? null : this.facts.value(own === 'facts' ? '' : own || name, place);
  }

  private compute(expression: Expression, scope: Scope<Value>): Value {
    const { place } = expression;
    const evaluate = (inner: Expression): Value => this.evaluate(inner, scope);
    switch (expression.kind) {
      case 'literal':
        return expression.value;
      case 'text': {
        const parts = expression.parts.map(evaluate);
        this.site.budget.charge(place, () => parts);
        return unknownIn(parts) ?? parts.map(textOf).join('');
      }
      case 'variable':
        return this.variable(expression.name, scope, place);
      case 'regex':
        return new Pattern(expression.source);
      case 'array':
        return expression.items.map(evaluate);
      case 'block':
        return expression.items.map(evaluate).at(-1) ?? null;
      case 'hash': {
        const keys = expression.entries.map(([key]) => evaluate(key));
        return (
          unknownIn(keys) ??
          new Map(expression.entries.map(([, value], index) => [textOf(keys[index] ?? null), evaluate(value)]))
        );
      }
      case 'index':
        return this.index(evaluate(expression.target), expression.keys.map(evaluate), place);
      case 'call':
        return callFunction(this, expression, expression.args.map(evaluate), scope);
      case 'not': {
        const operand = evaluate(expression.operand);
        return operand instanceof Unknown ? new Unknown(operand.causes) : !isTrue(operand);
      }
      case 'binary':
        return this.binary(expression, scope);
      case 'assign':
        return this.assign(expression.target, evaluate(expression.value), scope);
      case 'if': {
        const test = evaluate(expression.test);
        if (test instanceof Unknown)
          return this.inDoubt(test, () => [evaluate(expression.yes), evaluate(expression.no)]);
        return evaluate(isTrue(test) ? expression.yes : expression.no);
      }
      case 'case':
        return this.choose(evaluate(expression.subject), expression.branches, scope);
      case 'resource':
      case 'amendment':
        return this.declarations.evaluate(expression, scope);
      case 'type':
        return unsupported(`the type ${expression.name} as a value`, place);
      case 'default':
        return unsupported('default as a value', place);
      case 'unsupported':
        return unsupported(expression.construct, place);
    }
  }

  private index(target: Value, keys: Value[], place: Place): Value {
    const unknownKey = unknownIn(keys);
    if (!(target instanceof Unknown)) return unknownKey ?? orElse(indexInto(target, keys), 'this index', place);
    const { fact } = target.traits;
    if (fact === undefined) return unknownIn([target, keys]) ?? target;
    return unknownKey ?? this.facts.value([fact || [], keys.map(textOf)].flat().join('.'), place);
  }

  private binary({ operator, left: first, right: second, place }: Of<'binary'>, scope: Scope<Value>): Value {
    const left = this.evaluate(first, scope);
    if (operator === 'and' || operator === 'or') {
      const decides = (value: Value): boolean => !(value instanceof Unknown) && isTrue(value) === (operator === 'or');
      const right = decides(left) ? left : this.evaluate(second, scope);
      if (decides(right)) return operator === 'or';
      return unknownIn([left, right].filter((value) => value instanceof Unknown)) ?? operator === 'and';
    }
    const right = this.evaluate(second, scope);
    // Joining lists or hashes needs none of their items.
    const unknown = (operator === '+' || operator === '<<' ? unknownAmong : unknownIn)([left, right]);
    if (unknown) return unknown;
    if (operator !== '=~' && operator !== '!~')
      return orElse(operate(operator, left, right), `this use of ${operator}`, place);
    const matched = this.matches(left, typeof right === 'string' ? new Pattern(right) : right, scope, place);
    return matched instanceof Unknown ? matched : matched === (operator === '=~');
  }

  private matches(subject: Value, option: Value, scope: Scope<Value>, place: Place): boolean | Unknown {
    const unknown = unknownIn([subject, option]);
    if (unknown) return unknown;
    if (!(option instanceof Pattern)) return equal(subject, option);
    const groups =
      typeof subject === 'string'
        ? withPattern(option.source, place, this.site.budget, (pattern) => pattern.exec(subject))
        : null;
    if (groups instanceof Unknown) return groups;
    for (const [index, group] of groups?.entries() ?? []) scope.variables.set(String(index), group ?? null);
    return groups !== null;
  }

  private choose(subject: Value, branches: Branch[], scope: Scope<Value>): Value {
    for (const [index, { options, body }] of branches.entries()) {
      for (const option of options.filter(({ kind }) => kind !== 'default')) {
        const matched = this.matches(subject, this.evaluate(option, scope), scope, option.place);
        if (matched === true) return this.evaluate(body, scope);
        if (matched === false) continue;
        const open = branches.filter((branch, at) => at >= index || isDefault(branch));
        return this.inDoubt(matched, () => open.map((branch) => this.evaluate(branch.body, scope)));
      }
    }
    const fallback = branches.find(isDefault);
    return fallback ? this.evaluate(fallback.body, scope) : null;
  }

  private assign(target: Expression, value: Value, scope: Scope<Value>): Value {
    if (target.kind === 'variable') {
      const earlier = scope.variables.get(target.name) ?? null;
      scope.variables.set(target.name, this.doubt.length > 0 ? doubted(this.doubt, [value, earlier]) : value);
    } else if (target.kind === 'array') {
      for (const [index, item] of target.items.entries())
        this.assign(
          item,
          this.index(value, [value instanceof Map && item.kind === 'variable' ? item.name : index], target.place),
          scope,
        );
    }
    return value;
  }
}

function isDefault({ options }: Branch): boolean {
  return options.some(({ kind }) => kind === 'default');
}
