import type { Marks, NodeObject } from '../../model/kubernetes/facts.js';
import { isPublished, type JoinedNode, joinedNodes, objectOf } from '../../model/kubernetes/queries.js';
import type { NodeSettings } from '../../model/kubernetes/settings.js';
import { inApi, onSite } from '../../steps/kubernetes/place.js';
import { CLUSTER } from '../../steps/place.js';
import type { Step } from '../../steps/step.js';
import { same } from '../../util/data.js';
import { type Change, changeOf } from '../goal.js';
import type { KubeContext } from './context.js';
import { endpointOf, nodeSettingsOf } from './wanted.js';

/** A control plane's pods need their kubelet, so this comes before anything is asked of them. */
export function reviveKubelets(context: KubeContext): Change[] {
  const endpoint = endpointOf(context);
  const down = joinedNodes(context.kube).filter(({ running, control }) => control && !running);
  return changeOf(
    down.flatMap((node): Step[] => {
      const { version, endpoint: known } = node.record.node;
      const settings = endpoint && { ...nodeSettingsOf(context, node, endpoint), version, endpoint: known };
      return settings ? [{ ...onSite(node), action: 'configure-node', settings, restart: true }] : [];
    }),
  );
}

/** Takes each node to the file's settings and version, one at a time. Only a new version needs its pods moved away. */
export function* rollNodes(context: KubeContext): Iterable<Change> {
  const { kube } = context;
  const endpoint = endpointOf(context);
  if (!endpoint || !isPublished(kube, endpoint)) return;
  const nodes = joinedNodes(kube);
  const drained = nodes.filter(({ name }) => objectOf(kube, name)?.drained);
  for (const node of new Set([...drained, ...nodes])) {
    const settings = nodeSettingsOf(context, node, endpoint);
    const object = objectOf(kube, node.name);
    // A kubelet registers only when it starts.
    const restart = !object || !node.running || !node.intact || concernsKubelet(node, settings);
    const due = restart || !same(node.record.node, settings);
    const drain =
      node.record.node.version !== settings.version && object?.answers === true && kube.api?.nodes.length !== 1;
    const stages: Step[][] = [
      drain ? [{ ...inApi(node), action: 'drain-node', leaving: false }] : [],
      due ? [{ ...onSite(node), action: 'configure-node', settings, restart }] : [],
      object?.drained || (drain && !object.cordoned) ? [{ ...inApi(node), action: 'uncordon-node' }] : [],
    ];
    if (stages.flat().length > 0) yield { stages };
  }
}

function concernsKubelet({ record, versions }: JoinedNode, settings: NodeSettings): boolean {
  const { registry, source } = record.node;
  const replaced = settings.source.type === 'package' && versions.kubelet !== settings.version;
  return replaced || !same(record.node, { ...settings, registry, source });
}

export function labelNodes({ kube }: KubeContext): Change[] {
  return changeOf(
    joinedNodes(kube).flatMap((node): Step[] => {
      const marks = { labels: node.declared.labels, taints: node.declared.taints };
      const object = objectOf(kube, node.name);
      return object && !bears(object, marks) ? [{ ...inApi(node), action: 'label-node', marks }] : [];
    }),
  );
}

function bears({ own, marks }: NodeObject, wanted: Marks): boolean {
  const labelled = Object.entries(wanted.labels).every(([key, value]) => marks.labels[key] === value);
  return same(own, wanted) && labelled && wanted.taints.every((taint) => marks.taints.includes(taint));
}

/** Gives each node of a bridge network its share of the pods' range, and a route to every other's. */
export function routePods({ spec, kube }: KubeContext): Change[] {
  if (spec.network.type !== 'bridge' || !kube.api) return [];
  // A snapshot may have brought nodes from another network.
  const known = [...kube.nodes, ...kube.absent].map(({ name }) => name);
  const objects = kube.api.nodes.filter(({ name }) => known.includes(name));
  const due = joinedNodes(kube).flatMap((node) => {
    const own = objectOf(kube, node.name)?.podRange;
    const others = objects.filter(({ name, podRange, address }) => name !== node.name && podRange && address);
    const routes = others.map(({ podRange, address }) => `${podRange} via ${address}`).sort();
    const bridge = own && { pods: spec.network.pods, own, routes };
    return bridge && !same(node.bridge, bridge) ? [{ node, bridge }] : [];
  });
  const names = due.filter(({ node }) => !node.bridge).map(({ node }) => node.name);
  const stages: Step[][] = [
    due.map(({ node, bridge }) => ({ ...onSite(node), action: 'route-pods', bridge })),
    names.length > 0 ? [{ host: CLUSTER, action: 'wait-nodes', names, until: 'ready' }] : [],
  ];
  return due.length > 0 ? [{ stages }] : [];
}
