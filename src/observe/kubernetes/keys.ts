import { readFile } from '../../host/files.js';
import type { HostReader } from '../../host/host.js';
import type { KubernetesKeyring } from '../../kubeadm/keys.js';
import type { KeyPair } from '../../model/certificate.js';
import type { Machine } from '../../model/facts.js';
import type { Keys } from '../../model/kubernetes/facts.js';
import { PKI } from '../../model/kubernetes/paths.js';
import { type StoredKeys, sharedKeysPath } from '../../model/kubernetes/record.js';
import { parseRecord } from '../../model/record.js';
import { readPair } from '../declared.js';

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
  kubernetesKeyring: KubernetesKeyring,
): Promise<Copy | undefined> {
  const path = sharedKeysPath(layout);
  const stored = parseRecord<StoredKeys>((await readFile(reader, path)) ?? '', 'ca', `${path} on ${host.name}`);
  const own = kubernetesKeyring.add(stored);
  return own ? { machine: id, keys: { id: own, footprint: stored.footprint }, since: stored.since } : undefined;
}

/** The same keys as kubeadm has them on a control plane. */
export async function readKeysInUse(
  reader: HostReader,
  kubernetesKeyring: KubernetesKeyring,
): Promise<Keys | undefined> {
  const pair = async (name: string): Promise<KeyPair> => {
    const { cert = '', key = '' } = await readPair(reader, { cert: `${PKI}/${name}.crt`, key: `${PKI}/${name}.key` });
    return { cert, key };
  };
  const [ca, frontProxy, serviceAccount] = await Promise.all([
    pair('ca'),
    pair('front-proxy-ca'),
    readFile(reader, `${PKI}/sa.key`),
  ]);
  const id = kubernetesKeyring.add({ ca, frontProxy, serviceAccount });
  return id ? { id } : undefined;
}
