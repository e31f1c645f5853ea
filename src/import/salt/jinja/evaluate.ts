import type { Place } from '../../model.js';
import type { Scope } from '../../scope.js';
import type { Gap } from '../gap.js';
import { SALT_LIMITS } from '../limits.js';
import { Calls } from './calls.js';
import type { Meter } from './meter.js';
import { operate, slice } from './operators.js';
import { child, missing, type OutsideValues, type Use, withFallback } from './outside.js';
import type { Expression, ExpressionOf } from './syntax.js';
import {
  asDict,
  checkCharacters,
  checkItems,
  Excess,
  Fault,
  isTrue,
  itemOf,
  itemsOf,
  Lookup,
  type Operand,
  str,
  tuple,
  typeName,
  Undefined,
  Unknown,
  Unsupported,
  type Value,
} from './values.js';

const ROOTS = ['grains', 'pillar', 'salt', 'opts'];

export interface Context {
  scope: Scope<Operand>;
  at: Place;
  meter: Meter;
  outside: OutsideValues;
  /** Why it is not known whether this code runs at all. Empty when it does. */
  doubts: Gap[];
}

/** Evaluates the expressions of one tag. Nothing but a limit stops it: what fails becomes an `Unknown`. */
export class Evaluator {
  private depth = 0;

  constructor(readonly context: Context) {}

  value(expression: Expression, use: Use = 'any'): Value {
    return this.settle(this.operand(expression), use);
  }

  /** Here, as for `or`, a value that is not defined counts as false. */
  truth(expression: Expression): boolean | Unknown {
    return this.truthOf(this.operand(expression));
  }

  operand(expression: Expression): Operand {
    this.context.meter.spend(1);
    if (++this.depth > SALT_LIMITS.nesting) {
      throw new Excess(`an expression nested deeper than the limit of ${SALT_LIMITS.nesting} levels`);
    }
    const operand = this.dispatch(expression);
    this.depth--;
    return operand;
  }

  /** Runs `work` unless one of its inputs is unknown. */
  compute(inputs: Value[], work: () => Value, deep = true): Value {
    const { meter, at } = this.context;
    const gaps = meter.gaps(inputs, deep);
    if (gaps.length > 0) return new Unknown(gaps);
    try {
      const result = work();
      if (typeof result === 'string') checkCharacters(result.length);
      if (Array.isArray(result)) checkItems(result.length);
      meter.gaps([result], false);
      return result;
    } catch (error) {
      // An exception costs far more than a step.
      meter.spend(50);
      if (error instanceof Fault) return new Unknown([{ kind: 'fault', message: error.message, at }]);
      if (error instanceof Unsupported) return this.unsupported(error.message);
      throw error;
    }
  }

  /** Sets entries of a dictionary, to `Unknown` where the code may not run. */
  update(target: Value, entries: Value): Value {
    const { meter, doubts } = this.context;
    if (target instanceof Map && entries instanceof Unknown) meter.spoilt.set(target, new Unknown(entries.gaps));
    const work = () => {
      for (const [key, value] of asDict(entries)) {
        asDict(target).set(key, doubts.length > 0 ? new Unknown([...doubts, ...meter.gaps([value])]) : value);
      }
      return null;
    };
    return this.compute(target instanceof Map ? [entries] : [target, entries], work, false);
  }

  private dispatch(expression: Expression): Operand {
    switch (expression.type) {
      case 'literal':
        return expression.value;
      case 'name': {
        const value = this.context.scope.find(expression.name);
        if (value instanceof Lookup) return new Lookup(value.name, this.context.at, value.fallback);
        return value === undefined ? new Lookup(expression.name, this.context.at) : value;
      }
      case 'list':
        return this.values(expression.items);
      case 'tuple':
        return tuple(this.values(expression.items));
      case 'dict': {
        const entries = expression.entries.map(([key, value]) => [this.value(key), this.value(value)] as const);
        return this.compute(
          entries.map(([key]) => key),
          () => new Map(entries),
        );
      }
      case 'item':
        return this.item(this.operand(expression.of), this.operand(expression.key));
      case 'slice': {
        const [subject, bounds] = [this.value(expression.of, 'text'), this.values(expression.bounds)];
        return this.compute([subject, ...bounds], () => slice(subject, bounds), false);
      }
      case 'call':
        return new Calls(this).call(expression);
      case 'filter':
        return new Calls(this).filter(expression);
      case 'test':
        return new Calls(this).test(expression);
      case 'not': {
        const truth = this.truth(expression.of);
        return truth instanceof Unknown ? truth : !truth;
      }
      case 'negative': {
        const value = this.value(expression.of);
        return this.compute([value], () => operate('-', 0n, value));
      }
      case 'and':
      case 'or':
        return this.logic(expression);
      case 'binary':
        return this.binary(expression);
      case 'choice':
        return this.choice(expression);
      case 'unsupported':
        return this.unsupported(expression.construct);
    }
  }

  values(expressions: Expression[]): Value[] {
    return expressions.map((expression) => this.value(expression));
  }

  settle(operand: Operand, use: Use = 'any'): Value {
    return this.context.meter.current(operand instanceof Lookup ? this.context.outside.resolve(operand, use) : operand);
  }

  /** The value, or `Undefined` where it is missing and may well be. */
  private probe(operand: Operand): Value {
    return this.settle(operand instanceof Lookup ? withFallback(operand, new Undefined(missing(operand))) : operand);
  }

  truthOf(operand: Operand): boolean | Unknown {
    const value = this.probe(operand);
    if (value instanceof Undefined) return false;
    return value instanceof Unknown ? value : isTrue(value);
  }

  item(subject: Operand, written: Operand): Operand {
    const key = this.settle(written);
    if (subject instanceof Lookup && !(key instanceof Unknown)) {
      const inner = child(subject, key, this.context.at);
      const whole = !ROOTS.includes(subject.name) && this.context.outside.isGiven(subject.name);
      if (!whole && (typeof key !== 'bigint' || this.context.outside.isGiven(inner.name))) return inner;
    }
    if (subject instanceof Lookup && key instanceof Unknown) return new Unknown(key.gaps);
    const container = this.settle(subject, typeof key === 'bigint' ? 'list' : 'any');
    if (container instanceof Unknown || key instanceof Unknown) {
      return new Unknown(this.context.meter.gaps([container, key], false));
    }
    return this.compute([key], () => {
      // `--set` cannot tell 1 from "1".
      const item = itemOf(container, key);
      return item === undefined && written instanceof Lookup
        ? this.lookUp(container, str(key))
        : this.lookUp(container, key);
    });
  }

  private lookUp(container: Value, key: Value): Value {
    const item = itemOf(container, key);
    if (item !== undefined) return item;
    const message = `${typeName(container)} has no \`${str(key)}\``;
    return new Undefined([{ kind: 'fault', message, at: this.context.at }]);
  }

  private logic({ type, left, right }: ExpressionOf<'and' | 'or'>): Operand {
    const first = this.operand(left);
    const truth = this.truthOf(first);
    if (!(truth instanceof Unknown)) return truth === (type === 'or') ? first : this.operand(right);
    const second = this.doubting(truth).truth(right);
    // A chain of fallbacks needs only its first link; a condition needs both sides.
    if (type === 'or' && !this.context.outside.deciding) return truth;
    if (this.context.outside.deciding && second === (type === 'or')) return second;
    return new Unknown(this.context.meter.gaps([truth, second]));
  }

  private choice({ condition, yes, no }: ExpressionOf<'choice'>): Operand {
    const truth = this.truth(condition);
    if (truth instanceof Unknown) {
      const either = this.doubting(truth).values(no ? [yes, no] : [yes]);
      return new Unknown(this.context.meter.gaps([truth, ...either]));
    }
    return truth ? this.operand(yes) : no ? this.operand(no) : '';
  }

  private doubting({ gaps }: Unknown): Evaluator {
    const evaluator = new Evaluator({ ...this.context, doubts: [...new Set([...this.context.doubts, ...gaps])] });
    evaluator.depth = this.depth;
    return evaluator;
  }

  private binary({ operator, ...sides }: ExpressionOf<'binary'>): Value {
    const [first, second] = [this.operand(sides.left), this.operand(sides.right)];
    if (operator === 'in' && second instanceof Lookup && ROOTS.includes(second.name)) {
      return this.isDefined(this.item(second, first));
    }
    const beside = (other: Operand): Use => {
      const sample = Array.isArray(other) && operator === 'in' ? other[0] : other;
      if (operator === '~' || (typeof sample === 'string' && operator !== '%' && operator !== '*')) return 'text';
      return Array.isArray(sample) ? 'list' : 'any';
    };
    const [left, given] = [this.settle(first, beside(second)), this.settle(second, beside(first))];
    const isList = operator === 'in' && second instanceof Lookup && typeof given === 'string' && given.includes(',');
    const right = isList ? this.settle(second, 'list') : given;
    const searched = operator === 'in' && right instanceof Map ? itemsOf(right) : right;
    return this.compute([left, searched], () => operate(operator, left, searched));
  }

  isDefined(operand: Operand): boolean | Unknown {
    const value = this.probe(operand);
    if (value instanceof Undefined) return false;
    return value instanceof Unknown ? value : true;
  }

  unsupported(construct: string): Unknown {
    return new Unknown([{ kind: 'unsupported', construct, at: this.context.at }]);
  }
}
