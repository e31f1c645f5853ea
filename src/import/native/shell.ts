import { Cursor } from '../cursor.js';
import { IMPORT_LIMITS } from '../limits.js';
import type { Place, Setting } from '../model.js';
import { fatal, type ImportError, tooDeep } from '../remarks.js';
import type { Variables } from './variables.js';

/** A word of the shell, with its quotes and variables undone. */
export interface Word extends Setting {
  /** The words that it makes as an argument, where the shell splits what an unquoted variable holds. */
  fields: string[];
  /** As it was typed. */
  raw: string;
}

/** What ends a command. */
export type Operator = '\n' | ';' | '&&' | '||' | '|' | '&';

/** The programs that read this language. */
export const SHELL = /^(ba|da|a|k|z)?sh$/;

const BLANK = /(?:[ \t\u00a0]|\\[ \t]*\n)+|#.*/y;
const OPERATOR = /\n|;;?|&&|\|\||\||&(?!>)/y;
const WORD_END = /[\s;|]|&(?=[\s&]|$)|\\[ \t]+\n|$/y;
const PLAIN = /[^\s;|&\\'"$`]+|&/y;
const QUOTED_PLAIN = /[^\\"$`]+/y;
const NAME = /[A-Za-z_]\w*|[@*\d]/y;

/** Reads shell text word by word, so that each assignment counts for the words after it. */
export class ShellReader extends Cursor {
  private depth = 0;

  constructor(
    text: string,
    private readonly placeAt: (offset: number) => Place,
    private readonly variables: Variables,
  ) {
    super(text);
  }

  next(): Word | Operator | undefined {
    while (this.consume(BLANK));
    if (this.at >= this.text.length) return undefined;
    const operator = this.consume(OPERATOR);
    return operator ? (operator.replace(';;', ';') as Operator) : this.word();
  }

  /** Passes over a line that the pattern matches from here on. */
  skip(line: RegExp): boolean {
    return this.consume(line) !== undefined;
  }

  private word(): Word {
    const start = this.at;
    const fields: string[] = [];
    let value = '';
    let field: string | undefined;
    do {
      const splits = /[$`]/.test(this.text[this.at] ?? '');
      const part = this.part();
      value += part;
      for (const [index, piece] of (splits ? part.split(/\s+/) : [part]).entries()) {
        if (index > 0 && field !== undefined) fields.push(field);
        if (index > 0) field = undefined;
        if (piece !== '' || !splits) field = (field ?? '') + piece;
      }
    } while (this.match(WORD_END) === undefined && this.at < this.text.length);
    if (field !== undefined) fields.push(field);
    return { value, fields, raw: this.text.slice(start, this.at), place: this.placeAt(start) };
  }

  private part(): string {
    const plain = this.consume(PLAIN);
    if (plain) return plain;
    const start = this.at;
    const first = this.text[this.at++] ?? '';
    if (first === "'") return this.upTo("'", start);
    if (first === '"') return this.inQuotes('"', start);
    if (first === '\\') return (this.text[this.at++] ?? '').replace('\n', '');
    return this.expansion(first, start);
  }

  private inQuotes(end: '"' | '}', start: number): string {
    if (++this.depth > IMPORT_LIMITS.depth) throw tooDeep(this.placeAt(start), 'Close its brackets.');
    let value = '';
    for (;;) {
      value += this.consume(end === '"' ? QUOTED_PLAIN : /[^\\"$`}]+/y) ?? '';
      const at = this.at++;
      const character = this.text[at];
      if (character === undefined) throw unclosed(this.placeAt(start), end);
      if (character === end) break;
      if (character === '"') value += this.inQuotes('"', at);
      else if (character === '\\') value += (this.consume(/["\\$`]|[ \t]*\n/y) ?? '\\').replace(/\s+/, '');
      else value += this.expansion(character, at);
    }
    this.depth--;
    return value;
  }

  private expansion(first: string, start: number): string {
    const place = this.placeAt(start);
    if (first === '`') return this.variables.outputOf(this.upTo('`', start), place);
    if (first !== '$') return first;
    if (this.consume(/\(/y)) return this.variables.outputOf(this.upToBracket(start), place);
    const braced = this.consume(/\{/y);
    const name = this.consume(NAME);
    if (!braced && !name) return '$';
    if (name && (!braced || this.consume(/\}/y))) return /^[@*]$/.test(name) ? '' : this.variables.expand(name, place);
    if (name && this.consume(/:?[-=]/y)) return this.variables.expand(name, place, this.inQuotes('}', start));
    const required = this.consume(/:?\?/y);
    const rest = this.upTo('}', start);
    return name && required
      ? this.variables.expand(name, place)
      : this.variables.outputOf(`\${${name ?? ''}${rest}}`, place);
  }

  private upTo(end: string, start: number): string {
    const [from, to] = [this.at, this.text.indexOf(end, this.at)];
    if (to === -1) throw unclosed(this.placeAt(start), end);
    this.at = to + 1;
    return this.text.slice(from, to);
  }

  private upToBracket(start: number): string {
    const from = this.at;
    for (let open = 1; open > 0; ) {
      const character = this.text[this.at++];
      if (character === undefined) throw unclosed(this.placeAt(start), ')');
      if (character === "'" || character === '"') this.upTo(character, start);
      else if (character === '\\') this.at++;
      else open += character === '(' ? 1 : character === ')' ? -1 : 0;
    }
    return this.text.slice(from, this.at - 1);
  }
}

export function unclosed(place: Place, end: string): ImportError {
  return fatal(place, `what opens here has no closing ${end}`, 'Close it, or put a backslash before it.');
}
