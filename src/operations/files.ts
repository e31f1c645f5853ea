import { randomBytes } from 'node:crypto';
import { lstat, mkdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { failure, messageOf, type QuorateError } from '../util/errors.js';

/** Gives the stream to write to in place of a file, or throws if there is none. */
export type Pipe = () => NodeJS.WritableStream;

/** Saves each content under its name. All are checked first, so that a refusal parts no certificate from its key. */
export async function saveFiles(folder: string, contents: Record<string, string>): Promise<void> {
  for (const name of Object.keys(contents)) await checkReplaceable(resolve(folder, name));
  for (const [name, content] of Object.entries(contents)) await saveFile(folder, name, content);
}

/** A rename would take the place of a link, a FIFO or a device as readily as that of a file. */
async function checkReplaceable(path: string): Promise<void> {
  const found = await lstat(path).catch(() => undefined);
  if (!found || found.isFile()) return;
  const message = `cannot write ${path}: it is ${found.isSymbolicLink() ? 'a link' : 'not a regular file'}`;
  throw failure('cannot-write', message, 'Only a regular file is replaced. Move it away, and run the command again.');
}

/** By rename, since a client may be reading the file that this replaces. */
async function saveFile(folder: string, name: string, content: string): Promise<void> {
  const [path, draft] = [resolve(folder, name), resolve(folder, `.${randomBytes(6).toString('hex')}`)];
  try {
    await mkdir(folder, { recursive: true, mode: 0o700 });
    await writeFile(draft, content, { mode: name.endsWith('.key') ? 0o600 : 0o644, flag: 'wx' });
    await rename(draft, path);
  } catch (error) {
    await Promise.allSettled([rm(draft)]);
    throw writeError(path, error, 'See that the folder can be written to, and that its disk has room.');
  }
}

/** Empty for whatever else is there: reading a FIFO would wait for a writer. */
export function readRegularFile(path: string): Promise<string> {
  return stat(path)
    .then((found) => (found.isFile() ? readFile(path, 'utf8') : ''))
    .catch(() => '');
}

export function writeError(path: string, cause: unknown, hint: string): QuorateError {
  return failure('cannot-write', `cannot write ${path}: ${messageOf(cause).split(',')[0]}`, hint);
}
