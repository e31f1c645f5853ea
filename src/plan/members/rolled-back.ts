// A CA changes only while every member takes part. One that has missed such a change is therefore on a host that was put
// back to an earlier state. New certificates would not do: it has forgotten entries and votes that the others count on,
// and etcd panics when the leader finds that out. So it leaves, and joins again as a new member.

import type { Leaf } from '../../model/certificate.js';
import type { Facts, MemberInstance } from '../../model/facts.js';
import { entryOf, isDeclared, isParked, votingNodes } from '../../model/queries.js';
import { issuedPair, pairOf, SIDES, trustOf } from '../../model/settings.js';
import type { SideName, Spec } from '../../spec/types.js';
import { onEntry } from '../../steps/place.js';
import { type Change, changeOf } from '../goal.js';
import { signers } from '../tls/authority.js';

export function isRolledBack(facts: Facts, node: MemberInstance): boolean {
  const witnesses = votingNodes(facts).filter((other) => other.healthy && other.id !== node.id);
  return SIDES.some((side) => witnesses.some((witness) => hasMovedOn(facts, witness, node, side)));
}

/** Whether the witness shows a later certificate from a newer CA, and one of the two does not trust the other. */
function hasMovedOn(facts: Facts, witness: MemberInstance, node: MemberInstance, side: SideName): boolean {
  const [newer, older] = [issuedLeafOf(witness, side), issuedLeafOf(node, side)];
  // The others do not wait for a member whose certificate has run out.
  if (!newer || !older || older.notAfter < facts.now || older.notBefore > newer.notBefore) return false;
  const ageOfCa = ({ anchors }: Leaf): number => {
    const place = signers(facts).findIndex((id) => anchors.includes(id));
    return place < 0 ? Number.POSITIVE_INFINITY : place;
  };
  return ageOfCa(newer) < ageOfCa(older) && !(trusts(witness, side, older) && trusts(node, side, newer));
}

/** Unset for one that the member itself does not trust, which was put there by hand. */
function issuedLeafOf(node: MemberInstance, side: SideName): Leaf | undefined {
  const { cert } = issuedPair(node.folder, side);
  const leaf = node.settings && pairOf(node.settings[side])?.cert === cert ? node.leaves[cert] : undefined;
  return leaf && trusts(node, side, leaf) ? leaf : undefined;
}

function trusts({ settings }: MemberInstance, side: SideName, { anchors }: Leaf): boolean {
  return settings !== undefined && trustOf(settings[side]).some((id) => anchors.includes(id));
}

function dueIn(facts: Facts): MemberInstance[] {
  return votingNodes(facts).filter((node) => isDeclared(node) && !isParked(node) && isRolledBack(facts, node));
}

/** Setting its data aside and joining are then as for any member that was removed. */
export function evictRolledBack(_: Spec, facts: Facts): Change[] {
  return dueIn(facts).flatMap((node) => {
    const entry = entryOf(facts, node);
    return changeOf(entry ? [{ ...onEntry(facts, entry), action: 'remove-member' }] : []);
  });
}

export function rolledBackWarnings(facts: Facts): string[] {
  return dueIn(facts).map(
    ({ name, host }) =>
      `${name} has missed a change of the CA, so ${host} was put back to an earlier state. Its data is set aside, and it joins again with a copy of the others'.`,
  );
}
