import { createHash, createPrivateKey, scrypt } from 'node:crypto';
import { readFile } from '../host/files.js';
import type { HostPool } from '../host/pool.js';
import { readerOf } from '../host/reader.js';
import type { Facts } from '../model/facts.js';
import type { Keyring } from '../pki/keyring.js';
import { union } from '../util/data.js';

/** One of the settings that OWASP gives for storing passwords. It takes 32 MiB. */
const SCRYPT = { N: 2 ** 15, r: 8, p: 3, maxmem: 2 ** 26 };
const SEAL_BYTES = 16;

/**
 * What every operator of this cluster can read, and a reader of its plans cannot: the CA's key, or where there is none,
 * or none yet, the random machine IDs of the members' hosts.
 */
export async function readSealKey({ pki, nodes, machines }: Facts, keyring: Keyring, hosts: HostPool): Promise<string> {
  const signer = pki.supplied ?? pki.stored?.signer;
  // Two copies of one key can differ as PEM.
  if (signer) return createPrivateKey(keyring.signer(signer).key).export({ type: 'pkcs8', format: 'pem' }).toString();
  const own = machines.filter(({ id }) => nodes.some(({ machine, declared }) => declared && machine === id));
  const ids = await Promise.all(own.map(({ host }) => readFile(readerOf(hosts.get(host)), '/etc/machine-id')));
  return union(ids.map((id) => id ?? '')).join();
}

export interface Secret {
  name: string;
  bytes?: Buffer;
}

/** Changes with any of these secrets. A guess at them cannot be tried without the key, and is slow with it. */
export function sealOf(secrets: Secret[], key: string): Promise<string> {
  const hash = createHash('sha256');
  for (const { name, bytes = Buffer.alloc(0) } of [...secrets].sort((a, b) => (a.name < b.name ? -1 : 1)))
    hash.update(JSON.stringify([name, bytes.length])).update(bytes);
  return new Promise((resolve, reject) =>
    scrypt(hash.digest(), key, SEAL_BYTES, SCRYPT, (error, seal) =>
      error ? reject(error) : resolve(seal.toString('hex')),
    ),
  );
}
