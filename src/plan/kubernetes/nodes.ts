import type { Marks, NodeObject } from '../../model/kubernetes/facts.js';
import { downOn, isPublished, type JoinedNode, joinedNodes, objectOf } from '../../model/kubernetes/queries.js';
import type { NodeSettings } from '../../model/kubernetes/settings.js';
import { hasSpareNode, isEvictedBy, isEvicting, podsOn, uses, volumesOn } from '../../model/kubernetes/workloads.js';
import { inApi, onSite } from '../../steps/kubernetes/place.js';
import { CLUSTER } from '../../steps/place.js';
import type { Step } from '../../steps/step.js';
import { same } from '../../util/data.js';
import { type Change, changeOf } from '../goal.js';
import type { KubeContext } from './context.js';
import { endpointOf, nodeSettingsOf } from './wanted.js';

/**
 * A control plane's pods need their kubelet, so this comes before anything is asked of them, and needs no API. It is
 * for a kubelet that does not run, and for one whose settings may be why they do not.
 */
export function* reviveKubelets(context: KubeContext): Iterable<Change> {
  const endpoint = endpointOf(context);
  for (const node of joinedNodes(context.kube).filter(({ control }) => control)) {
    const { version, endpoint: known } = node.record.node;
    const settings = endpoint && { ...nodeSettingsOf(context, node, endpoint), version, endpoint: known };
    if (!settings) continue;
    const suspect =
      downOn(node).length > 0 &&
      (!node.intact || !same([settings.kubelet, settings.args], [node.record.node.kubelet, node.record.node.args]));
    if (!node.running || suspect)
      yield { stages: [[{ ...onSite(node), action: 'configure-node', settings, restart: true }]] };
  }
}

/** Takes each node to the file's settings and version, one at a time. Only a new version needs its pods moved away. */
export function* rollNodes(context: KubeContext): Iterable<Change> {
  const { kube } = context;
  const endpoint = endpointOf(context);
  if (!endpoint || !isPublished(kube, endpoint)) return;
  const nodes = joinedNodes(kube);
  const unfinished = nodes.filter(({ name, intact }) => objectOf(kube, name)?.drained || !intact);
  // A new setting meets a worker first, where it cannot take the API with it.
  const canaries = nodes.filter(({ control, record }) => !control && record.node.version === context.spec.version);
  for (const node of new Set([...unfinished, ...canaries, ...nodes])) {
    const settings = nodeSettingsOf(context, node, endpoint);
    const object = objectOf(kube, node.name);
    // A kubelet registers only when it starts.
    const restart = !object || !node.running || !node.intact || concernsKubelet(node, settings);
    const due = restart || !same(node.record.node, settings);
    const drain =
      node.record.node.version !== settings.version && object?.answers === true && hasSpareNode(kube, node.name);
    const stages: Step[][] = [
      drain ? [{ ...inApi(node), action: 'drain-node', reason: 'upgrade' }] : [],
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

/** Nodes go side by side, but for those that a new taint takes pods from. Those are drained first, within their budgets. */
export function* labelNodes({ kube }: KubeContext): Iterable<Change> {
  const due = joinedNodes(kube).flatMap((node) => {
    const marks = { labels: node.declared.labels, taints: node.declared.taints };
    const object = objectOf(kube, node.name);
    if (!object || bears(object, marks)) return [];
    const drain = {
      reason: 'taints',
      taints: marks.taints.filter((taint) => isEvicting(taint) && !object.marks.taints.includes(taint)),
    } as const;
    const label: Step = { ...inApi(node), action: 'label-node', marks };
    return [{ node, object, label, drain, evicted: podsOn(kube, node.name).filter((pod) => isEvictedBy(drain, pod)) }];
  });
  yield* changeOf(due.filter(({ evicted }) => evicted.length === 0).map(({ label }) => label));
  for (const { node, object, label, drain, evicted } of due.filter((own) => own.evicted.length > 0)) {
    const volumes = volumesOn(kube, node.name).filter((volume) => evicted.some((pod) => uses(pod, volume)));
    const steps: (Step | false)[] = [
      { ...inApi(node), ...drain, action: 'drain-node' },
      volumes.length > 0 && { ...inApi(node), action: 'strand-volumes', volumes },
      label,
      (object.drained || !object.cordoned) && { ...inApi(node), action: 'uncordon-node' },
    ];
    yield { stages: steps.map((step) => (step ? [step] : [])) };
  }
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
