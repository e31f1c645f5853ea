import { importConfiguration, remarksOf } from '../../operations/import.js';
import { reportFailure } from '../failure.js';
import type { Globals } from '../globals.js';
import { warn } from '../output.js';
import { showTranslation } from '../translation-view.js';

export async function importCommand({ json = false }: Globals, paths: string[], assignments: string[]): Promise<void> {
  try {
    showTranslation(await importConfiguration(paths, assignments, warn), json);
  } catch (error) {
    const remarks = remarksOf(error);
    if (!remarks) throw error;
    process.exitCode = reportFailure(error, json, { remarks });
  }
}
