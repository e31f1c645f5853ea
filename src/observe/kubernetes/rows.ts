// Lists of objects as one row each. Whole objects would come to megabytes on a large cluster.
import { type Script, sh } from '../../util/shell.js';

/** Output ends with this mark, so that no failure reads as an empty list. */
export const END = 'end-of-answer';

/** It needs the `kubectl` function. Maps and lists are printed as JSON. */
export function printRows(what: string[], fields: string[]): Script {
  const row = fields.map((field) => `{${field}}`).join('{"\\t"}');
  return sh`kubectl --request-timeout=20s get ${what} -o ${`jsonpath={range .items[*]}${row}{"\\n"}{end}`} && echo ${END}`;
}

/** A last field that has line breaks is cut at the first. */
export function parseRows(output: string): string[][] | undefined {
  const rows = output.trimEnd().split('\n');
  return rows.pop() === END ? rows.map((row) => row.split('\t')).filter((fields) => fields.length > 3) : undefined;
}

export function objectIn<T>(text: string | undefined): Partial<T> {
  return { ...parsed(text) };
}

export function listIn<T>(text: string | undefined): T[] {
  const value = parsed(text);
  return Array.isArray(value) ? value : [];
}

function parsed(text: string | undefined): object | undefined {
  try {
    return JSON.parse(text ?? '');
  } catch {
    return undefined;
  }
}
