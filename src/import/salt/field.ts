import { readBoolean } from '../../util/words.js';
import type { Place, Remark, Setting } from '../model.js';
import { error, warning } from '../remarks.js';
import type { Gap } from './gap.js';
import { isTrue } from './jinja/values.js';
import { SALT_LIMITS } from './limits.js';
import { gapsWithin, type Node, nodeAt } from './node.js';
import { scalarValue } from './scalars.js';

/** What reading the pillars has brought up. */
export interface Notes {
  remarks: Remark[];
  /** Behind the values that were asked for and are not known. */
  gaps: Set<Gap>;
}

/** A place in a pillar. It remembers whether it was read, so that no input goes unmentioned. */
export class Field {
  private readonly children = new Map<string, Field>();
  private handled = false;
  /** False below something unknown, where every key seems to be there. */
  private isOwn = true;

  constructor(
    readonly path: string,
    readonly node: Node | undefined,
    readonly at: Place,
    private readonly notes: Notes,
  ) {}

  get present(): boolean {
    return this.node !== undefined && this.node.kind !== 'null';
  }

  /** By a path such as `bind:host`. */
  get(path: string): Field {
    return path.split(':').reduce((field: Field, key) => field.child(key), this);
  }

  /** The first of these that is there. The others count as read. */
  first(...paths: string[]): Field {
    const fields = paths.map((path) => this.get(path));
    const found = fields.find(({ present }) => present) ?? this.get(paths[0] ?? '');
    for (const field of fields) if (field !== found) field.ignore();
    return found;
  }

  /** The text, if it is known. Nobody is asked for it. */
  peek(): string | undefined {
    this.handled = true;
    const text = this.node?.kind === 'scalar' ? this.node.text.trim() : '';
    if (text.length <= SALT_LIMITS.setting) return text || undefined;
    this.fail(`is longer than the limit of ${SALT_LIMITS.setting} characters`, 'Look for an unclosed quote.');
    return undefined;
  }

  text(): string | undefined {
    this.expect('scalar', 'one value');
    return this.peek();
  }

  setting(): Setting | undefined {
    const value = this.text();
    return value === undefined ? undefined : { value, place: this.at };
  }

  /** As the formula's `{% if %}` sees it. */
  truth(): boolean | undefined {
    const { node } = this;
    if (node?.kind === 'null') return false;
    if (!this.expect('scalar', 'true or false') || node?.kind !== 'scalar') return undefined;
    this.handled = true;
    const value = scalarValue(node);
    if (typeof value === 'string' && (readBoolean(value) === false || /^(0|n|none)$/i.test(value))) {
      this.warn(
        'counts as true, because Salt reads this spelling as text',
        'Write false, without quotes, if that was meant.',
      );
    }
    return isTrue(value);
  }

  items(): Field[] {
    const { node } = this;
    return this.expect('list', 'a list') && node?.kind === 'list'
      ? node.items.map((_, at) => this.child(String(at)))
      : [];
  }

  /** Of a list, or of a single value. */
  texts(): string[] {
    return (this.node?.kind === 'scalar' ? [this] : this.items()).flatMap((item) => item.text() ?? []);
  }

  entries(): [key: string, field: Field][] {
    const { node } = this;
    if (!this.expect('map', 'a map') || node?.kind !== 'map') return [];
    return [...node.entries.keys()].map((key) => [key, this.child(key)]);
  }

  /** Reads all that is below it. */
  isKnown(): boolean {
    const gaps = gapsWithin(this.node);
    for (const gap of gaps) this.notes.gaps.add(gap);
    this.handled = true;
    return gaps.length === 0;
  }

  ignore(): void {
    this.handled = true;
  }

  /** Reports an input that has no counterpart. Its value is not shown: it may be a secret. */
  drop(reason: string, hint?: string): void {
    if (this.present && !this.handled && !this.node?.implied && this.isOwn) this.warn(`is dropped: ${reason}`, hint);
    this.handled = true;
  }

  /** Drops each path, for the reason beside it. */
  dropAll(reasons: [paths: string, reason: string][]): void {
    for (const [paths, reason] of reasons) for (const path of paths.split(' ')) this.get(path).drop(reason);
  }

  /** The outermost fields below this one that nothing has read. */
  unread(): Field[] {
    const { node } = this;
    if (this.handled || !node || node.implied || node.kind === 'null' || !this.isOwn) return [];
    const keys =
      node.kind === 'map'
        ? [...node.entries.keys()]
        : node.kind === 'list'
          ? node.items.map((_, at) => String(at))
          : undefined;
    if (!keys || (this.children.size === 0 && keys.length > 0)) return [this];
    return keys.flatMap((key) => this.child(key).unread());
  }

  warn(predicate: string, hint?: string): void {
    this.notes.remarks.push(warning(this.at, `${this.path} ${predicate}`, hint));
  }

  fail(predicate: string, hint: string): void {
    this.notes.remarks.push(error(this.at, `${this.path} ${predicate}`, hint));
  }

  private child(key: string): Field {
    const known = this.children.get(key);
    if (known) return known;
    if (this.node?.kind === 'scalar' && !this.handled) this.expect('map', 'a map');
    const node = nodeAt(this.node, [key]);
    const child = new Field(this.path ? `${this.path}:${key}` : key, node, node?.at ?? this.at, this.notes);
    child.isOwn = this.node?.kind !== 'unknown';
    this.children.set(key, child);
    return child;
  }

  private expect(kind: Node['kind'], description: string): boolean {
    const { node } = this;
    if (!node || node.kind === 'null' || node.kind === kind) return node?.kind === kind;
    if (node.kind === 'unknown') for (const gap of node.gaps) this.notes.gaps.add(gap);
    else this.fail(`must be ${description}`, "Compare it with the formula's README, and check its indentation.");
    this.handled = true;
    return false;
  }
}
