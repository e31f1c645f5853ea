import type { Place } from '../model.js';
import type { Scanner } from './scanner.js';
import type { Expression } from './syntax.js';

const ESCAPES = new Map(
  Object.entries({ n: '\n', r: '\r', t: '\t', s: ' ', $: '$', '"': '"', "'": "'", '\\': '\\', '\n': '' }),
);
export const VARIABLE_NAME = /(?:::)?\w+(?:::\w+)*/y;

/** After the opening quote. */
export function singleQuoted(scanner: Scanner, place: Place): Expression {
  let value = '';
  while (!scanner.consume("'")) {
    const part = scanner.consume(/[^'\\]+|\\['\\]?/y) ?? scanner.fail("a closing '", place);
    value += /^\\./.test(part) ? part.slice(1) : part;
  }
  return { kind: 'literal', value, place };
}

/** After the opening quote. `embedded` reads what follows `${`. */
export function doubleQuoted(scanner: Scanner, place: Place, embedded: () => Expression): Expression {
  const parts: Expression[] = [];
  while (!scanner.consume('"')) {
    const plain = scanner.consume(/[^"\\$]+/y) ?? unescaped(scanner);
    if (plain !== undefined) parts.push({ kind: 'literal', value: plain, place });
    else if (scanner.consume('$')) parts.push(interpolated(scanner, place, embedded));
    else scanner.fail('a closing "', place);
  }
  return { kind: 'text', parts, place };
}

function unescaped(scanner: Scanner): string | undefined {
  if (!scanner.consume('\\')) return undefined;
  const code = scanner.consume(/u([\da-f]{4}|\{[\da-f]{1,5}\})/iy);
  if (code) return String.fromCodePoint(Number.parseInt(code.replace(/[u{}]/gi, ''), 16));
  return ESCAPES.get(scanner.consume(/[nrts$"'\\\n]/y) ?? '') ?? '\\';
}

function interpolated(scanner: Scanner, place: Place, embedded: () => Expression): Expression {
  if (scanner.consume('{')) return embedded();
  const name = scanner.consume(VARIABLE_NAME);
  return name ? { kind: 'variable', name, place } : { kind: 'literal', value: '$', place };
}

/** After `@(`. Its text starts on the next line, which the scanner is told to pass over. */
export function heredoc(scanner: Scanner, place: Place): Expression {
  const [, quote, tag = '', escapes] =
    /^("?)([^":/)]+)"?(?::[^/)]*)?(\/[^)]*)?\)$/.exec(scanner.expect(/[^)\n]{1,200}\)/y, "a heredoc's tag")) ?? [];
  const lineEnd = scanner.text.indexOf('\n', scanner.at);
  const start = scanner.jumps.get(lineEnd) ?? lineEnd + 1;
  const closing = new RegExp(
    `^(?:([ \\t]*)\\|)?[ \\t]*(?:(-)[ \\t]*)?${tag.trim().replace(/\W/g, '\\$&')}[ \\t]*$`,
    'gm',
  );
  closing.lastIndex = start;
  const end =
    (lineEnd !== -1 && tag.trim() !== '' && closing.exec(scanner.text)) ||
    scanner.fail('the end of this heredoc', place);
  scanner.jumps.set(lineEnd, Math.min(closing.lastIndex + 1, scanner.text.length));
  const [, margin = '', trim] = end;
  const text = scanner.text.slice(start, end.index);
  if ((quote && text.includes('$')) || (escapes && text.includes('\\')))
    return { kind: 'unsupported', construct: 'a heredoc with interpolation or escapes', place };
  const value = text
    .split('\n')
    .map((line) => (line.startsWith(margin) ? line.slice(margin.length) : line))
    .join('\n');
  return { kind: 'literal', value: trim ? value.replace(/\n$/, '') : value, place };
}
