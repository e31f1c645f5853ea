import { IMPORT_LIMITS } from '../limits.js';
import type { Place, Remark } from '../model.js';
import { outsideSubset, possibly } from './subset.js';

/** `null` is Puppet's `undef`. */
export type Value = null | boolean | number | string | Value[] | Hash | Pattern | Unknown;
export type Hash = Map<string, Value>;

/** The stand-in for a value from outside, or the error for a construct outside the subset. */
export type Cause = string | Remark;

export class Pattern {
  constructor(readonly source: string) {}
}

/** What cannot be worked out. It spreads to all that is computed from it, and is reported only if etcd depends on it. */
export class Unknown {
  readonly causes: Cause[];

  constructor(
    causes: Cause[],
    /** `fact` names the fact that it is, which an index can lead further into. */
    readonly traits: { fact?: string; secret?: boolean } = {},
  ) {
    this.causes = [...new Set(causes)].slice(0, IMPORT_LIMITS.remarks);
  }
}

export function unsupported(construct: string, place: Place): Unknown {
  return new Unknown([outsideSubset(construct, place)]);
}

/** One unknown for all those in the value, at any depth. */
export function unknownIn(value: Value): Unknown | undefined {
  const within = (part: Value): Unknown[] =>
    part instanceof Unknown ? [part] : isCollection(part) ? itemsOf(part).flatMap(within) : [];
  const found = [...new Set(within(value))];
  if (found.length === 0) return undefined;
  return new Unknown(
    found.flatMap(({ causes }) => causes),
    { secret: found.some(({ traits }) => traits.secret) },
  );
}

export function isCollection(value: Value): value is Value[] | Hash {
  return Array.isArray(value) || value instanceof Map;
}

export function itemsOf(collection: Value[] | Hash): Value[] {
  return Array.isArray(collection) ? collection : [...collection.values()];
}

export function flattened(value: Value): Value[] {
  return Array.isArray(value) ? value.flatMap(flattened) : [value];
}

export function isTrue(value: Value): boolean {
  return value !== null && value !== false;
}

/** Puppet compares text without regard to case. */
export function equal(a: Value, b: Value): boolean {
  if (typeof a === 'string' && typeof b === 'string') return a.toLowerCase() === b.toLowerCase();
  if (Array.isArray(a) && Array.isArray(b))
    return a.length === b.length && a.every((item, index) => equal(item, b[index] ?? null));
  if (a instanceof Map && b instanceof Map)
    return a.size === b.size && [...a].every(([key, item]) => b.has(key) && equal(item, b.get(key) ?? null));
  return a === b;
}

/** As interpolation writes it. */
export function textOf(value: Value): string {
  if (Array.isArray(value)) return `[${value.map(textOf).join(', ')}]`;
  if (value instanceof Map) return `{${[...value].map(([key, item]) => `${key} => ${textOf(item)}`).join(', ')}}`;
  return value instanceof Pattern ? `/${value.source}/` : String(value ?? '');
}

/** What lies outside the subset in a branch is told beside the doubt, as it counts only if that branch is taken. */
export function doubted(doubt: Cause[], value: Value): Unknown {
  const within = unknownIn(value);
  const own = (within?.causes ?? []).filter((cause) => !doubt.includes(cause));
  const asked = own.filter((cause) => typeof cause === 'string');
  const unreadable = own.filter((cause) => typeof cause !== 'string').map(possibly);
  return new Unknown([...doubt, ...asked, ...unreadable], { secret: within?.traits.secret });
}

/** The unknown among values that are joined without a look at their items. It also tells of the unknown items. */
export function unknownAmong(values: Value[]): Unknown | undefined {
  const whole = unknownIn(values.filter((value) => value instanceof Unknown));
  return whole && doubted(whole.causes, values);
}

export function orElse(value: Value | undefined, construct: string, place: Place): Value {
  return value === undefined ? unsupported(construct, place) : value;
}

/** As the module's templates write a parameter. */
export function listText(value: Value): string {
  return flattened(value).map(textOf).join();
}

export interface Placed {
  value: Value;
  place: Place;
}
