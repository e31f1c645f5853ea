import { isIPv4 } from 'node:net';
import { leastEtcdFor, NEWEST_KNOWN, OLDEST_SUPPORTED } from '../../catalog/kubernetes-versions.js';
import { atLeast } from '../../catalog/version.js';
import { isLoopback, isWildcard } from '../../util/address.js';
import type { DiagnosticCollector } from '../diagnostic-collector.js';
import type { Draft } from '../member.js';
import type { Path } from '../tree.js';
import { overlap, prefixOf } from './range.js';
import { type NodeDraft, shareHost } from './resolve.js';
import type { KubernetesSpec } from './types.js';

const at = (...path: string[]): Path => ['kubernetes', ...path];

/** What Quorate sets itself, by the place where the file might try to, with the key to use instead. */
export const OWNED: Record<string, Record<string, string>> = {
  'args.apiServer': {
    'etcd-servers': 'etcd.members',
    'etcd-cafile': 'etcd.tls',
    'etcd-certfile': 'etcdClient',
    'etcd-keyfile': 'etcdClient',
    'etcd-prefix': 'a cluster of its own',
    'secure-port': 'port',
    'advertise-address': "the node's address",
    'service-cluster-ip-range': 'network.services',
  },
  'args.controllerManager': { 'cluster-cidr': 'network.pods', 'service-cluster-ip-range': 'network.services' },
  'args.kubelet': {
    'hostname-override': "the node's name",
    'node-ip': "the node's address",
    'node-labels': 'labels',
    'register-with-taints': 'taints',
    kubeconfig: 'endpoint',
    'bootstrap-kubeconfig': 'endpoint',
    'pod-manifest-path': 'the folder /etc/kubernetes/manifests',
    config: 'kubelet',
    'config-dir': 'kubelet',
  },
  kubelet: { clusterDomain: 'dns.domain', staticPodPath: 'the folder /etc/kubernetes/manifests' },
  kubeProxy: { clusterCIDR: 'network.pods' },
};

export function checkKubernetes(
  spec: KubernetesSpec,
  nodes: NodeDraft[],
  etcd: { version?: string; members: Draft[] },
  report: DiagnosticCollector,
): void {
  checkVersion(spec, etcd.version, report);
  checkNodes(spec, nodes, report);
  checkRanges(spec, nodes, etcd.members, report);
  for (const member of etcd.members) checkMember(spec, member, report);
  for (const member of etcd.members) checkRequestSize(member, report);
  for (const [place, owned] of Object.entries(OWNED)) {
    for (const base of [at(), ...nodes.map(({ path }) => path)])
      checkOwned([...base, ...place.split('.')], owned, report);
  }
  const { mode = 'iptables' } = spec.kubeProxy;
  if (!['iptables', 'ipvs', 'nftables'].includes(String(mode)))
    report.error(at('kubeProxy', 'mode'), 'kube-proxy has no such mode', 'Write iptables, nftables or ipvs.');
}

/** A ConfigMap or a Secret may hold a mebibyte. */
function checkRequestSize({ spec, optionOrigin }: Draft, report: DiagnosticCollector): void {
  if (!(Number(spec.options['max-request-bytes']) < 1024 ** 2)) return;
  const message = 'max-request-bytes must be at least 1MiB, or Kubernetes cannot store its larger objects';
  report.error(optionOrigin('max-request-bytes'), message, 'Raise it, or remove it for the default.');
}

function checkVersion({ version }: KubernetesSpec, etcd: string | undefined, report: DiagnosticCollector): void {
  const path = at('version');
  if (!version) {
    if (!report.isBroken(path))
      report.error(path, 'kubernetes.version is required', 'Add it, as in `version: 1.34.3`.');
  } else if (!atLeast(version, OLDEST_SUPPORTED) || atLeast(version, '2')) {
    report.error(path, `Kubernetes ${version} is not supported`, `Use ${OLDEST_SUPPORTED} or later.`);
  } else if (etcd && !atLeast(etcd, leastEtcdFor(version))) {
    const least = leastEtcdFor(version);
    report.error(
      path,
      `Kubernetes ${version} needs etcd ${least} or later, not ${etcd}`,
      `Set etcd.version to ${least} or later.`,
    );
  } else if (atLeast(version, `${NEWEST_KNOWN}.9999`)) {
    const message = `Kubernetes ${version} is newer than this version of Quorate knows`;
    report.warning(path, message, 'kubeadm will say if it needs a newer etcd.');
  }
}

function checkNodes({ endpoint }: KubernetesSpec, nodes: NodeDraft[], report: DiagnosticCollector): void {
  const controls = nodes.filter(({ spec }) => spec.role === 'control-plane');
  if (controls.length === 0 && report.trusts(at('controlPlane'))) {
    report.error(
      at('controlPlane'),
      'kubernetes.controlPlane needs at least one node',
      'List it, as in `ctl01: 10.0.0.1`.',
    );
  }
  if (controls.length > 1 && !endpoint && report.trusts(at('endpoint'))) {
    const hint =
      'Set it to a free address, as in `endpoint: { type: virtual, address: 10.0.0.100 }`, or to a load balancer, as in `endpoint: k8s.example:6443`.';
    report.error(at('controlPlane'), `${controls.length} control planes need an endpoint`, hint);
  }
  for (const [i, { spec, path }] of nodes.entries()) {
    const earlier = nodes.slice(0, i).map((other) => other.spec);
    const neighbour = earlier.find((other) => shareHost(other, spec));
    const rival = earlier.find(({ name, address }) => name === spec.name || (address && address === spec.address));
    if (neighbour?.role === spec.role) {
      report.error(
        path,
        `${spec.name} and ${neighbour.name} are on one host`,
        'A host is one node. Remove one of them.',
      );
    } else if (neighbour && neighbour.name !== spec.name) {
      const message = `${spec.name} is on the host of ${neighbour.name}, so both are the one node ${neighbour.name}`;
      report.warning(path, message, `Call it ${neighbour.name} here too.`);
    } else if (rival && !neighbour) {
      const shared = rival.name === spec.name ? `the name ${spec.name}` : `the address ${spec.address}`;
      report.error(path, `two hosts have ${shared}`, 'Give each node its own.');
    }
    if (spec.address && (isLoopback(spec.address) || isWildcard(spec.address))) {
      report.error(
        [...path, 'address'],
        `pods cannot reach a node at ${spec.address}`,
        "Set `address` to the host's own.",
      );
    }
  }
}

function checkRanges(
  { network, args, nodes: all, virtual }: KubernetesSpec,
  nodes: NodeDraft[],
  members: Draft[],
  report: DiagnosticCollector,
): void {
  if (!report.trusts(at('network'))) return;
  const { pods, services } = network;
  const fault = (key: string, message: string, hint: string): void => report.error(at('network', key), message, hint);
  if (overlap(pods, services))
    fault('services', `the ranges of pods (${pods}) and services (${services}) overlap`, 'Move one of them.');
  const addresses = [...nodes.map(({ spec }) => spec.address ?? ''), ...members.map(({ spec }) => spec.client.address)];
  if (virtual && (addresses.includes(virtual.address) || isLoopback(virtual.address) || isWildcard(virtual.address))) {
    const hint = 'Choose an address that no host has.';
    report.error(at('endpoint', 'address'), `${virtual.address} is a host's own, and cannot be passed around`, hint);
  }
  for (const [key, range] of Object.entries({ pods, services })) {
    const inside = [...addresses, virtual?.address ?? ''].find((address) => isIPv4(address) && overlap(range, address));
    if (inside)
      fault(key, `the range of ${key} (${range}) overlaps the host ${inside}`, `Set network.${key} to a free range.`);
  }
  const share = Number(args.controllerManager['node-cidr-mask-size'] ?? 24);
  const spare = share - (prefixOf(pods) ?? 0);
  if (2 ** spare < all.length || spare > 16)
    fault('pods', `${pods} cannot be shared out as a /${share} for each node`, 'Use a range from /8 to /20, say.');
  const length = prefixOf(services) ?? 0;
  if (length < 12 || length > 28) fault('services', `${services} is no range for services`, 'Use one from /12 to /28.');
}

function checkMember({ nodes, etcdClient }: KubernetesSpec, member: Draft, report: DiagnosticCollector): void {
  const { name, host, client, runtime } = member.spec;
  const runs: string | undefined = runtime?.type;
  if (runs === 'external' || (runs === 'static-pod' && nodes.some((node) => node.host.name === host.name))) {
    const message =
      runs === 'external'
        ? 'Kubernetes needs an etcd that Quorate runs'
        : `${name} cannot be a static pod on a node: kubeadm stops every pod when it resets one`;
    report.error(member.origin('runtime'), message, 'Use the runtime systemd.');
  }
  if (!member.trusts('tls') || !report.trusts(at('etcdClient'))) return;
  const { type } = client.tls;
  if (type === 'auto') {
    report.error(member.origin('tls'), 'the API server cannot verify an etcd with `tls: auto`', 'Use `tls: managed`.');
  } else if (type === 'none') {
    const message = "with `tls: none`, whoever reaches etcd's port can read and change all of Kubernetes";
    report.warning(member.origin('tls'), message, 'Use `tls: managed`.');
  } else if (type === 'files' && !etcdClient) {
    const hint = 'Set kubernetes.etcdClient to a certificate and key on the control planes, or use `tls: managed`.';
    report.error(member.origin('tls'), 'with `tls: files` the API servers need a certificate from your CA', hint);
  }
}

function checkOwned(path: Path, owned: Record<string, string>, report: DiagnosticCollector): void {
  for (const [name, instead] of Object.entries(owned)) {
    if (report.has([...path, name])) report.keyError([...path, name], `Quorate sets ${name} itself`, `Use ${instead}.`);
  }
}
