import { loadSpec } from '../spec/load.js';
import type { Spec } from '../spec/types.js';

/** Where the file is another tool's, the error says how to import it. */
export function readClusterFile(file: string): Promise<Spec> {
  return loadSpec(file).catch(async (error) => {
    const { asLegacyFile } = await import('../import/legacy-file.js');
    throw (await asLegacyFile(file)) ?? error;
  });
}
