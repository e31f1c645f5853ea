import { compareVersions, minorOf } from '../../catalog/version.js';
import type { Facts } from '../../model/facts.js';
import type { KubeNode } from '../../model/kubernetes/facts.js';
import { HOME } from '../../model/kubernetes/paths.js';
import { isHalfUpgraded, isLeaver, wantedNodes } from '../../model/kubernetes/queries.js';
import { TOOLS } from '../../model/kubernetes/settings.js';
import { absentMembers } from '../../model/queries.js';
import type { Spec } from '../../spec/types.js';
import { listed } from '../../util/data.js';
import { refusal } from '../../util/errors.js';
import { type KubeContext, kubeContextOf } from './context.js';
import { checkEndpoint } from './endpoint.js';
import { checkFitness } from './fitness.js';
import { footprintOf } from './keys.js';
import { checkSwaps } from './leave.js';
import { checkManifests } from './manifests.js';
import { checkCiphers } from './secrets.js';

const CHECKS = [
  checkHosts,
  checkKeys,
  checkFixedSettings,
  checkSkew,
  checkPrograms,
  checkFitness,
  checkSwaps,
  checkEndpoint,
  checkCiphers,
  checkManifests,
];

export function checkKubernetes(spec: Spec, facts: Facts): void {
  const context = kubeContextOf(spec, facts);
  if (context) {
    for (const check of CHECKS) check(context);
    checkAccess(spec, context);
    return;
  }
  const left = facts.kubernetes?.nodes.filter(({ record }) => record) ?? [];
  if (left.length === 0) return;
  throw refusal(
    'kubernetes-deleted',
    `the file has no kubernetes section, but Kubernetes is on ${listed(left.map(({ name }) => name))}`,
    'Put the section back. To be rid of Kubernetes, run `quorate destroy`, which keeps the data, and then apply.',
  );
}

function checkHosts({ kube }: KubeContext): void {
  for (const { name, site, declared, obstacle, used, record } of kube.nodes) {
    if (!declared) continue;
    const twin = kube.nodes.find((other) => other.declared && other.declared !== declared && other.site.id === site.id);
    if (twin)
      throw refusal(
        'same-host',
        `${name} and ${twin.name} are one machine`,
        'Write its host the same way in both places.',
      );
    if (obstacle)
      throw refusal('unfit', `${site.host.name} cannot be the node ${name}: ${obstacle.problem}`, obstacle.hint);
    if (!used || record) continue;
    throw refusal(
      'foreign',
      `${site.host.name} already has a kubelet that is not this cluster's, in ${HOME}`,
      'Use another host, or clear it with `kubeadm reset phase cleanup-node`. A plain `kubeadm reset` empties /var/lib/etcd.',
    );
  }
}

function checkKeys({ kube, facts }: KubeContext): void {
  const joined = kube.nodes.filter(({ record }) => record?.joined);
  if (joined.length > 0 && !facts.cluster && facts.absent.length === 0) {
    throw refusal(
      'kubernetes-orphaned',
      `etcd's hosts are empty, and on a new etcd ${listed(joined.map(({ name }) => name))} would stop all their pods`,
      'Bring the data back with `quorate snapshot restore`, or start over with `quorate destroy`.',
    );
  }
  const strangers = joined.filter(({ authority }) => authority !== undefined && authority !== kube.keys?.id);
  if (strangers.length === 0 || (!kube.keys && absentMembers(facts).length + kube.absent.length > 0)) return;
  throw refusal(
    'ca-missing',
    `the Kubernetes CA of ${listed(strangers.map(({ name }) => name))} is not the one on etcd's hosts, if they have any`,
    'Restore with `--certs` and the export that has it, or run `quorate destroy` and let the nodes join anew.',
  );
}

/** Every pod and service has these built in, and nothing moves them. */
function checkFixedSettings({ spec, kube }: KubeContext): void {
  const cluster = footprintOf(kube);
  const plugin = kube.api?.published.network?.split(' ')[0];
  const network = kube.nodes.some(({ bridge, record }) => bridge && record?.joined) ? 'bridge' : plugin;
  const fixed = [
    ['network.pods', cluster?.pods, spec.network.pods],
    ['network.services', cluster?.services, spec.network.services],
    ['dns.domain', cluster?.domain, spec.dns.domain],
    ['network.type', spec.network.type === 'none' ? undefined : network, spec.network.type],
  ];
  for (const [key, running, wanted] of fixed) {
    if (running === undefined || running === wanted) continue;
    throw refusal(
      'fixed',
      `kubernetes.${key} cannot change from ${running} to ${wanted} once the cluster has objects`,
      'Set it back. Another value takes a new cluster.',
    );
  }
}

function checkSkew({ spec: { version }, kube }: KubeContext): void {
  const half = kube.nodes.find(
    (node) => isHalfUpgraded(node) && node.control?.serving && node.record?.upgrading !== version,
  );
  if (half) {
    const message = `the upgrade of ${half.name} to ${half.record?.upgrading} is unfinished`;
    throw refusal('unfinished', message, `Set kubernetes.version to ${half.record?.upgrading} and apply.`);
  }
  const versionsOf = ({ record }: KubeNode): string[] =>
    [record?.node, record?.control].flatMap((settings) => (record?.joined && settings?.version) || []);
  const leaver = kube.nodes.find((node) => isLeaver(node) && node.record?.joined && node.record.control);
  if (leaver && leaver.record?.control?.version !== version) {
    const message = `the control plane ${leaver.name} cannot leave in the middle of an upgrade`;
    throw refusal('version', message, 'Change the control planes and the version in separate edits.');
  }
  const running = [...kube.nodes.flatMap(versionsOf), footprintOf(kube)?.version ?? []].flat().sort(compareVersions);
  const [oldest = version, newest = version] = [running[0], running.at(-1)];
  if (minorOf(newest) > minorOf(version)) {
    const hint = 'To go back, run `quorate destroy`, restore the snapshot from before the upgrade, and apply.';
    throw refusal('version', `Kubernetes cannot go down from ${newest} to ${version}`, hint);
  }
  if (minorOf(version) > minorOf(oldest) + 1) {
    const hint = `Upgrade one minor version at a time: next to 1.${minorOf(oldest) + 1}.`;
    throw refusal('version', `Kubernetes cannot go from ${oldest} straight to ${version}`, hint);
  }
}

function checkPrograms({ spec, kube }: KubeContext): void {
  for (const { declared, versions, dir, site, control } of wantedNodes(kube)) {
    const tool = declared.source.type === 'path' && TOOLS.find((name) => versions[name] !== spec.version);
    if (tool) {
      const found = versions[tool] ? `${tool} ${versions[tool]}` : `no ${tool}`;
      const hint = `Put kubelet, kubeadm and kubectl ${spec.version} there, or set source.dir to where they are.`;
      throw refusal('version', `${site.host.name} has ${found} in ${dir}, and the file asks for ${spec.version}`, hint);
    }
    if (spec.etcdClient && declared.role === 'control-plane' && !control?.supplied?.clientAuth) {
      const message = `${spec.etcdClient.cert} on ${site.host.name} is not a client certificate with its key`;
      throw refusal('certificate', message, 'Put the pair that kubernetes.etcdClient names on each control plane.');
    }
  }
}

/** With auth on, etcd takes the name in the API server's certificate for a user. */
function checkAccess({ etcd: { auth } }: Spec, { spec, kube, facts }: KubeContext): void {
  if (!(auth?.enabled ?? facts.store?.enabled)) return;
  const names = kube.nodes.flatMap(({ control }) => (spec.etcdClient && control?.supplied?.commonName) ?? []);
  const isRoot = (name: string): boolean =>
    name === 'root' || (auth?.users.some((user) => user.name === name && user.roles.includes('root')) ?? false);
  const lacking = names.find((name) => !isRoot(name));
  if (auth && lacking === undefined) return;
  throw refusal(
    'locked-out',
    'with auth on, etcd would refuse the API servers',
    lacking === undefined
      ? 'Add `auth: { enabled: true }` under etcd.'
      : `Give the user ${lacking} the role root under etcd.auth.users.`,
  );
}
