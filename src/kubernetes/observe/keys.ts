import { readFile } from '../../host/files.js';
import type { HostReader } from '../../host/host.js';
import { readPair } from '../../observe/declared.js';
import type { Machine } from '../../observe/facts.js';
import { parseRecord } from '../../observe/record.js';
import type { KeyPair } from '../../pki/certificate.js';
import type { Keys } from '../facts.js';
import type { KeyLocker } from '../keys.js';
import { PKI } from '../paths.js';
import { type StoredKeys, sharedKeysPath } from '../record.js';

/** The shared keys as one of etcd's hosts keeps them. */
export interface Copy {
  machine: string;
  keys: Keys;
  since: number;
}

/** Nothing for a copy whose keys are damaged. */
export async function readCopy(
  reader: HostReader,
  { id, host, layout }: Machine,
  locker: KeyLocker,
): Promise<Copy | undefined> {
  const path = sharedKeysPath(layout);
  const stored = parseRecord<StoredKeys>((await readFile(reader, path)) ?? '', 'ca', `${path} on ${host.name}`);
  const own = locker.add(stored);
  return own ? { machine: id, keys: { id: own, footprint: stored.footprint }, since: stored.since } : undefined;
}

/** The same keys as kubeadm has them on a control plane. */
export async function readKeysInUse(reader: HostReader, locker: KeyLocker): Promise<Keys | undefined> {
  const pair = async (name: string): Promise<KeyPair> => {
    const { cert = '', key = '' } = await readPair(reader, { cert: `${PKI}/${name}.crt`, key: `${PKI}/${name}.key` });
    return { cert, key };
  };
  const [ca, frontProxy, serviceAccount] = await Promise.all([
    pair('ca'),
    pair('front-proxy-ca'),
    readFile(reader, `${PKI}/sa.key`),
  ]);
  const id = locker.add({ ca, frontProxy, serviceAccount });
  return id ? { id } : undefined;
}
