// Members that a restore or recovery went on without do not know it, and together they can take writes.
import { identityOf, isExpelled, newestRoster } from '../observe/cluster.js';
import type { Facts, Node } from '../observe/facts.js';
import type { Spec } from '../spec/types.js';
import { stopAll } from './control.js';
import type { Change, Step } from './step.js';
import { onNode, whyNoQuorum } from './view.js';

/** Whether it may hold writes that the cluster lacks. That it is stopped now says nothing of what it did before. */
export function isSplitOff(facts: Facts, node: Node): boolean {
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
