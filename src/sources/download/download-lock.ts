import { readFile, rm, stat, utimes, writeFile } from 'node:fs/promises';
import { sleep } from '../../util/time.js';

const HEARTBEAT_MS = 2000;
const ABANDONED_MS = 15_000;
const POLL_MS = 50;

/**
 * Makes processes take turns, by a file that the current one keeps touching. It only spares repeated work:
 * a process that has waited `patienceMs` goes ahead, so `work` must be safe to run twice at once.
 */
export async function tryEachVoter<T>(
  file: string,
  patienceMs: number,
  onWait: () => void,
  work: () => Promise<T>,
): Promise<T> {
  const deadline = Date.now() + patienceMs;
  let announced = false;
  while (!(await claim(file)) && Date.now() < deadline) {
    if (await isAbandoned(file)) {
      await rm(file, { force: true });
      continue;
    }
    if (!announced) onWait();
    announced = true;
    await sleep(POLL_MS);
  }
  const heartbeat = setInterval(() => utimes(file, new Date(), new Date()).catch(() => undefined), HEARTBEAT_MS);
  try {
    return await work();
  } finally {
    clearInterval(heartbeat);
    await rm(file, { force: true });
  }
}

async function claim(file: string): Promise<boolean> {
  try {
    await writeFile(file, String(process.pid), { flag: 'wx' });
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EEXIST') return false;
    throw error;
  }
}

async function isAbandoned(file: string): Promise<boolean> {
  try {
    if (Math.abs(Date.now() - (await stat(file)).mtimeMs) > ABANDONED_MS) return true;
    const holder = Number(await readFile(file, 'utf8'));
    if (holder > 0) process.kill(holder, 0);
    return false;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH';
  }
}
