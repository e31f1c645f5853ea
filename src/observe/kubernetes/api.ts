import { CONFIG_MAP, DRAINED, OWN_MARKS } from '../../kubeadm/tools.js';
import type { Api, Marks, NodeObject } from '../../model/kubernetes/facts.js';
import type { Published } from '../../model/kubernetes/settings.js';
import { type Script, sh } from '../../util/shell.js';
import { END, listIn, objectIn, parseRows, printRows } from './rows.js';

const NODE_FIELDS = [
  '.metadata.name',
  '.status.nodeInfo.kubeletVersion',
  '.status.addresses[?(@.type=="InternalIP")].address',
  '.spec',
  '.metadata.labels',
  '.metadata.annotations',
  '.status.conditions[?(@.type=="Ready")]',
  '.status.allocatable.pods',
];

/** These need the `kubectl` function. */
export const PRINT_NODES: Script = printRows(['nodes'], NODE_FIELDS);

export const PRINT_SYSTEM: Script = sh`kubectl --request-timeout=20s -n kube-system get configmap/${CONFIG_MAP} deployment/coredns --ignore-not-found -o json && echo ${END}`;

interface Taint {
  key: string;
  value?: string;
  effect: string;
}

export function parseNodes(output: string): NodeObject[] | undefined {
  return parseRows(output)?.map(([name = '', version = '', addresses = '', ...maps]) => {
    const spec = objectIn<{ podCIDR: string; unschedulable: boolean; taints: Taint[] }>(maps[0]);
    const annotations = objectIn<Record<string, string>>(maps[2]);
    const ready = objectIn<{ status: string; message: string }>(maps[3]);
    const taints = (spec.taints ?? []).map(({ key, value, effect }) => `${key}${value ? `=${value}` : ''}:${effect}`);
    return {
      name,
      version: version.replace(/^v|[-+].*/g, ''),
      address: addresses.split(' ')[0] ?? '',
      podRange: spec.podCIDR,
      room: Number(maps[4]) || undefined,
      answers: ready.status === 'True' || ready.status === 'False',
      ready: ready.status === 'True',
      complaint: ready.status === 'True' ? undefined : ready.message,
      cordoned: spec.unschedulable === true,
      drained: DRAINED in annotations,
      marks: { labels: objectIn(maps[1]) as Marks['labels'], taints },
      own: { labels: {}, taints: [], ...objectIn<Marks>(annotations[OWN_MARKS]) },
    };
  });
}

export function parseApi(nodeOutput: string, systemOutput: string): Api | undefined {
  const nodes = parseNodes(nodeOutput);
  if (!nodes || !systemOutput.endsWith(`${END}\n`)) return undefined;
  type Item = { kind: string; data?: Record<string, string>; status?: { availableReplicas?: number } };
  const { items = [] } = objectIn<{ items: Item[] }>(systemOutput.slice(0, -END.length - 1));
  const { cluster, proxy, network, objects, secrets } = items.find(({ kind }) => kind === 'ConfigMap')?.data ?? {};
  const published = {
    cluster: cluster && objectIn(cluster),
    proxy: proxy && objectIn(proxy),
    network: network || undefined,
    objects: listIn(objects),
    secrets: secrets || undefined,
  };
  const dnsPods = items.find(({ kind }) => kind === 'Deployment')?.status?.availableReplicas ?? 0;
  return { nodes, published: published as Published, dnsPods };
}
