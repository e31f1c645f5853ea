import type { Facts, MemberInstance } from '../../model/facts.js';
import { followersFirst, hasQuorum, nodeOf, votersOf } from '../../model/queries.js';
import { type Settings, trustOf } from '../../model/settings.js';
import type { Change } from '../goal.js';
import { lastWorking, rollback, startStep, waitFor } from '../members/launch.js';
import { narrowestAdmission, refusersOf, shownBy, suppliedToPeers, withAdmission } from './peer-names.js';

/**
 * Restarts the members that would refuse a supplied certificate for its names, before anything needs them to accept it:
 * a joiner's, or a renewed one. Nothing else in their settings changes.
 */
export function* admitPeers(facts: Facts): Iterable<Change> {
  const refusers = suppliedToPeers(facts).flatMap(({ node, leaf }) =>
    // Where the CA changes too, the phases see to both.
    refusersOf(facts, node, leaf).filter(
      ({ settings }) => settings && trustOf(settings.peer).some((id) => leaf.anchors.includes(id)),
    ),
  );
  const isRefused = (node: MemberInstance): boolean => refusersOf(facts, node, shownBy(node)).length > 0;
  const voters = votersOf(facts).map((entry) => nodeOf(facts, entry));
  // A member that is down for another reason is repaired or removed first.
  if (!hasQuorum(facts) || !voters.every((node) => node && (node.healthy || isRefused(node)))) return;
  const attempts = followersFirst([...new Set(refusers)]).flatMap((node) => {
    const good = node.healthy && lastWorking(node);
    if (!good) return [];
    const tls = withAdmission(good.peer.tls, narrowestAdmission(facts, good));
    return [{ node, settings: { ...good, peer: { ...good.peer, tls } } }];
  });
  // One that is refused itself lives on connections from before its renewal, and could not come back alone.
  const welcome = attempts.filter(({ node }) => !isRefused(node));
  for (const attempt of welcome) yield relaunch(facts, [attempt]);
  if (welcome.length === 0 && attempts.length > 0) yield relaunch(facts, attempts);
}

function relaunch(facts: Facts, attempts: { node: MemberInstance; settings: Settings }[]): Change {
  return {
    stages: [
      attempts.map(({ node, settings }) => startStep(node, settings)),
      [waitFor(attempts.map(({ node }) => node))],
    ],
    // The former settings are no way back for members that refuse each other under them.
    undo: attempts.length === 1 ? rollback(facts, attempts) : undefined,
  };
}
