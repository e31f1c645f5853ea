import { Cursor } from '../cursor.js';
import type { InputFile } from '../input.js';
import { SALT_LIMITS } from './limits.js';
import type { Node } from './node.js';

const SPACE = /\s*/y;
/** People annotate what they have saved. */
const COMMENT = /(?:\/\/|#).*\s*/y;
const WORD = /null|true|false|-?\d[\d.eE+-]*/y;

/**
 * The documents of a JSON file, of which `salt --out=json` prints one for each minion. Nothing, if it is not JSON.
 * `JSON.parse` gives no lines, and the YAML parser is too slow for the pillars of a fleet.
 */
export function readJson(file: InputFile): Node[] | undefined {
  const { text } = file;
  const cursor = new Cursor(text);

  function skipSpace(): void {
    cursor.consume(SPACE);
    while (cursor.consume(COMMENT));
  }

  function skip(character: string): boolean {
    skipSpace();
    return cursor.consume(character) !== undefined;
  }

  function string(): string {
    const start = cursor.at - 1;
    while (cursor.at < text.length && text[cursor.at] !== '"') cursor.at += text[cursor.at] === '\\' ? 2 : 1;
    return JSON.parse(text.slice(start, ++cursor.at));
  }

  function* members(closing: string): Generator<void> {
    while (!skip(closing)) {
      yield;
      if (!skip(',') && text[cursor.at] !== closing) throw new SyntaxError();
    }
  }

  function value(depth: number): Node {
    if (depth > SALT_LIMITS.nesting) throw new SyntaxError();
    skipSpace();
    const at = file.placeAt(cursor.at);
    if (skip('"')) return { kind: 'scalar', text: string(), plain: false, at };
    if (skip('[')) return { kind: 'list', items: Array.from(members(']'), () => value(depth + 1)), at };
    if (skip('{')) return { kind: 'map', entries: new Map(Array.from(members('}'), () => entry(depth + 1))), at };
    const word = cursor.consume(WORD);
    if (!word) throw new SyntaxError();
    return word === 'null' ? { kind: 'null', at } : { kind: 'scalar', text: word, plain: true, at };
  }

  function entry(depth: number): [string, Node] {
    const key = skip('"') ? string() : undefined;
    if (key === undefined || !skip(':')) throw new SyntaxError();
    return [key, value(depth)];
  }

  skipSpace();
  if (text[cursor.at] !== '{') return undefined;
  try {
    const documents: Node[] = [];
    for (; cursor.at < text.length; skipSpace()) documents.push(value(0));
    return documents;
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}
