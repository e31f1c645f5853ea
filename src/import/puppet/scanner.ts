import { quoted } from '../../util/words.js';
import { Cursor } from '../cursor.js';
import type { InputFile } from '../input.js';
import { IMPORT_LIMITS } from '../limits.js';
import type { Place } from '../model.js';
import { fatal, tooDeep } from '../remarks.js';
import { CATALOG_ROUTE } from './subset.js';

const SPACE = /[^\S\n]+|#.*|\/\*[\s\S]*?\*\//y;

/** A position in a manifest. What a character means depends on the grammar, so there is no separate list of tokens. */
export class Scanner extends Cursor {
  /** From the end of a line that opens heredocs to the end of their text. */
  readonly jumps = new Map<number, number>();
  private depth = 0;
  /** Where the last run of spaces and comments ended. */
  private afterSpace = -1;

  constructor(private readonly file: InputFile) {
    super(file.text);
  }

  /** Of the next token. */
  place(): Place {
    this.skipSpace();
    return this.file.placeAt(this.at);
  }

  atEnd(): boolean {
    this.skipSpace();
    return this.at >= this.text.length;
  }

  /** The next token, if it is this one. */
  take(token: string | RegExp): string | undefined {
    this.skipSpace();
    return this.consume(token);
  }

  /** Likewise, but only with no space before it. */
  takeAdjacent(token: string | RegExp): string | undefined {
    return this.afterSpace === this.at ? undefined : this.consume(token);
  }

  sees(token: string | RegExp): boolean {
    this.skipSpace();
    return this.match(token) !== undefined;
  }

  expect(token: string | RegExp, what = `"${token}"`): string {
    return this.take(token) ?? this.fail(what);
  }

  /** Names the next character only: the rest of the line may be a secret. */
  fail(expected: string, place = this.place()): never {
    const found = this.atEnd() ? 'the end of the file' : quoted(this.text[this.at] ?? '');
    throw fatal(
      place,
      `invalid Puppet: expected ${expected}, not ${found}`,
      `Check it with \`puppet parser validate\`. ${CATALOG_ROUTE}`,
    );
  }

  nested<T>(parse: () => T): T {
    if (++this.depth > IMPORT_LIMITS.depth) throw tooDeep(this.place(), CATALOG_ROUTE);
    const result = parse();
    this.depth--;
    return result;
  }

  /** Items up to a closing token, with commas between them and perhaps after the last. */
  list<T>(end: string, item: () => T): T[] {
    const items: T[] = [];
    while (!this.take(end)) {
      items.push(item());
      if (!this.take(',') && !this.sees(end)) this.fail(`"," or "${end}"`);
    }
    return items;
  }

  private skipSpace(): void {
    const start = this.at;
    for (;;) {
      if (this.text[this.at] === '\n') this.at = this.jumps.get(this.at) ?? this.at + 1;
      else if (!this.consume(SPACE)) break;
    }
    if (this.at > start) this.afterSpace = this.at;
  }
}
