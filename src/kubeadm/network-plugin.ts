import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { locate, shown } from '../sources/download/location.js';
import type { Json, JsonObject, NetworkSpec } from '../spec/kubernetes/types.js';
import { bad, type Manifest, MOST_BYTES, parseManifest } from './manifests.js';

type Plugin = Extract<NetworkSpec, { manifest: string }>;

/** Part of the manifest's digest. Raise it when what is added to a manifest changes, and clusters will follow. */
export const EDITION = 2;

export async function loadPlugin(plugin: Plugin): Promise<Manifest[]> {
  const { transfer } = await import('../sources/download/transfer.js');
  const from = locate(plugin.manifest);
  const folder = await mkdtemp(join(tmpdir(), 'quorate-manifest-'));
  try {
    const to = join(folder, 'manifest');
    const hint = 'Set network.manifest to a URL that works, or to a copy on this machine.';
    const sha256 = await transfer({
      from,
      to,
      maxBytes: MOST_BYTES,
      report: () => {},
      missingHint: hint,
      networkHint: hint,
    });
    if (plugin.sha256 && plugin.sha256 !== sha256)
      throw bad(shown(from), `has the checksum ${sha256}, not that of network.sha256`, 'Check where it came from.');
    const manifest = withPodRange(parseManifest(shown(from), await readFile(to)), plugin);
    for (const object of manifest.objects) useNodeAddress(object);
    return [manifest];
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

function withPodRange(manifest: Manifest, { type, pods }: Pick<Plugin, 'type' | 'pods'>): Manifest {
  const set = type === 'flannel' ? setFlannelRange : setCalicoRange;
  if (manifest.objects.filter((object) => set(object, pods)).length > 0) return manifest;
  const sought = type === 'flannel' ? 'a ConfigMap with net-conf.json' : 'a DaemonSet with the container calico-node';
  throw bad(
    manifest.origin,
    `is not ${type}'s manifest: it lacks ${sought}`,
    'Use `network: none` and `manifests` for any other.',
  );
}

function setFlannelRange({ kind, data }: JsonObject, pods: string): boolean {
  const text = at(data, 'net-conf.json');
  const network = /("Network"\s*:\s*)"[^"]*"/;
  if (kind !== 'ConfigMap' || typeof text !== 'string' || !network.test(text)) return false;
  Object.assign(data as JsonObject, { 'net-conf.json': text.replace(network, `$1"${pods}"`) });
  return true;
}

function setCalicoRange(object: JsonObject, pods: string): boolean {
  const node = daemonIn(object, 'calico-node');
  if (!node) return false;
  const name = 'CALICO_IPV4POOL_CIDR';
  node.env = [...listAt(node, 'env').filter((one) => at(one, 'name') !== name), { name, value: pods }];
  return true;
}

/** Left to themselves both pick an interface, which need not be the kubelet's. A manifest's own choice stays. */
function useNodeAddress(object: JsonObject): void {
  const chosen = (container: JsonObject): boolean =>
    /"--?iface|"FLANNELD_IFACE|"IP_AUTODETECTION_METHOD"/.test(JSON.stringify(container));
  const [flannel, calico] = [daemonIn(object, 'kube-flannel'), daemonIn(object, 'calico-node')];
  if (flannel && !chosen(flannel)) {
    flannel.env = [
      ...listAt(flannel, 'env'),
      { name: 'NODE_ADDRESS', valueFrom: { fieldRef: { fieldPath: 'status.hostIP' } } },
    ];
    flannel.args = [...listAt(flannel, 'args'), '--iface=$(NODE_ADDRESS)'];
  }
  if (calico && !chosen(calico))
    calico.env = [...listAt(calico, 'env'), { name: 'IP_AUTODETECTION_METHOD', value: 'kubernetes-internal-ip' }];
}

function daemonIn(object: JsonObject, name: string): JsonObject | undefined {
  const containers = object.kind === 'DaemonSet' ? listAt(object, 'spec', 'template', 'spec', 'containers') : [];
  return containers.find((one) => at(one, 'name') === name) as JsonObject | undefined;
}

function listAt(value: Json | undefined, ...path: string[]): Json[] {
  return [at(value, ...path) ?? []].flat();
}

function at(value: Json | undefined, ...path: string[]): Json | undefined {
  return path.reduce((inner, key) => (inner as JsonObject | null | undefined)?.[key], value);
}
