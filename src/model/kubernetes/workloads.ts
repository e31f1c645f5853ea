import type { KubeFacts, Marks } from './facts.js';
import { goneNodes, isLeaver, objectOf } from './queries.js';

export interface Workloads {
  /** Those that have not finished. */
  pods: Pod[];
  volumes: Volume[];
  budgets: Budget[];
}

export interface Pod {
  namespace: string;
  name: string;
  node: string;
  /** Its controller. A static pod's is of the kind Node. */
  owner?: { kind: string; id: string };
  phase: string;
  ready: boolean;
  /** When it was made, and when its time to end is up, in milliseconds. */
  created: number;
  ends?: number;
  labels: Record<string, string>;
  nodeSelector: Record<string, string>;
  tolerations: Toleration[];
  emptyDirs: string[];
  claims: string[];
  containers: string[];
  restarts: number;
  /** What the kubelet says of a pod that it has turned away or evicted. */
  complaint: string;
}

export interface Toleration {
  key?: string;
  operator?: string;
  value?: string;
  effect?: string;
  tolerationSeconds?: number;
}

export interface Requirement {
  key: string;
  operator: string;
  values?: string[];
}

/** A persistent volume that is bound to a claim, and that not every node can reach. */
export interface Volume {
  name: string;
  /** As `namespace/name`. */
  claim: string;
  path?: string;
  /** A node has to meet all of one list. With none, the data is on the node where its pod runs. */
  terms: Requirement[][];
}

export interface Budget {
  namespace: string;
  name: string;
  selector: Requirement[];
  /** How many more of its pods may be evicted now. */
  allowed: number;
}

export const nameOf = ({ namespace, name }: Pod | Budget): string => `${namespace}/${name}`;

export const isFinished = ({ phase }: Pod): boolean => phase === 'Succeeded' || phase === 'Failed';

/** A DaemonSet's pods and static ones belong to their node, and a drain leaves them. */
const isMovable = ({ owner }: Pod): boolean => owner?.kind !== 'DaemonSet' && owner?.kind !== 'Node';

export const isEvicting = (taint: string): boolean => taint.endsWith(':NoExecute');

export function podsOn({ api }: KubeFacts, node: string): Pod[] {
  return api?.workloads?.pods.filter((pod) => pod.node === node) ?? [];
}

export function parseTaint(taint: string): { key?: string; value?: string; effect?: string } {
  const [, key, value, effect] = /^([^=:]+)(?:=(.*))?:(\w+)$/.exec(taint) ?? [];
  return { key, value, effect };
}

/** For good: a toleration that runs out only puts the eviction off. */
export function tolerates({ tolerations }: Pod, taint: string): boolean {
  const { key, value = '', effect } = parseTaint(taint);
  return tolerations.some(
    (own) =>
      (!own.effect || own.effect === effect) &&
      (!own.key || own.key === key) &&
      (own.operator === 'Exists' || (own.value ?? '') === value) &&
      (own.tolerationSeconds === undefined || !isEvicting(taint)),
  );
}

export function meets(labels: Record<string, string>, requirements: Requirement[]): boolean {
  return requirements.every(({ key, operator, values = [] }) => {
    const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
    const among = value !== undefined && values.includes(value);
    if (operator === 'Exists' || operator === 'DoesNotExist') return (value !== undefined) === (operator === 'Exists');
    return operator === 'NotIn' ? !among : among;
  });
}

export function budgetsOf(pod: Pod, budgets: Budget[]): Budget[] {
  return budgets.filter(({ namespace, selector }) => namespace === pod.namespace && meets(pod.labels, selector));
}

/** The marks that the nodes which stay, other than this one, will have once the file is applied. */
function othersOf(kube: KubeFacts, node: string): (Marks & { open: boolean })[] {
  const going = [node, ...[...kube.nodes.filter(isLeaver), ...goneNodes(kube)].map(({ name }) => name)];
  return (kube.api?.nodes ?? [])
    .filter(({ name }) => !going.includes(name))
    .map(({ name, marks, own, answers, cordoned, drained }) => {
      const declared = kube.nodes.find((candidate) => candidate.declared?.name === name)?.declared ?? own;
      // Kubernetes' own taints come and go with a node's health.
      const foreign = marks.taints.filter(
        (taint) => !own.taints.includes(taint) && !taint.startsWith('node.kubernetes.io/'),
      );
      const labels = { ...marks.labels, ...declared.labels };
      return { labels, taints: [...foreign, ...declared.taints], open: answers && (drained || !cordoned) };
    });
}

/** Those of a node's pods that no other node's labels and taints admit. Room and affinities are not weighed. */
export function homelessAmong(kube: KubeFacts, node: string, pods: Pod[]): Pod[] {
  const others = othersOf(kube, node).filter(({ open }) => open);
  const admits = ({ labels, taints }: Marks, pod: Pod): boolean =>
    Object.entries(pod.nodeSelector).every(([key, value]) => labels[key] === value) &&
    taints.every((taint) => taint.endsWith(':PreferNoSchedule') || tolerates(pod, taint));
  return pods.filter((pod) => pod.owner && isMovable(pod) && !others.some((other) => admits(other, pod)));
}

/** Whether another node takes the pods that have no tolerations. */
export function hasSpareNode(kube: KubeFacts, node: string): boolean {
  return othersOf(kube, node).some(
    ({ open, taints }) => open && taints.every((taint) => taint.endsWith(':PreferNoSchedule')),
  );
}

export const uses = (pod: Pod, { claim }: Volume): boolean =>
  pod.claims.some((own) => `${pod.namespace}/${own}` === claim);

/** The volumes that only this node can reach. */
export function volumesOn(kube: KubeFacts, node: string): Volume[] {
  const [own, others] = [objectOf(kube, node)?.marks.labels, othersOf(kube, node)];
  const reaches = (labels: Marks['labels'], { terms }: Volume): boolean => terms.some((term) => meets(labels, term));
  return (kube.api?.workloads?.volumes ?? []).filter((volume) =>
    volume.terms.length === 0
      ? podsOn(kube, node).some((pod) => uses(pod, volume))
      : own && reaches(own, volume) && !others.some(({ labels }) => reaches(labels, volume)),
  );
}

/** Why a node is drained. With `taints`, only the pods that do not tolerate them go. */
export type Drain = { reason: 'leaving' | 'upgrade' } | { reason: 'taints'; taints: string[] };

/** Nothing would start a pod without a controller again, so an upgrade leaves it. */
export function isEvictedBy(drain: Drain, pod: Pod): boolean {
  if (isFinished(pod) || !isMovable(pod)) return false;
  if (drain.reason === 'taints') return drain.taints.some((taint) => !tolerates(pod, taint));
  return drain.reason === 'leaving' || pod.owner !== undefined;
}
