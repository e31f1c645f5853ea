import type { Place } from '../../model.js';
import type { Gap } from '../gap.js';
import { SALT_LIMITS } from '../limits.js';

/** Python's values. An integer is a bigint, because Python prints 2 and 2.0 differently. */
export type Value = string | bigint | number | boolean | null | Value[] | Dict | Unknown;
export type Dict = Map<Value, Value>;

/** Stands for a value that is not known, and spreads to all that is computed from it. */
export class Unknown {
  constructor(readonly gaps: Gap[]) {}
}

/** Known not to exist, which `default`, `is defined` and `or` can make use of. */
export class Undefined extends Unknown {}

/** A grain, pillar key or variable by its dotted name. It is looked up when its use shows what type it must have. */
export class Lookup {
  constructor(
    readonly name: string,
    readonly at: Place,
    /** What the template does without it. */
    readonly fallback?: Value,
  ) {}
}

export type Operand = Value | Lookup;

/** Python would raise an exception. */
export class Fault extends Error {}

/** Valid in Python, but not imitated here. The message names the construct. */
export class Unsupported extends Error {}

/** The message names the limit. */
export class Excess extends Error {}

class Tuple extends Array<Value> {
  static override get [Symbol.species]() {
    return Array;
  }
}

export function tuple(items: Value[]): Value[] {
  return Tuple.from(items);
}

export function isTuple(value: Value): boolean {
  return value instanceof Tuple;
}

export function isNumber(value: Value): value is bigint | number | boolean {
  return typeof value === 'bigint' || typeof value === 'number' || typeof value === 'boolean';
}

export function isTrue(value: Value): boolean {
  if (Array.isArray(value)) return value.length > 0;
  return value instanceof Map ? value.size > 0 : Boolean(value);
}

export function str(value: Value): string {
  return typeof value === 'string' ? value : repr(value);
}

function repr(value: Value): string {
  if (value === null) return 'None';
  if (typeof value === 'boolean') return value ? 'True' : 'False';
  if (typeof value === 'string') return stringRepr(value);
  if (typeof value === 'number') return floatRepr(value);
  if (value instanceof Map) return `{${[...value].map(([key, item]) => `${repr(key)}: ${repr(item)}`).join(', ')}}`;
  if (!Array.isArray(value)) return String(value);
  const items = value.map(repr).join(', ');
  return isTuple(value) ? `(${items}${value.length === 1 ? ',' : ''})` : `[${items}]`;
}

function stringRepr(text: string): string {
  const quote = text.includes("'") && !text.includes('"') ? '"' : "'";
  const escaped = JSON.stringify(text).slice(1, -1).replaceAll('\\"', '"');
  return quote + (quote === "'" ? escaped.replaceAll("'", "\\'") : escaped) + quote;
}

function floatRepr(value: number): string {
  const size = Math.abs(value);
  if (!Number.isFinite(value)) return Number.isNaN(value) ? 'nan' : `${value < 0 ? '-' : ''}inf`;
  if (value !== 0 && (size < 1e-4 || size >= 1e16)) return value.toExponential().replace(/(?<=e.)\d$/, '0$&');
  return Object.is(value, -0) ? '-0.0' : Number.isInteger(value) ? value.toFixed(1) : String(value);
}

export function equal(a: Value, b: Value): boolean {
  if (isNumber(a) && isNumber(b)) return compare(a, b) === 0;
  if (Array.isArray(a) && Array.isArray(b)) {
    return isTuple(a) === isTuple(b) && a.length === b.length && a.every((item, at) => equal(item, b[at] ?? null));
  }
  if (a instanceof Map && b instanceof Map) {
    return a.size === b.size && [...a].every(([key, item]) => b.has(key) && equal(item, b.get(key) ?? null));
  }
  return a === b;
}

export function compare(a: Value, b: Value): number {
  if ((isNumber(a) && isNumber(b)) || (typeof a === 'string' && typeof b === 'string')) {
    return Number(a > b) - Number(a < b);
  }
  if (!Array.isArray(a) || !Array.isArray(b)) throw new Fault(`${typeName(a)} and ${typeName(b)} cannot be compared`);
  const differing = a.findIndex((item, at) => at >= b.length || !equal(item, b[at] ?? null));
  return differing < 0 || differing >= b.length
    ? a.length - b.length
    : compare(a[differing] ?? null, b[differing] ?? null);
}

export function itemsOf(value: Value): Value[] {
  if (Array.isArray(value)) return [...value];
  if (value instanceof Map) return [...value.keys()];
  if (typeof value !== 'string') throw new Fault(`${typeName(value)} has no items`);
  checkItems(value.length);
  return [...value];
}

export function itemOf(value: Value, key: Value): Value | undefined {
  if (value instanceof Map) return value.get(key);
  if (typeof key !== 'bigint') return undefined;
  if (Array.isArray(value)) return value.at(Number(key));
  return typeof value === 'string' ? itemsOf(value).at(Number(key)) : undefined;
}

export function asText(value: Value | undefined): string {
  if (typeof value !== 'string') throw new Fault(`expected a string, found ${typeName(value)}`);
  return value;
}

export function asInteger(value: Value | undefined): number {
  if (typeof value !== 'bigint') throw new Fault(`expected an integer, found ${typeName(value)}`);
  return Number(value);
}

export function asDict(value: Value | undefined): Dict {
  if (!(value instanceof Map)) throw new Fault(`expected a dictionary, found ${typeName(value)}`);
  return value;
}

export function typeName(value: Value | undefined): string {
  if (value === undefined || value === null) return 'nothing';
  if (typeof value === 'object') return value instanceof Map ? 'a dictionary' : 'a list';
  return typeof value === 'bigint' ? 'an integer' : `a ${typeof value}`;
}

export function checkItems(count: number): void {
  if (count > SALT_LIMITS.items) throw new Excess(`a list longer than the limit of ${SALT_LIMITS.items} items`);
}

export function checkCharacters(count: number): void {
  if (count > SALT_LIMITS.characters)
    throw new Excess(`text longer than the limit of ${SALT_LIMITS.characters} characters`);
}
