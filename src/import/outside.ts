import { invalid } from '../util/errors.js';
import { quoted } from '../util/words.js';
import type { Place, Remark } from './model.js';
import { error, ImportError } from './remarks.js';

/** Noncharacters, which no file has a use for, around the number of an open question. */
const STAND_IN = /\uFDD0(\d+)\uFDD1/g;

/**
 * What the files take from elsewhere: facts, grains and variables, given with `--set`. One that was not given yields a
 * stand-in, which travels through any text built from it. It is asked for only if it ends up in something that matters.
 */
export class Outside {
  private readonly given = new Map<string, string>();
  private readonly read = new Set<string>();
  private readonly open: { name: string; place: Place }[] = [];
  private readonly standIns = new Map<string, string>();
  private readonly needed = new Map<string, Place>();

  /** Takes `NAME=VALUE` words. */
  constructor(assignments: string[] = []) {
    for (const assignment of assignments) {
      const [, name, value] = /^([^=]+)=(.*)$/s.exec(assignment) ?? [];
      if (name === undefined || value === undefined) {
        throw invalid('usage', `--set ${quoted(assignment)} is not NAME=VALUE`, 'Write it as in --set hostname=db1.');
      }
      this.given.set(name.trim(), value);
    }
  }

  /** The value, if it was given. */
  find(name: string): string | undefined {
    this.read.add(name);
    return this.given.get(name);
  }

  /** The value, or else a stand-in for it. */
  value(name: string, place: Place): string {
    const known = this.find(name) ?? this.standIns.get(name);
    if (known !== undefined) return known;
    const standIn = `\uFDD0${this.open.push({ name, place }) - 1}\uFDD1`;
    this.standIns.set(name, standIn);
    return standIn;
  }

  names(): string[] {
    return [...this.given.keys()];
  }

  /** The names that were given, and that nothing looked for. */
  unused(): string[] {
    return this.names().filter((name) => !this.read.has(name));
  }

  /** Notes that the text matters, so that `settle` asks for each stand-in in it. */
  need(text: string): void {
    for (const [, index] of text.matchAll(STAND_IN)) {
      const question = this.open[Number(index)];
      if (question) this.needed.set(question.name, question.place);
    }
  }

  /** Whether `settle` has anything to ask for. */
  isSettled(): boolean {
    return this.needed.size === 0;
  }

  /** Asks for all that is needed, in one error. That error also holds `further`, which would stop the next run. */
  settle(further: Remark[] = []): void {
    if (this.isSettled()) return;
    const words = [...this.needed.keys()].map((name) => (/^[\w.:/-]+$/.test(name) ? name : quoted(name)));
    const hint = `Run the command again with ${words.map((name) => `--set ${name}=VALUE`).join(' ')}`;
    const remarks = [...this.needed].map(([name, place]) => error(place, `the value of ${name} is needed`, hint));
    throw new ImportError([...remarks, ...further], 'missing-values');
  }

  /** The text with each stand-in as `<name>`, for a message. */
  shown(text: string): string {
    return text.replace(STAND_IN, (_, index) => `<${this.open[Number(index)]?.name ?? 'unknown'}>`);
  }
}

export function hasStandIn(text: string): boolean {
  return text.includes('\uFDD0');
}
