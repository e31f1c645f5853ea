import type { Place } from '../model.js';
import { fatal } from '../remarks.js';
import { Scope } from '../scope.js';
import { attributesOf } from './declarations.js';
import type { Evaluator } from './evaluator.js';
import { PURE_FUNCTIONS } from './functions.js';
import { strategyOf } from './hiera.js';
import { withPattern } from './patterns.js';
import type { Body, Expression } from './syntax.js';
import { INCLUDES } from './syntax.js';
import {
  flattened,
  isCollection,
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

type Call = Extract<Expression, { kind: 'call' }>;

const OLD_LOOKUPS = new Map(Object.entries({ hiera: 'first', hiera_array: 'unique', hiera_hash: 'hash' }));
/** They pass their items on without looking at them. */
const STRUCTURAL = /^(flatten|keys|values|concat|merge|length|size)$/;

export function callFunction(evaluator: Evaluator, call: Call, args: Value[], scope: Scope<Value>): Value {
  const { name, lambda, place } = call;
  if (lambda) return iterate(evaluator, call, lambda, args, scope);
  const result = declare(evaluator, call, args)
    ? null
    : (fetch(evaluator, call, args, scope) ?? { value: compute(evaluator, call, args) }).value;
  return orElse(result, `${PURE_FUNCTIONS.has(name) ? 'this use of ' : ''}the function ${name}`, place);
}

/** False if it is no function that declares. */
function declare({ declarations, hiera, doubt }: Evaluator, { name, place }: Call, args: Value[]): boolean {
  const [type = null, second = null, third = null] = args;
  if (name === 'fail' && doubt.length === 0)
    throw fatal(
      place,
      'the manifest calls fail here',
      'Check the values given with --set, and that every Hiera layer is named.',
    );
  if (INCLUDES.test(name) || name === 'hiera_include') {
    const names = name === 'hiera_include' ? (hiera.find(textOf(type), 'unique')?.value ?? []) : args;
    for (const each of flattened(names))
      if (typeof each === 'string') declarations.declare('class', each, undefined, place);
  } else if (name === 'ensure_resource') {
    declarations.declare(textOf(type), second, attributesOf(third, place), place);
  } else if (name === 'create_resources') {
    const resources: [Value, Value][] = second instanceof Map ? [...second] : [[second, null]];
    for (const [title, own] of resources)
      declarations.declare(
        textOf(type),
        title,
        new Map([...attributesOf(third, place), ...attributesOf(own, place)]),
        place,
      );
  } else return false;
  return true;
}

/** Nothing, if it is no function that reads Hiera, facts or variables. */
function fetch(
  evaluator: Evaluator,
  { name, place }: Call,
  args: Value[],
  scope: Scope<Value>,
): { value: Value } | undefined {
  const [first = null, ...rest] = args;
  const path = (dotted: Value = null): Value[] => (typeof dotted === 'string' ? dotted.split('.') : [dotted]);
  const withDefault = (value: Value, fallback: Value = null): { value: Value } => ({ value: value ?? fallback });
  if (name === 'lookup' || OLD_LOOKUPS.has(name)) return { value: lookUp(evaluator, name, args, place) };
  if (name === 'dig') return { value: evaluator.dig(first, rest, place) };
  if (name === 'get') return withDefault(evaluator.dig(first, path(rest[0]), place), rest[1]);
  if (name === 'fact') return { value: evaluator.dig(evaluator.facts.value('', place), path(first), place) };
  if (name === 'pick')
    return {
      value: args.find((value) => value !== null && value !== '') ?? unsupported('a pick without a value', place),
    };
  if (name === 'Sensitive')
    return { value: new Unknown(unsupported('a Sensitive value', place).causes, { secret: true }) };
  if (name !== 'getvar' || typeof first !== 'string') return undefined;
  const [variable = '', ...keys] = first.split('.');
  return withDefault(evaluator.dig(evaluator.variable(variable, scope, place), keys, place), rest[0]);
}

function lookUp({ hiera, declarations }: Evaluator, name: string, args: Value[], place: Place): Value {
  const [first = null, second] = args;
  const options = first instanceof Map ? first : name === 'lookup' && second instanceof Map ? second : undefined;
  const key = first instanceof Map ? (first.get('name') ?? null) : first;
  const merge = OLD_LOOKUPS.get(name) ?? strategyOf(options ? options.get('merge') : args[2]);
  const fallback = options ? options.get('default_value') : args[name === 'lookup' ? 3 : 1];
  if (typeof key !== 'string') return unknownIn(key) ?? unsupported('a lookup of several keys', place);
  if (fallback === undefined || hiera.find(key, merge)) return hiera.demand(key, place, merge);
  declarations.defaulted.set(key, place);
  return fallback;
}

function compute({ site: { budget } }: Evaluator, { name, place }: Call, args: Value[]): Value | undefined {
  const pure = PURE_FUNCTIONS.get(name);
  if (!pure && name !== 'split') return undefined;
  const unknown = STRUCTURAL.test(name) ? unknownAmong(args) : unknownIn(args);
  if (unknown) return unknown;
  budget.charge(place, () => args);
  if (pure) return pure(args, (length) => budget.allow(length, place));
  const [text, separator] = args;
  const source = separator instanceof Pattern ? separator.source : separator;
  if (typeof text !== 'string' || typeof source !== 'string') return undefined;
  const parts = withPattern(source, place, budget, (pattern) => text.split(pattern).map((part) => part ?? ''));
  // Ruby drops the empty fields at the end.
  return parts instanceof Unknown ? parts : parts.slice(0, parts.findLastIndex((part) => part !== '') + 1);
}

function iterate(evaluator: Evaluator, { name, place }: Call, lambda: Body, args: Value[], scope: Scope<Value>): Value {
  const run = (values: Value[]): Value => {
    const inner = new Scope(scope);
    for (const [index, parameter] of lambda.parameters.entries())
      inner.variables.set(parameter.name, values[index] ?? null);
    return evaluator.evaluate(lambda.block, inner);
  };
  const [subject = null, start] = args;
  const isKnown = /^(each|map|filter|reduce)$/.test(name);
  if (!isKnown || !isCollection(subject)) {
    const cause =
      isKnown && subject instanceof Unknown
        ? new Unknown(subject.causes)
        : unsupported(isKnown ? `${name} over something that is no list or hash` : `the function ${name}`, place);
    return evaluator.inDoubt(cause, () => run(lambda.parameters.map(() => cause)));
  }
  const entries: [Value, Value][] = [...subject.entries()];
  const items = entries.map((entry): Value => (subject instanceof Map ? entry : entry[1]));
  if (name === 'reduce') {
    const [first = null, ...rest] = start === undefined ? items : [start, ...items];
    return rest.reduce((memo: Value, item) => run([memo, item]), first);
  }
  const results = entries.map((entry, index) => run(lambda.parameters.length === 1 ? [items[index] ?? null] : entry));
  if (name !== 'filter') return name === 'map' ? results : subject;
  const passes = (_: unknown, index: number): boolean => isTrue(results[index] ?? null);
  return unknownIn(results) ?? (subject instanceof Map ? new Map([...subject].filter(passes)) : subject.filter(passes));
}
