import { readFile } from '../../host/files.js';
import type { HostReader } from '../../host/host.js';
import { ciphersIn, encryptionConfiguration } from '../../kubeadm/encryption.js';
import { type Cipher, type Encryption, PLAIN } from '../../model/kubernetes/encryption.js';
import type { KubeFacts, KubeNode } from '../../model/kubernetes/facts.js';
import { runningControls } from '../../model/kubernetes/queries.js';
import type { SharedKeys } from '../../model/kubernetes/record.js';
import type { ClusterSettings } from '../../model/kubernetes/settings.js';
import { ENCRYPTION_CONFIG } from '../../spec/kubernetes/flags.js';
import type { KubernetesSpec } from '../../spec/kubernetes/types.js';

/** Reading every Secret is spared where the API serves with Quorate's own key, and is to go on doing so. */
export function isEncryptionSettled(spec: KubernetesSpec, kube: KubeFacts): boolean {
  return (
    !spec.args.apiServer[ENCRYPTION_CONFIG] &&
    kube.api !== undefined &&
    runningControls(kube).every(({ cluster }) => cluster.encryption)
  );
}

interface Sources {
  keys?: SharedKeys;
  shipped: Record<string, string>;
  reader(node: KubeNode): HostReader;
}

/** A configuration that cannot be read is left out. No API server starts with it, which the gate will show. */
export async function readCiphers(
  spec: KubernetesSpec,
  { nodes }: KubeFacts,
  { keys, shipped, reader }: Sources,
): Promise<Omit<Encryption, 'stored'>> {
  const ciphersOf = async (
    node: KubeNode,
    { args, encryption }: Pick<ClusterSettings, 'args' | 'encryption'>,
    coming: Record<string, string> = {},
  ): Promise<Cipher[][]> => {
    const path = args.apiServer[ENCRYPTION_CONFIG];
    if (!path && !(encryption && keys)) return [[{ name: PLAIN }]];
    const text = path
      ? (coming[path] ?? (await readFile(reader(node), path)))
      : keys && encryptionConfiguration(keys, encryption);
    const ciphers = ciphersIn(text);
    return ciphers ? [ciphers] : [];
  };
  const running = nodes.map((node) =>
    node.record?.joined && node.record.control ? ciphersOf(node, node.record.control.cluster) : [],
  );
  const wanted = nodes.map((node) =>
    node.declared?.role === 'control-plane' ? ciphersOf(node, { args: spec.args, encryption: 'written' }, shipped) : [],
  );
  return { running: (await Promise.all(running)).flat(), wanted: (await Promise.all(wanted)).flat() };
}
