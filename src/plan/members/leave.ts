import type { Facts } from '../../model/facts.js';
import type { MembershipEntry } from '../../model/member.js';
import {
  absentMembers,
  declaredNodes,
  entriesOf,
  entryOf,
  followersFirst,
  isDeclared,
  nodeOf,
  resembles,
  votingNodes,
} from '../../model/queries.js';
import type { Spec } from '../../spec/types.js';
import { onEntry } from '../../steps/place.js';
import type { Change } from '../goal.js';
import { joiners, joinerTlsConfigs, obstaclesOf, reservationOf, whyNotJoin } from './join.js';
import { explainNoQuorum } from './stranded.js';

/** Removes entries that nothing will come of: wiped and dead members, and learners that nobody is waiting for. */
export function* evictDeadMembers(_: Spec, facts: Facts): Iterable<Change> {
  const away = absentMembers(facts).map(({ declared }) => declared);
  const parked = declaredNodes(facts).filter(
    (node) => !entryOf(facts, node) && node.declared.member.state === 'stopped',
  );
  const excused = [...away, ...parked.map(({ declared }) => declared.member)];
  const reserved = joiners(facts).map((node) => reservationOf(facts, node));
  // A member that is out of reach and has a new name and address could be any of the unexplained entries.
  const unknown = away.find((member) => !entriesOf(facts).some((entry) => resembles(entry, member)));
  for (const entry of entriesOf(facts)) {
    const node = nodeOf(facts, entry);
    const wanted = node
      ? !entry.learner && (isDeclared(node) || node.healthy)
      : excused.some((member) => resembles(entry, member));
    if (wanted || reserved.includes(entry)) continue;
    const doubt = !node && unknown && `${unknown.name} cannot be reached, and may be this member`;
    yield removal(facts, entry, explainNoQuorum(facts) ?? (doubt || undefined));
  }
}

function removal(facts: Facts, entry: MembershipEntry, blockedBy?: string): Change {
  return { stages: [[{ ...onEntry(facts, entry), action: 'remove-member' }]], blockedBy };
}

/** Removes healthy members that have left the file: after their successors have joined, unless they are in their way. */
export function* retireMembers(_: Spec, facts: Facts): Iterable<Change> {
  const differs = ({ name }: { name: string }): number => Number(facts.agreement?.differing.includes(name) ?? false);
  // Data that differs goes first, while a majority can still tell it from the good.
  const leavers = followersFirst(votingNodes(facts).filter((node) => !isDeclared(node) && node.healthy)).sort(
    (a, b) => differs(b) - differs(a),
  );
  const waiting = joiners(facts);
  const away = absentMembers(facts).filter(
    ({ declared }) => !entriesOf(facts).some((entry) => resembles(entry, declared) && !nodeOf(facts, entry)),
  );
  const [successor] = [...waiting.map(({ name }) => name), ...away.map(({ member }) => member)];
  for (const node of leavers) {
    const entry = entryOf(facts, node);
    const displacer = waiting.find((joiner) => obstaclesOf(facts, joiner).includes(node));
    const early =
      displacer &&
      (whyNotJoin(facts, displacer) ??
        (joinerTlsConfigs(facts, displacer) ? undefined : 'its successor could not join'));
    if (entry) yield removal(facts, entry, displacer ? early : successor && `${successor} has to join first`);
  }
}
