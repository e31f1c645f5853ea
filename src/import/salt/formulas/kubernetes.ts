import { isLoopback } from '../../../util/address.js';
import { readBoolean } from '../../../util/words.js';
import type { DataMap, Findings, Instance } from '../../model.js';
import type { Outside } from '../../outside.js';
import type { Field } from '../field.js';
import type { Minion } from '../minions.js';
import { textAt } from '../node.js';
import { impliedEtcd } from './kubernetes-etcd.js';
import { type Roles, readNodes, SECURE_PORT } from './kubernetes-nodes.js';
import { ADD_ON, agreed, argumentsOf, networkOf, registryOf } from './kubernetes-settings.js';
import { readPeers } from './peers.js';
import type { Wishes } from './sources.js';

const RETIRED: [string, string][] = [
  ['master:admin master:token master:auth pool:token', 'each component gets a certificate; see `quorate kubeconfig`'],
  ['master:ca pool:ca', 'kubeadm makes a CA for the new cluster'],
  ['master:etcd:token', 'only a first start reads it'],
  ['master:etcd:host master:etcd:registry master:etcd:version master:etcd:ssl', 'the `etcd` section describes etcd'],
  [
    'common:pkgs master:pkgs pool:pkgs',
    'Quorate installs what kubeadm needs; further packages go in `source.names.others`',
  ],
  ['common:services master:services pool:services', 'the one service is the kubelet'],
  [
    'master:container pool:container master:hyperkube pool:hyperkube common:hyperkube',
    "kubeadm runs upstream's images",
  ],
  [
    'master:kubelet:allow_privileged pool:kubelet:allow_privileged pool:allow_privileged',
    'Pod Security Admission decides that now',
  ],
  [
    'master:apiserver:port master:apiserver:insecure_port master:apiserver:insecure_address pool:apiserver:insecure pool:apiserver:insecure_port',
    'Kubernetes has no insecure port any more',
  ],
  ['master:apiserver:count master:apiserver:internal_address pool:kubelet:config', 'kubeadm works it out'],
  ['master:unschedulable', 'a control plane runs ordinary pods only if it is among the workers, or there are none'],
  ['pool:cluster_dns', 'DNS has the tenth address of `network.services`'],
  ['master:storage', 'volumes need a CSI driver now; apply one through `manifests`'],
  ['control pool:service master:namespace', 'workloads and namespaces go in `manifests`'],
  ['_support common:monitoring', 'it feeds other formulas; `quorate monitoring` covers etcd'],
];
const SUCCESSORS = new Map([
  ['dns', 'kubeadm installs CoreDNS'],
  ['coredns', 'kubeadm installs CoreDNS'],
  ['heapster_influxdb', 'Heapster is retired; apply metrics-server through `manifests`'],
]);
const DOMAINS =
  'master:addons:dns:domain common:addons:dns:domain pool:cluster_domain common:cluster_domain common:kubernetes_cluster_domain';

export interface Kubernetes {
  findings: Pick<Findings, 'kubernetes' | 'name'>;
  /** Set if `etcd` was not given. */
  etcd?: Instance;
}

export function hasKubernetes({ kubernetes }: Minion): boolean {
  return ['master', 'pool'].some(
    (role) => kubernetes.get(role).present && kubernetes.get(`${role}:enabled`).truth() !== false,
  );
}

/** salt-formula-kubernetes: `kubernetes:master`, `pool` and `common`, over all the minions that have a role. */
export function readKubernetes(minions: Minion[], etcd: Instance[], wishes: Wishes, outside: Outside): Kubernetes {
  const all = minions.map((minion) => rolesOf(minion, etcd));
  const roots = minions.map(({ kubernetes }) => kubernetes);
  const anchor = (all.find(({ master }) => master)?.master ?? all[0]?.pool) as Field;
  const port = agreed(roots, 'master:apiserver:secure_port')?.text() ?? SECURE_PORT;
  const version = agreed(roots, 'master:version pool:version');
  const stated = outside.find('kubernetes.version') ?? version?.text();
  const image = roots
    .map((root) => /:(v[\d.]+)[^/]*$/.exec(root.get('common:hyperkube:image').peek() ?? '')?.[1])
    .find(Boolean);
  const domain = agreed(roots, DOMAINS)?.text();
  const frequency = agreed(roots, 'pool:kubelet:frequency')?.text();
  const usesFiles = etcd.some(({ defaults }) => defaults?.has('cert-file'));
  const section: DataMap = {
    version: stated ?? (version?.node?.kind === 'unknown' ? outside.value('kubernetes.version', version.at) : image),
    registry: registryOf(roots),
    port: port === '6443' ? undefined : Number(port) || port,
    ...readNodes(all, port, outside.find('kubernetes.endpoint')),
    network: networkOf(roots),
    dns: { domain: domain === 'cluster.local' ? undefined : domain },
    args: argumentsOf(roots),
    kubelet: { fileCheckFrequency: frequency },
    etcdClient: usesFiles ? { cert: '/var/lib/etcd/etcd-client.crt', key: '/var/lib/etcd/etcd-client.key' } : undefined,
  };
  const hint = 'Move the workloads over, or remove the `kubernetes` section to take over etcd alone.';
  anchor.warn('describes a new cluster: Quorate does not take over a Kubernetes that it did not create', hint);
  const name = agreed(roots, 'common:cluster_name')?.peek();
  const implied = etcd.length > 0 ? undefined : impliedEtcd(all, wishes);
  for (const root of roots) dropRetired(root);
  return { findings: { kubernetes: { section, place: (version ?? anchor).at }, name }, etcd: implied };
}

function rolesOf(minion: Minion, etcd: Instance[]): Roles {
  const [master, pool] = ['master', 'pool'].map((role) => {
    const field = minion.kubernetes.get(role);
    if (field.present && field.get('enabled').truth() !== false) return field;
    field.drop('it is not enabled');
    return undefined;
  });
  const lists = [master?.get('etcd:members'), pool?.get('master:etcd:members')];

  const [peers = []] = lists.flatMap((members) => (members?.present ? [readPeers(members, 'optional')] : []));
  if (etcd.length > 0)
    checkSameEtcd(
      lists[0],
      peers.map(({ host }) => host),
      etcd,
    );
  return { minion, master, pool, peers };
}

function checkSameEtcd(members: Field | undefined, hosts: string[], etcd: Instance[]): void {
  const listed = etcd.flatMap(({ flags }) => flags.get('initial-cluster')?.value ?? []).join();
  if (listed && hosts.some((host) => !listed.includes(host) && !isLoopback(host))) {
    members?.warn('differs from the pillar of etcd, whose members the new cluster uses');
  }
}

function dropRetired(root: Field): void {
  root.dropAll(RETIRED);
  for (const role of ['master', 'common']) {
    const addons = root.get(`${role}:addons`);
    for (const [name, addon] of addons.node?.kind === 'map' ? addons.entries() : []) {
      if (readBoolean(textAt(addon.node, 'enabled') ?? '') === false) addon.ignore();
      else addon.drop(SUCCESSORS.get(name) ?? ADD_ON);
    }
  }
}
