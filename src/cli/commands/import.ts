import { importFiles } from '../../import/import.js';
import { type InputFile, readInput } from '../../import/input.js';
import { IMPORT_LIMITS } from '../../import/limits.js';
import { Outside } from '../../import/outside.js';
import { ImportError } from '../../import/remarks.js';
import { invalid } from '../../util/errors.js';
import { reportFailure } from '../failure.js';
import type { Globals } from '../globals.js';
import { remarkJson, showTranslation } from '../translation-view.js';

export async function importCommand({ json = false }: Globals, paths: string[], assignments: string[]): Promise<void> {
  if (paths.length > IMPORT_LIMITS.files) {
    const message = `${paths.length} files are more than the limit of ${IMPORT_LIMITS.files}`;
    throw invalid('usage', message, 'Name only those that concern etcd.');
  }
  const outside = new Outside(assignments);
  try {
    const files: InputFile[] = [];
    for (const path of paths) files.push(await readInput(path));
    showTranslation(importFiles(files, outside), json);
  } catch (error) {
    if (!(error instanceof ImportError)) throw error;
    process.exitCode = reportFailure(error, json, { remarks: error.remarks.map(remarkJson) });
  }
}
