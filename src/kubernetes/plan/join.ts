import { same } from '../../data.js';
import { atLeast } from '../../etcd/version.js';
import { type Change, changeOf, type Step } from '../../plan/step.js';
import { runningVersion } from '../../plan/upgrade.js';
import { CLUSTER, votingNodes } from '../../plan/view.js';
import { leastEtcdFor } from '../versions.js';
import { certifyForEtcd } from './control.js';
import {
  absentControlPlanes,
  controlNodes,
  controlVersions,
  isPublished,
  joiners,
  onSite,
  type Scene,
} from './view.js';
import { clusterSettingsOf, controlSettingsOf, endpointOf, nodeSettingsOf, proxySettingsOf } from './wanted.js';

/** Sets up the hosts of all nodes to be, side by side. */
export function prepareHosts(scene: Scene): Change[] {
  const endpoint = endpointOf(scene);
  const steps = joiners(scene.kube).flatMap((node): Step[] => {
    const settings = endpoint && nodeSettingsOf(scene, node, endpoint);
    const ready = node.intact && same(node.record?.node, settings);
    return settings && !ready ? [{ ...onSite(node), action: 'configure-node', settings, restart: false }] : [];
  });
  return changeOf(steps);
}

/** The first control plane, of a new cluster or of one that has none at its endpoint: its state is in etcd either way. */
export function initCluster(scene: Scene): Change[] {
  const { kube } = scene;
  const endpoint = endpointOf(scene);
  const founder = joiners(scene.kube).find(({ declared }) => declared.role === 'control-plane');
  if (!founder || !endpoint || !kube.keys || controlNodes(kube).length > 0 || isPublished(kube, endpoint)) return [];
  const control = controlSettingsOf(scene, founder, endpoint);
  const init: Step = { ...onSite(founder), action: 'init-node', control, proxy: proxySettingsOf(scene, endpoint) };
  const [away] = absentControlPlanes(kube);
  const blockedBy = away
    ? `${away.name} cannot be reached, and may be a control plane already`
    : whyEtcdIsTooOld(scene);
  return changeOf([...certifyForEtcd(scene, founder), init], blockedBy);
}

/** etcd is not theirs to join, so control planes go side by side as workers do. */
export function joinNodes(scene: Scene): Change[] {
  const { spec, kube } = scene;
  const endpoint = endpointOf(scene);
  const nodes = joiners(scene.kube);
  if (!kube.api || !endpoint || nodes.length === 0) return [];
  const joins = nodes.flatMap((node): Step[] => {
    const control = node.declared.role === 'control-plane' ? controlSettingsOf(scene, node, endpoint) : undefined;
    return [
      ...(control ? certifyForEtcd(scene, node) : []),
      { ...onSite(node), action: 'join-node', endpoint, control },
    ];
  });
  const wait: Step = { host: CLUSTER, action: 'wait-nodes', names: nodes.map(({ name }) => name), until: 'registered' };
  const reasons = [
    controlVersions(kube).some((version) => version !== spec.version) &&
      `the control plane has yet to move to ${spec.version}`,
    !same(kube.api.published.cluster, clusterSettingsOf(scene, endpoint)) &&
      "the control plane has yet to take the file's settings",
  ];
  return [{ stages: [joins, [wait]], blockedBy: reasons.find(Boolean) || undefined }];
}

/** Validation cannot tell where etcd's source decides its version. */
export function whyEtcdIsTooOld({ spec, facts }: Scene): string | undefined {
  const least = leastEtcdFor(spec.version);
  const old = votingNodes(facts).find((node) => !atLeast(runningVersion(node) ?? least, least));
  return old && `Kubernetes ${spec.version} needs etcd ${least} or later, and ${old.name} runs ${runningVersion(old)}`;
}
