import { importFiles } from '../import/import.js';
import { type InputFile, readInput } from '../import/input.js';
import { IMPORT_LIMITS } from '../import/limits.js';
import { Outside } from '../import/outside.js';
import { ImportError } from '../import/remarks.js';
import { invalid } from '../util/errors.js';
import type { Warn } from './options.js';
import { type ListedRemark, listedRemark, reportTranslation, type TranslatedFile } from './translation.js';

/** Later files win. `assignments` give the facts, grains and variables that they use, as `name=value`. */
export async function importConfiguration(paths: string[], assignments: string[], warn: Warn): Promise<TranslatedFile> {
  if (paths.length > IMPORT_LIMITS.files) {
    const message = `${paths.length} files are more than the limit of ${IMPORT_LIMITS.files}`;
    throw invalid('usage', message, 'Name only those that concern etcd.');
  }
  const outside = new Outside(assignments);
  const files: InputFile[] = [];
  for (const path of paths) files.push(await readInput(path));
  return reportTranslation(importFiles(files, outside), warn);
}

/** Every reason why files cannot be imported, if that is what the error says. */
export function remarksOf(error: unknown): ListedRemark[] | undefined {
  return error instanceof ImportError ? error.remarks.map(listedRemark) : undefined;
}
