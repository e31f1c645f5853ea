import type { Facts } from '../../model/facts.js';
import type { Addon } from '../../model/kubernetes/facts.js';
import { explainFirewalls } from '../../model/kubernetes/firewall.js';
import type { Spec } from '../../spec/types.js';
import { CLUSTER } from '../../steps/place.js';
import { type Change, changeOf, type Planner } from '../goal.js';
import { type KubeContext, kubeContextOf, plannerOf } from './context.js';
import { publishSettings, reviveControlPlanes, rollControlPlanes, rollProxies } from './control.js';
import { initCluster, joinNodes, prepareHosts } from './join.js';
import { evictNodes, retireNodes } from './leave.js';
import { labelNodes, reviveKubelets, rollNodes, routePods } from './nodes.js';
import { upgradeControlPlanes } from './upgrade.js';

/** These come between etcd's planners: after its joins, and before whatever could leave an API server behind. */
export const FOLLOW_ETCD: Planner[] = [reviveKubelets, rollControlPlanes].map((plan) => plannerOf(plan));

/** In order, after etcd's. */
export const KUBERNETES: Planner[] = [
  (context: KubeContext) => (context.kube.api ? [] : reviveControlPlanes(context)),
  publishSettings,
  evictNodes,
  prepareHosts,
  initCluster,
  upgradeControlPlanes,
  applying('network'),
  releaseNetwork,
  rollNodes,
  rollProxies,
  joinNodes,
  labelNodes,
  routePods,
  retireNodes,
  reviveControlPlanes,
  applying('manifests'),
].map(plannerOf);

function applying(addon: Addon): (context: KubeContext) => Change[] {
  return ({ kube: { api, addons } }) => {
    const digest = addons[addon];
    return changeOf(
      api && digest && api.published[addon] !== digest
        ? [{ host: CLUSTER, action: 'apply-manifests', addon, digest }]
        : [],
    );
  };
}

function releaseNetwork({ spec, kube }: KubeContext): Change[] {
  const due = spec.network.type === 'none' && kube.api?.published.network;
  return changeOf(due ? [{ host: CLUSTER, action: 'release-network' }] : []);
}

export function kubernetesWarnings(spec: Spec, facts: Facts): string[] {
  const context = kubeContextOf(spec, facts);
  return [
    ...(context ? explainFirewalls(context.spec, context.kube) : []).map(
      ({ problem, remedy }) => `${problem}. ${remedy}`,
    ),
    ...(facts.kubernetes?.absent ?? [])
      .filter(({ listing }) => listing)
      .map(
        ({ name, host }) =>
          `${name} has left the file and ${host} cannot be reached, so it is not reset. If the host still exists, wipe it: it has the node's credentials.`,
      ),
  ];
}
