import { systemLayout } from '../catalog/layout.js';
import { ETCD_CLIENT } from '../model/kubernetes/paths.js';
import { NEW_CA } from '../model/settings.js';
import { plainSettingsOf } from '../plan/kubernetes/wanted.js';
import { keeperFiles } from '../render/kubernetes/keepalived.js';
import { initConfiguration, patchFiles } from '../render/kubernetes/kubeadm-config.js';
import { kubeletFiles } from '../render/kubernetes/kubelet.js';
import type { KubernetesSpec, NodeSpec } from '../spec/kubernetes/types.js';
import { advertisedUrl, type Spec } from '../spec/types.js';
import type { RenderedFile } from './render.js';

/** What only the host can tell. */
const ASSUMED = { dir: '/usr/bin', link: 'eth0' };

/** The files that a node would get in a new cluster, on a typical host. Keys and shipped files are left out. */
export function renderNode({ name: cluster, etcd }: Spec, spec: KubernetesSpec, node: NodeSpec): RenderedFile[] {
  const { version, registry, port, virtual, etcdClient, ignorePreflightErrors: ignore } = spec;
  const { name, source, kubelet, kubeletArgs: args, taints } = node;
  const addressOf = (own: NodeSpec): string => own.address ?? own.host.name;
  const [address, endpoint] = [addressOf(node), spec.endpoint ?? `${addressOf(spec.nodes[0] ?? node)}:${port}`];
  const dir = (source.type === 'path' && source.dir) || ASSUMED.dir;
  const files = kubeletFiles({ name, version, address, endpoint, registry, source, dir, kubelet, args });
  if (node.role === 'control-plane') {
    const endpoints = etcd.members.map(({ client }) => advertisedUrl(client));
    const tls = endpoints[0]?.startsWith('https')
      ? { trust: [NEW_CA], pair: etcdClient ?? { cert: ETCD_CLIENT, key: ETCD_CLIENT } }
      : undefined;
    const shipped = Object.fromEntries(Object.keys(spec.files).map((path) => [path, '']));
    const control = {
      cluster: { ...plainSettingsOf(cluster, spec, endpoint, { endpoints, tls }), files: shipped },
      version,
      address,
      port,
    };
    const proxy = { endpoint, registry: registry.name, config: spec.kubeProxy };
    const content = initConfiguration(control, { name, taints, ignore }, { proxy, patched: true });
    const patches = patchFiles(control.cluster, '').filter((file) => file.content.includes('"op"'));
    files.push({ path: `${systemLayout(cluster).run}/init.yaml`, content, mode: '600' }, ...patches);
    if (virtual) files.push(...keeperFiles({ dir, addresses: [{ ...virtual, link: ASSUMED.link }] }));
  }
  return files.map(({ path, mode, content }) => ({ member: name, host: node.host.name, path, mode, content }));
}
