import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Addon, KubeFacts } from '../model/kubernetes/facts.js';
import { locate, shown } from '../sources/download/location.js';
import type { Json, JsonObject, KubernetesSpec, NetworkSpec } from '../spec/kubernetes/types.js';
import { isUrl } from '../util/address.js';
import { shortHash } from '../util/hash.js';
import { bad, type Manifest, MOST_BYTES, parseManifest, readManifests } from './manifests.js';

type Plugin = Extract<NetworkSpec, { manifest: string }>;

/** The objects that the file asks to have applied, read once a run. Facts and steps hold only their digests. */
export class Addons {
  private readonly loaded = new Map<Addon, Promise<Manifest[]>>();

  constructor(private readonly spec: KubernetesSpec) {}

  get(addon: Addon): Promise<Manifest[]> {
    const { manifests, network } = this.spec;
    const loading =
      this.loaded.get(addon) ??
      (addon === 'network' && 'manifest' in network ? loadPlugin(network) : readManifests(manifests));
    this.loaded.set(addon, loading);
    return loading;
  }

  /** A URL stands for its content, so that a plan needs no download. */
  async digests(): Promise<KubeFacts['addons']> {
    const { manifests, network } = this.spec;
    const digestOf = (data: unknown): string => shortHash(JSON.stringify(data), 32);
    const contentOf = async (addon: Addon): Promise<string> =>
      digestOf((await this.get(addon)).map(({ objects }) => objects));
    return {
      network:
        'manifest' in network
          ? `${network.type} ${isUrl(network.manifest) ? digestOf(network) : await contentOf('network')}`
          : undefined,
      manifests: manifests.length > 0 ? await contentOf('manifests') : undefined,
    };
  }
}

async function loadPlugin(plugin: Plugin): Promise<Manifest[]> {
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
    return [withPodRange(parseManifest(shown(from), await readFile(to)), plugin)];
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
  const listAt = (value: Json | undefined, ...path: string[]): Json[] => [at(value, ...path) ?? []].flat();
  const node = listAt(object, 'spec', 'template', 'spec', 'containers').find(
    (one) => at(one, 'name') === 'calico-node',
  );
  if (object.kind !== 'DaemonSet' || !node) return false;
  const name = 'CALICO_IPV4POOL_CIDR';
  Object.assign(node, {
    env: [...listAt(node, 'env').filter((one) => at(one, 'name') !== name), { name, value: pods }],
  });
  return true;
}

function at(value: Json | undefined, ...path: string[]): Json | undefined {
  return path.reduce((inner, key) => (inner as JsonObject | null | undefined)?.[key], value);
}
