import { type Builtin, invoke } from './builtins.js';
import type { Evaluator } from './evaluate.js';
import { FILTERS, TESTS } from './filters.js';
import { FUNCTIONS, methodOf } from './methods.js';
import { missing, withFallback } from './outside.js';
import type { Arguments, Expression, ExpressionOf } from './syntax.js';
import { checkItems, itemsOf, Lookup, type Operand, Undefined, Unknown, type Value } from './values.js';

const TAKE_LISTS = /^(first|last|join|sort|list|map|(select|reject)(attr)?)$/;
const STRING_METHODS = /^(lower|upper|[lr]?strip|(starts|ends)with|split|replace|format)$/;

/** Calls tests, filters, functions and methods, and is itself those that change a value or ask whether it exists. */
export class Calls {
  constructor(private readonly evaluator: Evaluator) {}

  test(expression: ExpressionOf<'filter' | 'test'>): Value {
    const { name, of } = expression;
    if (name !== 'defined' && name !== 'undefined') {
      return this.apply(`the test \`${name}\``, TESTS.get(name), this.evaluator.value(of), expression);
    }
    const defined = this.evaluator.isDefined(this.evaluator.operand(of));
    return defined instanceof Unknown ? defined : defined === (name === 'defined');
  }

  filter(expression: ExpressionOf<'filter' | 'test'>): Operand {
    const { name, of } = expression;
    if (name !== 'default' && name !== 'd') {
      const subject = this.evaluator.value(of, TAKE_LISTS.test(name) ? 'list' : 'any');
      return this.apply(`the filter \`${name}\``, FILTERS.get(name), subject, expression);
    }
    const fallback = argument(expression, 0, 'default_value');
    const alsoIfFalse = argument(expression, 1, 'boolean');
    const subject = this.evaluator.operand(of);
    const keeps =
      alsoIfFalse && this.evaluator.truth(alsoIfFalse) === true
        ? this.evaluator.truthOf(subject)
        : this.evaluator.isDefined(subject);
    if (keeps instanceof Unknown) return subject instanceof Lookup && subject.fallback === undefined ? subject : keeps;
    return keeps ? subject : fallback ? this.evaluator.operand(fallback) : '';
  }

  call(expression: ExpressionOf<'call'>): Operand {
    const { callee } = expression;
    if (callee.type === 'name' && this.evaluator.context.scope.find(callee.name) === undefined) {
      return this.apply(`the function \`${callee.name}\``, FUNCTIONS.get(callee.name), null, expression);
    }
    if (callee.type !== 'item') {
      const called = this.evaluator.operand(callee);
      if (called instanceof Unknown) return called;
      return this.evaluator.unsupported(called instanceof Lookup ? `calling \`${called.name}\`` : 'calling a value');
    }
    const [subject, key] = [this.evaluator.operand(callee.of), this.evaluator.value(callee.key)];
    if (typeof key !== 'string') return this.evaluator.unsupported('calling a value');
    if (subject instanceof Lookup && /^salt(\.|$)/.test(subject.name)) {
      return this.saltFunction(`${subject.name}.${key}`.slice('salt.'.length), expression);
    }
    if (key === 'get') return this.get(subject, expression);
    const value = this.evaluator.settle(subject, STRING_METHODS.test(key) ? 'text' : key === 'index' ? 'list' : 'any');
    if (value instanceof Unknown) return new Unknown(value.gaps);
    if (key === 'update' && value instanceof Map) {
      return this.evaluator.update(value, this.apply('`update`', FUNCTIONS.get('dict'), null, expression));
    }
    if ((key === 'append' || key === 'extend') && Array.isArray(value)) return this.extend(value, key, expression);
    const method = methodOf(value, key);
    const failed = this.apply(`the method \`${key}\``, method, value, expression);
    // A method that is not imitated may have changed its subject.
    if (!method && failed instanceof Unknown && typeof value === 'object' && value) {
      this.evaluator.context.meter.spoilt.set(value, failed);
    }
    return failed;
  }

  private get(subject: Operand, call: Arguments): Operand {
    const [key, fallback] = [argument(call, 0, 'key'), argument(call, 1, 'default')];
    if (!key) return this.evaluator.unsupported('`get` without a key');
    const found = this.evaluator.item(subject, this.evaluator.operand(key));
    if (found instanceof Lookup)
      return withFallback(found, fallback ? this.evaluator.value(fallback) : new Undefined(missing(found)));
    return found instanceof Undefined ? (fallback ? this.evaluator.operand(fallback) : null) : found;
  }

  private saltFunction(name: string, call: Arguments): Operand {
    const [, root] = /^(grains|pillar)\.get$/.exec(name) ?? [];
    const plain = call.positional.length <= 2 && call.named.every(([key]) => key === 'default' || key === 'key');
    if (root && plain) return this.get(new Lookup(root, this.evaluator.context.at), call);
    return this.evaluator.unsupported(`\`salt['${name}']\`${root ? ' with more than a key and a default' : ''}`);
  }

  private extend(list: Value[], method: 'append' | 'extend', { positional }: Arguments): Value {
    const { meter, doubts } = this.evaluator.context;
    const [written] = positional;
    const given = written
      ? this.evaluator.value(written, method === 'extend' ? 'list' : 'any')
      : this.evaluator.unsupported(`\`${method}()\``);
    const added = method === 'append' ? [given] : this.evaluator.compute([given], () => itemsOf(given), false);
    if (doubts.length > 0 || !Array.isArray(added)) {
      meter.spoilt.set(list, new Unknown([...doubts, ...meter.gaps([added])]));
    } else {
      checkItems(list.length + added.length);
      for (const item of added) list.push(item);
    }
    return null;
  }

  private apply(label: string, builtin: Builtin | undefined, subject: Value, call: Arguments): Value {
    if (!builtin) return this.evaluator.unsupported(label);
    const values = this.evaluator.values(call.positional);
    const named = new Map(call.named.map(([name, value]) => [name, this.evaluator.value(value)]));
    const inputs = [subject, ...values, ...(builtin.shallow ? [] : named.values())];
    return this.evaluator.compute(inputs, () => invoke(label, builtin, subject, values, named), !builtin.shallow);
  }
}

function argument({ positional, named }: Arguments, position: number, name: string): Expression | undefined {
  return positional[position] ?? named.find(([key]) => key === name)?.[1];
}
