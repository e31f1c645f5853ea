import type { Facts } from '../../model/facts.js';
import type { Store } from '../../model/store.js';
import { counted } from '../../util/data.js';

const MOST_LINES = 60;

/** The start of a list of changes to keys, roles or users. */
export function listing(lines: string[]): string | undefined {
  const rest = lines.length - MOST_LINES;
  const shown = rest > 0 ? [...lines.slice(0, MOST_LINES), ` … and ${counted(rest, 'more line')}`] : lines;
  return shown.map((line) => `${line}\n`).join('') || undefined;
}

export function withStore(facts: Facts, change: (store: Store) => Store | undefined): Facts {
  return facts.store ? { ...facts, store: change(facts.store) } : facts;
}
