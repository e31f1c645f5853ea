import { IMPORT_LIMITS } from '../limits.js';
import type { Place } from '../model.js';
import { fatal, tooDeep } from '../remarks.js';
import { CATALOG_ROUTE } from './subset.js';
import { isCollection, type Value } from './values.js';

const RECURSION_HINT = `Look for something that refers to itself. ${CATALOG_ROUTE}`;

/** Values can share their parts, so a short manifest can describe a vast one. This counts the work as it is done. */
export class Budget {
  private steps = 0;
  private depth = 0;
  private readonly measures = new WeakMap<object, { size: number; depth: number }>();

  spend(steps: number, place: Place): void {
    this.steps += steps;
    if (this.steps > IMPORT_LIMITS.steps)
      throw fatal(place, `this takes more than the limit of ${IMPORT_LIMITS.steps} steps`, CATALOG_ROUTE);
  }

  /** Runs one evaluation, and charges for the size of its result. */
  charge(place: Place, evaluate: () => Value): Value {
    // A level of the source takes a few of the evaluator's.
    if (++this.depth > 8 * IMPORT_LIMITS.depth) throw tooDeep(place, RECURSION_HINT);
    const value = evaluate();
    this.depth--;
    const { size, depth } = this.measure(value);
    if (depth > IMPORT_LIMITS.depth) throw tooDeep(place, RECURSION_HINT);
    this.allow(size, place);
    this.spend(1 + Math.floor(size / 256), place);
    return value;
  }

  allow(size: number, place: Place): void {
    if (size > IMPORT_LIMITS.valueLength)
      throw fatal(
        place,
        `this value is larger than the limit of ${IMPORT_LIMITS.valueLength} characters`,
        CATALOG_ROUTE,
      );
  }

  private measure(value: Value): { size: number; depth: number } {
    if (!isCollection(value)) return { size: 16 + (typeof value === 'string' ? value.length : 0), depth: 0 };
    const known = this.measures.get(value);
    if (known) return known;
    const total = { size: 16, depth: 1 };
    for (const item of Array.isArray(value) ? value : [...value].flat()) {
      const { size, depth } = this.measure(item);
      [total.size, total.depth] = [total.size + size, Math.max(total.depth, depth + 1)];
    }
    this.measures.set(value, total);
    return total;
  }
}
