import { IMPORT_LIMITS } from '../limits.js';
import type { Place, Remark, Setting } from '../model.js';
import { hasStandIn, type Outside } from '../outside.js';
import { fatal, warning } from '../remarks.js';

/** Variables that hold further arguments, and that are usually left unset. */
export const ARGUMENT_VARIABLE = /(^|_)(OPTS|OPTIONS|ARGS|FLAGS)$/;

/** `NAME=VALUE`, in one word. */
export const ASSIGNMENT_WORD = /^([A-Za-z_]\w*)=(.*)$/s;

/** The variables of a shell or a unit. Nothing is ever run: a command's output comes from `--set`. */
export class Variables {
  readonly values = new Map<string, Setting>();
  /** Those that some other value was built from. */
  readonly used = new Set<string>();
  private readonly commands = new Map<string, string>();
  private expanded = 0;

  constructor(
    readonly outside: Outside,
    readonly remarks: Remark[],
  ) {}

  assign(name: string, { value, place }: Setting): void {
    this.values.set(name, { value: hasStandIn(value) ? (this.outside.find(name) ?? value) : value, place });
  }

  /** Makes it a value from outside, since the file computes it in a way that is not followed. */
  forget(name: string, place: Place): void {
    this.values.set(name, { value: this.outside.value(name, place), place });
  }

  expand(name: string, place: Place, fallback?: string): string {
    this.used.add(name);
    const known = this.values.get(name)?.value ?? this.outside.find(name);
    const value = fallback === undefined ? (known ?? this.unset(name, place)) : known || fallback;
    this.expanded += value.length;
    if (this.expanded > IMPORT_LIMITS.valueLength) {
      const message = `variables expand to more than the limit of ${IMPORT_LIMITS.valueLength} characters`;
      throw fatal(place, message, 'Look for a variable that repeats itself.');
    }
    return value;
  }

  /** What `$(command)` prints. A plain command is asked for by its text, and any other by a number. */
  outputOf(command: string, place: Place): string {
    const text = command.trim();
    const name = /^[\w .-]{1,40}$/.test(text) ? text : (this.commands.get(text) ?? `command${this.commands.size + 1}`);
    if (name !== text) this.commands.set(text, name);
    return this.outside.value(name, place);
  }

  private unset(name: string, place: Place): string {
    if (!ARGUMENT_VARIABLE.test(name)) return this.outside.value(name, place);
    this.remarks.push(
      warning(place, `no file sets ${name}, so it is taken to be empty`, `Otherwise give --set ${name}=…`),
    );
    return '';
  }
}
