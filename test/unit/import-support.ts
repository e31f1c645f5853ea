import { parse } from 'yaml';
import { importFiles } from '../../src/import/import.js';
import { InputFile } from '../../src/import/input.js';
import { Outside } from '../../src/import/outside.js';
import { ImportError, located } from '../../src/import/remarks.js';

/** What a source that never compacts is written as. */
export const ALL_HISTORY = { 'auto-compaction-retention': 0 };

/** Texts by file name, or one text. */
export type Files = Record<string, string> | string;

export function imported(files: Files, ...assignments: string[]) {
  const named = typeof files === 'string' ? { input: files } : files;
  const inputs = Object.entries(named).map(([name, text]) => new InputFile(name, text));
  const { text, spec, remarks } = importFiles(inputs, new Outside(assignments));
  return { text, spec, etcd: parse(text).etcd, remarks: remarks.map(located) };
}

/** The error's lines, then its hint. */
export function refused(files: Files, ...assignments: string[]): string {
  try {
    return `imported:\n${imported(files, ...assignments).text}`;
  } catch (error) {
    if (!(error instanceof ImportError)) throw error;
    return `${error.message}\nhint: ${error.hint}`;
  }
}
