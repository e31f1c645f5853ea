import { type Paint, printable, type Style } from './output.js';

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
