import type { Place } from '../model.js';
import type { Outside } from '../outside.js';
import type { Budget } from './budget.js';
import { givenValue, type Layer } from './layer.js';
import { flattened, orElse, type Placed, textOf, Unknown, unknownIn, unsupported, type Value } from './values.js';

/** Reads a variable or a fact, with the keys that lead into it. */
export type ReadVariable = (name: string, keys: string[], place: Place) => Value;

const INTERPOLATION = /%\{([^}]{0,500})\}/;

/** The layers of one node. Later ones win. */
export class Hiera {
  constructor(
    readonly layers: Layer[],
    private readonly outside: Outside,
    private readonly budget: Budget,
    private readonly readVariable: ReadVariable,
  ) {}

  keys(): string[] {
    return [...new Set([...this.layers.flatMap(({ keys }) => [...keys.keys()]), ...this.outside.names()])];
  }

  find(key: string, merge = this.strategyFor(key)): Placed | undefined {
    const given = this.outside.find(key);
    if (given !== undefined) return { value: givenValue(key, given), place: { file: `--set ${key}` } };
    const found = this.layers.flatMap(({ keys }) => keys.get(key) ?? []);
    const place = found.at(-1)?.place;
    if (!place) return this.findWithin(key);
    const values = found
      .slice(merge === 'first' ? -1 : 0)
      .map((each) => this.interpolated(each.value, key, each.place));
    return { value: orElse(merged(values, merge), `the merge of ${key}`, place), place };
  }

  /** The value, or else a request for it. */
  demand(key: string, place: Place, merge?: string): Value {
    const found = this.find(key, merge);
    return found ? found.value : new Unknown([this.outside.value(key, place)]);
  }

  /** `cluster.port` is the entry `port` of the key `cluster`. */
  private findWithin(dotted: string): Placed | undefined {
    const [root = '', ...path] = dotted.split('.');
    const found = path.length > 0 ? this.find(root) : undefined;
    const value = path.reduce(entryOf, found?.value);
    return found && value !== undefined ? { ...found, value } : undefined;
  }

  private strategyFor(key: string): string {
    const options = this.layers
      .flatMap(({ keys }) => keys.get('lookup_options')?.value ?? [])
      .flatMap((each) => (each instanceof Map ? [...each] : []));
    const own = options.findLast(([name]) => name === key)?.[1];
    if (own instanceof Map) return strategyOf(own.get('merge')) ?? 'first';
    // A pattern is not matched, so it may not decide anything.
    const isContested = this.layers.filter(({ keys }) => keys.has(key)).length > 1;
    const [prefix] = key.split('::');
    return isContested && options.some(([name]) => name.startsWith('^') && name.includes(prefix ?? ''))
      ? 'unknown'
      : 'first';
  }

  private interpolated(value: Value, key: string, place: Place): Value {
    return this.budget.charge(place, () => {
      if (Array.isArray(value)) return value.map((item) => this.interpolated(item, key, place));
      if (value instanceof Map) {
        const entries = [...value].map((entry) => entry.map((part) => this.interpolated(part, key, place)));
        return (
          unknownIn(entries.map(([name = null]) => name)) ??
          new Map(entries.map(([name = null, item = null]) => [textOf(name), item]))
        );
      }
      if (typeof value !== 'string') return value;
      if (/^\s*ENC\[/.test(value)) return new Unknown([this.outside.value(key, place)], { secret: true });
      const parts = value
        .split(INTERPOLATION)
        .map((part, index) => (index % 2 === 0 ? part : this.expression(part.trim(), place)));
      if (/^%\{alias\([^}]*\}$/.test(value)) return parts[1] ?? null;
      return unknownIn(parts) ?? parts.map(textOf).join('');
    });
  }

  private expression(text: string, place: Place): Value {
    const [, name, , argument = ''] = /^(\w+)\((['"])(.*)\2\)$/.exec(text) ?? [];
    if (name === 'literal') return argument;
    if (name === 'lookup' || name === 'hiera' || name === 'alias') return this.demand(argument, place);
    if (name && name !== 'scope') return unsupported(`the Hiera function ${name}`, place);
    const [variable, ...keys] = ((name ? argument : text).match(/"[^"]*"|'[^']*'|[^.]+/g) ?? []).map((key) =>
      key.replace(/^["']|["']$/g, ''),
    );
    return variable && variable !== '::' ? this.readVariable(variable, keys, place) : '';
  }
}

function entryOf(value: Value | undefined, key: string): Value | undefined {
  if (value instanceof Unknown) return value;
  if (value instanceof Map) return value.get(key);
  return Array.isArray(value) ? value[Number(key)] : undefined;
}

/** `'deep'`, or `{ strategy => 'deep' }` with no further option. */
export function strategyOf(merge: Value | undefined): string | undefined {
  if (merge instanceof Map) return merge.size === 1 ? strategyOf(merge.get('strategy')) : 'unknown';
  return merge === undefined || merge === null ? undefined : textOf(merge);
}

/** `values` are in rising priority. */
function merged(values: Value[], strategy: string): Value | undefined {
  if (strategy === 'unique') return [...new Set(flattened(values.toReversed()))];
  if (values.length === 1) return values[0];
  const unknown = values.find((value) => value instanceof Unknown);
  if (unknown) return unknown;
  if (strategy === 'deep') return values.reduce(deeplyMerged);
  return strategy === 'hash' && values.every((value) => value instanceof Map)
    ? new Map(values.flatMap((hash) => [...hash]))
    : undefined;
}

function deeplyMerged(lower: Value, higher: Value): Value {
  if (Array.isArray(lower) && Array.isArray(higher)) return [...new Set([...lower, ...higher])];
  if (!(lower instanceof Map && higher instanceof Map)) return higher ?? lower;
  return new Map([
    ...lower,
    ...[...higher].map(([key, value]): [string, Value] => [key, deeplyMerged(lower.get(key) ?? null, value)]),
  ]);
}
