// How anything gets into the operator's cache: built beside its place, by one process at a time.
import { mkdir, mkdtemp, readdir, rm, stat, utimes } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { failure, messageOf, QuorateError } from '../../util/errors.js';
import { MINUTE } from '../../util/time.js';
import { tryEachVoter } from './download-lock.js';

/** After this long a process no longer waits for another's download, and an untouched folder is nobody's. */
const PATIENCE_MS = 60 * MINUTE;
const PARTIAL = '.partial-';

/** Does `work` in this entry's turn, with a folder beside it that is gone afterwards. */
export async function working<T>(
  entry: string,
  work: (scratch: string) => Promise<T>,
  onWait: () => void = () => undefined,
): Promise<T> {
  try {
    await mkdir(dirname(entry), { recursive: true, mode: 0o700 });
    return await tryEachVoter(`${entry}.lock`, PATIENCE_MS, onWait, async () => {
      await sweep(dirname(entry));
      const scratch = await mkdtemp(`${entry}${PARTIAL}`);
      const touching = setInterval(() => utimes(scratch, new Date(), new Date()).catch(() => undefined), MINUTE);
      return work(scratch).finally(() => {
        clearInterval(touching);
        return remove(scratch);
      });
    });
  } catch (error) {
    if (error instanceof QuorateError) throw error;
    throw failure(
      'cache-unwritable',
      `could not write to the download cache in ${dirname(entry)}: ${messageOf(error)}`,
      'Free some space there, or set XDG_CACHE_HOME to a folder that you can write to.',
    );
  }
}

/** Removes what killed runs left half done. */
async function sweep(cache: string): Promise<void> {
  for (const name of await readdir(cache)) {
    if (!name.includes(PARTIAL)) continue;
    const stats = await stat(join(cache, name)).catch(() => undefined);
    if (stats && Date.now() - stats.mtimeMs > PATIENCE_MS) await remove(join(cache, name));
  }
}

export function remove(path: string): Promise<void> {
  return rm(path, { recursive: true, force: true, maxRetries: 3 });
}
