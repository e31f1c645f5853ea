import { randomBytes } from 'node:crypto';
import { readdir, rm } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import type { KeyPair } from '../model/certificate.js';
import type { Keyring } from '../pki/keyring.js';
import type { KeyPairPaths } from '../spec/types.js';
import { readRegularFile, saveFiles, writeError } from './files.js';

const PRIVATE_KEY = /-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]+-----END [A-Z ]*PRIVATE KEY-----\r?\n?/;

/** The name of a pair that was copied from a host, and so lasts as long as the original. */
const COPY = 'admin';

export function saveCopiedPair(folder: string, { cert, key }: KeyPair): Promise<KeyPairPaths> {
  return savePair(folder, COPY, { cert: cert.replace(PRIVATE_KEY, ''), key: PRIVATE_KEY.exec(key)?.[0] ?? key });
}

/** Under a name of its own, so that no shell is left with one run's certificate and another's key. */
export function saveIssuedPair(folder: string, pair: KeyPair): Promise<KeyPairPaths> {
  return savePair(folder, `admin-${randomBytes(6).toString('hex')}`, pair);
}

async function savePair(folder: string, name: string, { cert, key }: KeyPair): Promise<KeyPairPaths> {
  const paths = { cert: resolve(folder, `${name}.crt`), key: resolve(folder, `${name}.key`) };
  await saveFiles(folder, { [`${name}.crt`]: cert, [`${name}.key`]: key });
  return paths;
}

/**
 * Deletes the pairs that have expired, and the copies that an issued pair replaces. A restore gives the cluster another
 * ID, and so another folder, while its CA stays: the folders beside this one can hold such copies too.
 */
export async function sweepPairs(own: string, keyring: Keyring, signers: string[]): Promise<void> {
  for (const folder of await entriesOf(dirname(own))) {
    for (const path of (await entriesOf(folder)).filter((entry) => /\/admin(-\w+)?\.crt$/.test(entry))) {
      const leaf = keyring.describe({ cert: await readRegularFile(path) });
      const ours = folder === own || leaf?.anchors.some((id) => signers.includes(id));
      const replaced = ours && path === join(folder, `${COPY}.crt`);
      if (!replaced && !(leaf && leaf.notAfter < Date.now())) continue;
      for (const file of [path.replace(/crt$/, 'key'), path]) {
        await rm(file, { force: true }).catch((error: unknown) => {
          throw writeError(file, error, 'Delete it, and run the command again.');
        });
      }
    }
  }
}

async function entriesOf(folder: string): Promise<string[]> {
  return (await readdir(folder).catch(() => [])).map((name) => join(folder, name));
}
