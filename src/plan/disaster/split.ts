// Members that a restore or recovery went on without do not know it, and together they can take writes.
import { identityOf, isExpelled, newestRoster } from '../../model/cluster.js';
import type { Facts, MemberInstance } from '../../model/facts.js';
import { whyNoQuorum } from '../../model/queries.js';
import type { Spec } from '../../spec/types.js';
import { onNode } from '../../steps/place.js';
import type { Step } from '../../steps/step.js';
import type { Change } from '../goal.js';
import { stopAll } from '../members/start-stop.js';

/** Whether it may hold writes that the cluster lacks. That it is stopped now says nothing of what it did before. */
export function isSplitOff(facts: Facts, node: MemberInstance): boolean {
  const identity = identityOf(node);
  if (!identity || !isExpelled(facts.machines, node)) return false;
  const { silenced = [], restore } = newestRoster(facts.machines) ?? {};
  const awaitsRestoredData = restore !== undefined && node.record?.restoring?.token === restore;
  return !awaitsRestoredData && (node.healthy || !silenced.includes(identity.memberId));
}

/** Each is stopped before its snapshot is taken, so that no write can fall between the two. */
export function discardSplit(_: Spec, facts: Facts): Change[] {
  const nodes = facts.nodes.filter((node) => isSplitOff(facts, node));
  if (nodes.length === 0) return [];
  const stages: Step[][] = [
    ...stopAll(nodes).flatMap((change) => change.stages),
    nodes.map((node) => ({ ...onNode(node), action: 'snapshot', before: `discard-${node.name}`, stopped: true })),
    nodes.map((node) => ({ ...onNode(node), action: 'set-aside', discards: true })),
  ];
  return [{ stages, blockedBy: whyNoQuorum(facts) }];
}
