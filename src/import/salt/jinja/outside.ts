import type { Place } from '../../model.js';
import type { Gap } from '../gap.js';
import { type Dict, itemOf, Lookup, str, Undefined, Unknown, type Value } from './values.js';

/** How a template uses a value. `--set` gives only text, so the use decides between 12, "12" and ["12"]. */
export type Use = 'any' | 'text' | 'list';

/** A value that was not supplied, and what stood in for it. */
export interface Assumption {
  name: string;
  at: Place;
  source: 'fallback' | 'pillar';
}

export interface Supplies {
  /** From `--set`. */
  given(name: string): string | undefined;
  givenNames(): string[];
  /** Typed as Salt's YAML would. */
  parse(text: string, at: Place): Value;
  /** From the files read so far. */
  pillar(path: string[]): Value | undefined;
}

/** Every minion has these, so a fallback in the template says nothing about their values. */
const CORE_GRAIN =
  /^grains(\.(id|host|fqdns?|fqdn_ip[46]|domain|nodename|localhost|master|ipv[46]|(ip[46]?|hwaddr)_interfaces|ip[46]_gw|os\w*|lsb_\w+|kernel\w*|cpu\w+|num_cpus|mem_total|init|virtual|machine_id|server_id|salt\w+)(\.|$)|$)/;
const LIST_GRAIN = /^grains\.(roles|fqdns|fqdn_ip[46]|ipv[46]|ip[46]?_interfaces\.[^.]+)$/;
const TEXT_GRAIN = /^grains\.(id|host|fqdn|nodename|localhost|osrelease)$/;

export function child(parent: Lookup, key: Value, at: Place): Lookup {
  const { fallback } = parent;
  const inherited = fallback === undefined || fallback instanceof Unknown ? undefined : itemOf(fallback, key);
  // The minion's ID is also among its options, under the same name.
  const name = parent.name === 'opts' && key === 'id' ? 'grains.id' : `${parent.name}.${str(key).replaceAll(':', '.')}`;
  return new Lookup(name, at, inherited);
}

/** The first fallback on the way is the one that Salt would take. */
export function withFallback(lookup: Lookup, fallback: Value): Lookup {
  return lookup.fallback === undefined ? new Lookup(lookup.name, lookup.at, fallback) : lookup;
}

export function missing({ name, at }: Lookup): Gap[] {
  if (/^(grains|pillar|salt|opts)$|^salt\./.test(name)) {
    return [{ kind: 'unsupported', construct: `\`${name}\` as a whole`, at }];
  }
  return [{ kind: 'value', name, at }];
}

export class OutsideValues {
  readonly assumptions: Assumption[] = [];
  /** Names bound to a file that could not be found. What such a file defines is anyone's guess. */
  readonly unseen = new Set<string>();
  /** A branch is never chosen on a guess about a grain, because that is how pillars tell hosts apart. */
  deciding = false;

  constructor(private readonly supplies: Supplies) {}

  resolve(lookup: Lookup, use: Use): Value {
    const { name, at, fallback } = lookup;
    const given = this.given(name, use, at);
    if (given !== undefined) return given;
    const earlier = name.startsWith('pillar.') ? this.supplies.pillar(name.split('.').slice(1)) : undefined;
    if (earlier !== undefined) {
      this.assumptions.push({ name, at, source: 'pillar' });
      return earlier;
    }
    if (fallback === undefined || !this.mayBeAbsent(name)) return new Unknown(missing(lookup));
    this.assumptions.push({ name, at, source: 'fallback' });
    return fallback === null && use !== 'any' ? new Undefined(missing(lookup)) : fallback;
  }

  isGiven(name: string): boolean {
    return this.supplies.given(name) !== undefined;
  }

  private mayBeAbsent(name: string): boolean {
    if (name.startsWith('grains')) return !this.deciding && !CORE_GRAIN.test(name);
    return !this.unseen.has(name.split('.', 1).join(''));
  }

  private given(name: string, use: Use, at: Place): Value | undefined {
    const text = this.supplies.given(name);
    if (text === undefined) return name.includes('.') ? this.givenBelow(name, at) : undefined;
    if (/^[[{]/.test(text) && /[\]}]$/.test(text)) return this.supplies.parse(text, at);
    if (TEXT_GRAIN.test(name)) return text;
    if (use === 'list' || LIST_GRAIN.test(name)) return text ? text.split(',').map((item) => item.trim()) : [];
    if (use === 'text') return text;
    if (/^(0|-?[1-9]\d{0,17})$/.test(text)) return BigInt(text);
    return /^(true|false)$/i.test(text) ? text.toLowerCase() === 'true' : text;
  }

  /** `--set a.b=1 --set a.c=2` makes `a` a dictionary, and `a.0` a list. */
  private givenBelow(name: string, at: Place): Value | undefined {
    const entries: Dict = new Map();
    for (const other of this.supplies.givenNames()) {
      const [key] = other.startsWith(`${name}.`) ? other.slice(name.length + 1).split('.', 1) : [];
      if (key !== undefined) entries.set(key, this.given(`${name}.${key}`, 'any', at) ?? null);
    }
    if (entries.size === 0) return undefined;
    return [...entries.keys()].every((key, at) => key === String(at)) ? [...entries.values()] : entries;
  }
}
