import { stripVTControlCharacters } from 'node:util';

/** A step's number and symbol, a mark of progress, a short label such as `error:`, or indentation. */
const LEAD = /^ *\d+ [-+~ ] |^[✓✗] |^ *(?:[\w.-]{1,12}|rolling back): |^ +[+-]? */;

/** A word with the space before it. A quoted command and a duration each count as one. */
const WORD = /\s*(?:`[^`]{1,48}`|\([\d.]+ s\)|\S)+/g;

/** Breaks lines between words. What runs over is indented to where the line's text began. */
export function wrapped(text: string, columns: number): string {
  return text
    .split('\n')
    .flatMap((line) => (lengthOf(line) > columns ? rowsOf(line, columns) : line))
    .join('\n');
}

function rowsOf(line: string, columns: number): string[] {
  const indent = LEAD.exec(stripVTControlCharacters(line))?.[0].length ?? 0;
  const rows: string[] = [];
  let row = '';
  for (const [spaced] of line.matchAll(WORD)) {
    const word = spaced.trimStart();
    // A path that fits no row is left to the terminal, which keeps it whole for copying.
    const breaks = lengthOf(row + spaced) > columns && lengthOf(row) > indent && lengthOf(word) <= columns;
    if (breaks) rows.push(row);
    row = breaks ? ' '.repeat(Math.min(indent, columns - lengthOf(word))) + word : row + spaced;
  }
  return [...rows, row];
}

export function lengthOf(text: string): number {
  return stripVTControlCharacters(text).length;
}
