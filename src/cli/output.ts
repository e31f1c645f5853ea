import { stripVTControlCharacters, styleText } from 'node:util';

export type Style = 'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan';
export type Paint = (style: Style, text: string) => string;

export function painterFor(stream: NodeJS.WriteStream): Paint {
  const coloured = stream.isTTY && !process.env.NO_COLOR && process.env.TERM !== 'dumb';
  return (style, text) => (coloured && text ? styleText(style, text, { validateStream: false }) : text);
}

/** Text from a file or a host must not steer the terminal. */
export function printable(text: string): string {
  return text.replace(/(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, '\ufffd');
}

/** Breaks lines between words on a terminal, indenting what runs over. In a pipe a line stays one, for grep. */
export function fitted(text: string, stream: NodeJS.WriteStream): string {
  if (!stream.isTTY || !stream.columns) return text;
  const widthOf = (part: string): number => stripVTControlCharacters(part).length;
  const fit = (line: string): string[] => {
    const indent = ' '.repeat(/^ *\d+ . |^ +[+-]? *|^\S+ /.exec(stripVTControlCharacters(line))?.[0].length ?? 0);
    const rows: string[] = [];
    let row = '';
    for (const word of line.split(/(?<=\S)(?= )/)) {
      const breaks = widthOf(row + word) > stream.columns && widthOf(row) > indent.length;
      if (breaks) rows.push(row);
      row = breaks ? indent + word.trimStart() : row + word;
    }
    return [...rows, row];
  };
  return text.split('\n').flatMap(fit).join('\n');
}

/** A result, on standard output. */
export function print(text: string): void {
  process.stdout.write(`${text}\n`);
}

export function printJson(value: unknown): void {
  print(JSON.stringify(value, null, 2));
}

/** Progress and diagnostics, on standard error. */
export function say(text: string): void {
  process.stderr.write(`${text}\n`);
}

/** A sentence as the result. */
export function show(sentence: string): void {
  print(fitted(printable(sentence), process.stdout));
}

/** A sentence beside the result. */
export function tell(sentence: string): void {
  say(fitted(printable(sentence), process.stderr));
}

export function warn(warnings: string[]): void {
  const paint = painterFor(process.stderr);
  for (const warning of warnings) say(fitted(`${paint('yellow', 'warning:')} ${printable(warning)}`, process.stderr));
}

export type Cell = string | [Style, string];

export function table(head: string[], rows: Cell[][], paint: Paint): string {
  const all = [head.map((title): Cell => ['dim', title]), ...rows];
  const textOf = (cell: Cell = ''): string => printable(typeof cell === 'string' ? cell : cell[1]);
  const widths = head.map((_, column) => Math.max(...all.map((row) => textOf(row[column]).length)));
  const line = (row: Cell[]): string =>
    row
      .map((cell, column) => {
        const padding = ' '.repeat((widths[column] ?? 0) - textOf(cell).length);
        return (typeof cell === 'string' ? textOf(cell) : paint(cell[0], textOf(cell))) + padding;
      })
      .join('  ')
      .trimEnd();
  return all.map(line).join('\n');
}
