import { newestRoster } from '../../model/cluster.js';
import type { Facts } from '../../model/facts.js';
import type { KubeFacts, KubeNode } from '../../model/kubernetes/facts.js';
import { goneNodes, isLeaver, joinedNodes, joiners, objectOf, wantedNodes } from '../../model/kubernetes/queries.js';
import type { NodeListing } from '../../model/kubernetes/record.js';
import type { Spec } from '../../spec/types.js';
import { type InApi, inApi, onSite } from '../../steps/kubernetes/place.js';
import type { Step } from '../../steps/step.js';
import { same } from '../../util/data.js';
import { type Change, changeOf } from '../goal.js';
import type { KubeContext } from './context.js';
import { storeKeys } from './keys.js';

/** Clears away nodes that are gone, and what is left of those that never joined. */
export function* evictNodes({ kube }: KubeContext): Iterable<Change> {
  for (const { name, listing } of goneNodes(kube))
    yield { stages: deletion(kube, { host: listing?.host ?? '', member: name }) };
  for (const node of kube.nodes.filter((own) => isLeaver(own) && !own.record?.joined)) yield removal(kube, node);
}

/**
 * One at a time, and only once the nodes that take their pods have joined. Those whose host or name another needs go
 * first, and control planes last.
 */
export function* retireNodes({ kube }: KubeContext): Iterable<Change> {
  const leavers = kube.nodes.filter((node) => isLeaver(node) && (kube.api || node.control));
  const inTheWay = leavers.filter(
    ({ declared, name }) => declared || wantedNodes(kube).some((other) => other.name === name),
  );
  const [successor] = [
    ...joiners(kube),
    ...kube.absent.filter(({ declared, name }) => declared && !objectOf(kube, name)),
  ];
  const blockedBy = successor && `${successor.name} has to join first`;
  for (const node of (inTheWay.length > 0 ? inTheWay : leavers).toSorted(
    (a, b) => Number(Boolean(a.control)) - Number(Boolean(b.control)),
  ))
    yield { ...removal(kube, node), blockedBy };
}

function removal(kube: KubeFacts, node: KubeNode): Change {
  return { stages: [...deletion(kube, inApi(node)), [{ ...onSite(node), action: 'reset-node' }]] };
}

function deletion(kube: KubeFacts, place: InApi): Step[][] {
  const object = objectOf(kube, place.member);
  // The name may be its successor's by now.
  if (!object || joinedNodes(kube).some(({ name }) => name === place.member)) return [];
  return [
    object.answers ? [{ ...place, action: 'drain-node', leaving: true }] : [],
    [{ ...place, action: 'delete-node' }],
  ];
}

/** For `destroy`. The objects stay in etcd, and the CA with them, unless the data goes too. */
export function* dismantleNodes(facts: Facts, deleteData: boolean): Iterable<Change> {
  const ours = facts.kubernetes?.nodes.filter(({ record }) => record) ?? [];
  yield* changeOf(ours.map((node) => ({ ...onSite(node), action: 'reset-node', destroying: true })));
  if (deleteData) yield* changeOf(storeKeys(facts, undefined));
}

/** The roster's list: a node is on it before anything is put on its host, and until that has been cleaned up. */
export function listNodes(spec: Spec, facts: Facts): NodeListing[] | undefined {
  const kube = facts.kubernetes;
  const listed = newestRoster(facts.machines)?.nodes;
  if (!kube) return listed;
  const own = (spec.kubernetes?.nodes ?? []).map(({ name, host }) => ({
    member: name,
    host: host.name,
    user: host.ssh.user,
    port: host.ssh.port,
    privileged: true,
  }));
  const owing = [
    ...kube.nodes.filter(({ record }) => record),
    ...(kube.api || !spec.kubernetes ? goneNodes(kube) : [...kube.nodes, ...kube.absent]),
  ];
  const all = [...own, ...(listed ?? []).filter((listing) => owing.some((node) => same(node.listing, listing)))];
  return all.length > 0 ? all : undefined;
}
