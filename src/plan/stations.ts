import { same, union } from '../data.js';
import { pairOf, SIDES, trustOf } from '../etcd/settings.js';
import type { Facts, Node } from '../observe/facts.js';
import type { SideName } from '../spec/types.js';
import {
  admissionOf,
  type Build,
  buildOf,
  canEnforce,
  letsIn,
  suppliedAdmission,
  withAdmission,
} from './peer-names.js';
import { bySide, currentStance, type Stance, type Stances, targetStance } from './tls.js';
import { type DeclaredNode, isDeclared, votingNodes } from './view.js';

/**
 * Members change their TLS one at a time, so every mixture of old and new must be able to talk. Any change therefore
 * passes through up to three stations, and the cluster moves to the furthest that fits what all members run now:
 *
 *   prepare   ready for the new without needing it: trusts both CAs, or can dial https while listening on http
 *   switch    shows the new certificate and URL, and still accepts the old
 *   target    accepts only the new
 *
 * A CA rotation is the same walk, which the operator can pause.
 */
export type Station = 'prepare' | 'switch' | 'target';

/** The furthest station that every member can move to while the others are where they are. */
export function nextStation(facts: Facts): Station {
  const voters = votingNodes(facts);
  const fits = (station: Station): boolean =>
    voters.filter(isDeclared).every((node) => fitsAmong(facts, node, stancesAt(facts, node, station), voters));
  return openStations(facts).find(fits) ?? 'prepare';
}

/** Furthest first. */
export function openStations({ pki }: Facts): Station[] {
  const pause = pki.supplied === undefined ? pki.stored?.pause : undefined;
  if (pause === undefined) return ['target', 'switch', 'prepare'];
  return pause === 'issue' ? ['switch', 'prepare'] : ['prepare'];
}

/** `from` replaces the node's own current stances, for a joiner that has none. */
export function stancesAt(facts: Facts, node: DeclaredNode, station: Station, from?: Stances): Stances {
  return bySide((side) => {
    const target = finalStance(facts, node, side);
    const current = station === 'target' ? undefined : (from?.[side] ?? currentStance(facts, node, side));
    if (!current) return target;
    const shown = votingNodes(facts).flatMap((other) => currentStance(facts, other, side)?.leaf ?? []);
    const widen = (stance: Stance): Stance => widened(stance, [current, target], shown, buildOf(node));
    return widen(station === 'switch' ? target : prepared(side, current, target));
  });
}

function finalStance(facts: Facts, node: DeclaredNode, side: SideName): Stance {
  const target = targetStance(facts, node, side);
  const supplied = side === 'peer' && node.declared.member.peer.tls.type === 'files';
  return supplied ? { ...target, tls: withAdmission(target.tls, suppliedAdmission(facts, node)) } : target;
}

function prepared(side: SideName, current: Stance, target: Stance): Stance {
  if (side === 'client' || current.tls.mode === target.tls.mode) return current;
  if (target.tls.mode === 'none') return { ...current, secure: false };
  if (current.tls.mode === 'none') return { ...target, secure: false };
  // Between auto and verified: accept anybody, and show a certificate that the verifying members accept.
  const verified = current.tls.mode === 'verified' ? current : target;
  return { ...verified, secure: current.secure, tls: { mode: 'auto', pair: pairOf(verified) } };
}

/** Accepts whatever either end of the change accepts, and whatever a member shows. */
function widened(stance: Stance, ends: Stance[], shown: NonNullable<Stance['leaf']>[], build: Build): Stance {
  const { tls } = stance;
  if (tls.mode !== 'verified') return stance;
  const known = union(...ends.map(trustOf));
  const strangers = shown.filter(({ anchors }) => !anchors.some((id) => known.includes(id)));
  const admission = admissionOf(tls);
  const guarded =
    canEnforce(build, admission) &&
    ends.every((end) => end.tls.mode !== 'verified' || same(admissionOf(end.tls), admission)) &&
    shown.every((leaf) => letsIn(admission, leaf));
  const trust = union(known, ...strangers.map(({ anchors }) => anchors));
  return { ...stance, tls: withAdmission({ ...tls, trust }, guarded ? admission : {}) };
}

/** Whether a node with these stances could talk to all the others as they are. */
export function fitsAmong(facts: Facts, node: DeclaredNode, stances: Stances, others: Node[]): boolean {
  return others.every((other) =>
    SIDES.every((side) => {
      const theirs = currentStance(facts, other, side);
      // One whose certificate has run out can talk to nobody, so there is nothing to stay compatible with.
      if (other.id === node.id || !theirs || hasExpired(facts, other, theirs)) return true;
      if (side === 'peer') return canTalk(stances.peer, theirs);
      // Members do not dial each other's client ports, but a client with one certificate dials them all.
      const alike =
        !isDeclared(other) || servesSameClients(targetStance(facts, node, side), targetStance(facts, other, side));
      return !alike || servesSameClients(stances.client, theirs);
    }),
  );
}

/** The members that a node can talk to now, and could not with these stances. */
export function cutOff(facts: Facts, node: Node, stances: Stances): Node[] {
  const now = currentStance(facts, node, 'peer');
  return votingNodes(facts).filter((other) => {
    const theirs = currentStance(facts, other, 'peer');
    if (other.id === node.id || !now || !theirs) return false;
    // A connection outlives a renewal that changes a name, but not a restart.
    const lingers = node.healthy && other.healthy && canTalk(anyName(now), anyName(theirs));
    return (lingers || canTalk(now, theirs)) && !canTalk(stances.peer, theirs);
  });
}

function anyName(stance: Stance): Stance {
  return { ...stance, tls: withAdmission(stance.tls, {}) };
}

/** Whether a node's peers need to be considered before it takes these stances. */
export function concernsPeers(facts: Facts, node: Node, { peer }: Stances): boolean {
  const now = currentStance(facts, node, 'peer');
  return (
    now !== undefined && !same([now.secure, now.tls, now.leaf?.anchors], [peer.secure, peer.tls, peer.leaf?.anchors])
  );
}

function hasExpired(facts: Facts, node: Node, stance: Stance): boolean {
  return (node.leaves[pairOf(stance)?.cert ?? '']?.notAfter ?? facts.now) < facts.now;
}

function canTalk(a: Stance, b: Stance): boolean {
  return (!a.secure || admits(a, b)) && (!b.secure || admits(b, a));
}

/** Whether `caller` can open a connection to the https port of `server`. */
function admits(server: Stance, caller: Stance): boolean {
  const named = letsIn(admissionOf(server.tls), caller.leaf) && letsIn(admissionOf(caller.tls), server.leaf);
  return caller.tls.mode !== 'none' && recognises(caller, server) && recognises(server, caller) && named;
}

function recognises({ tls }: Stance, other: Stance): boolean {
  return tls.mode !== 'verified' || (other.leaf?.anchors.some((id) => tls.trust.includes(id)) ?? false);
}

function servesSameClients(a: Stance, b: Stance): boolean {
  return a.tls.mode !== 'verified' || b.tls.mode !== 'verified' || (recognises(a, b) && recognises(b, a));
}
