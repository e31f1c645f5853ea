import { randomBytes } from 'node:crypto';
import { mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { failure, messageOf, type QuorateError } from '../util/errors.js';

/** By rename, since a client may be reading the file that this replaces. */
export async function saveFile(folder: string, name: string, content: string): Promise<string> {
  const [path, draft] = [resolve(folder, name), resolve(folder, `.${randomBytes(6).toString('hex')}`)];
  try {
    await mkdir(folder, { recursive: true, mode: 0o700 });
    await writeFile(draft, content, { mode: name.endsWith('.key') ? 0o600 : 0o644, flag: 'wx' });
    await rename(draft, path);
    return path;
  } catch (error) {
    await Promise.allSettled([rm(draft)]);
    throw writeError(path, error, 'See that the folder can be written to, and that its disk has room.');
  }
}

export function writeError(path: string, cause: unknown, hint: string): QuorateError {
  return failure('cannot-write', `cannot write ${path}: ${messageOf(cause).split(',')[0]}`, hint);
}
