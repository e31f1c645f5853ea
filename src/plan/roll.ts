import { listed, same } from '../data.js';
import type { Settings } from '../etcd/settings.js';
import { seriesOf } from '../etcd/version.js';
import type { Facts, Node } from '../observe/facts.js';
import type { Spec } from '../spec/types.js';
import { whyNotTakeOver } from './adopt.js';
import { certify } from './certificates.js';
import { inTheWay, joinerStances, joiners } from './join.js';
import { announce, prerequisites, rollback, runsWith, settingsOf, startStep } from './launch.js';
import { whyUnreachable } from './links.js';
import { concernsPeers, cutOff, nextStation, stancesAt } from './stations.js';
import { type Change, changeOf, type Step } from './step.js';
import { bySide, currentStances, type Stances } from './tls.js';
import { runningVersion, whyNotThisVersion, whyNotUpgrade } from './upgrade.js';
import {
  type DeclaredNode,
  declaredNodes,
  entriesOf,
  followersFirst,
  isDeclared,
  isSwitchedOn,
  onNode,
  votersOf,
  votingNodes,
  waitFor,
  whyNotAllPresent,
} from './view.js';

/** Takes each healthy member to the file's settings, version and TLS: one at a time, each behind a health gate. */
export function rollMembers(_: Spec, facts: Facts): Iterable<Change> {
  return roll(facts, votingNodes(facts));
}

/** The same for members that Quorate does not run yet. It comes before the membership changes. */
export function takeOverMembers(_: Spec, facts: Facts): Iterable<Change> {
  const foreign = votingNodes(facts).filter((node) => node.foreign);
  return foreign.length > 0 ? roll(facts, foreign) : [];
}

function* roll(facts: Facts, nodes: Node[]): Iterable<Change> {
  const station = nextStation(facts);
  // The edit may be the cure for a member that fails its peers, and the others cannot be spared until then.
  const faultyFirst = followersFirst(nodes.filter(isDeclared)).sort((a, b) => Number(!a.fault) - Number(!b.fault));
  for (const node of faultyFirst) {
    if (!node.healthy) continue;
    const stances = stancesAt(facts, node, station);
    const settings = settingsOf(node, stances);
    const certificates = certify(facts, node, stances, { account: settings });
    if (runsWith(node, settings)) {
      const live = [...certificates, ...announce(facts, node, settings)];
      yield* changeOf(live, live.length > 0 ? whyNotThisTls(facts, node, stances) : undefined);
      continue;
    }
    yield {
      ...relaunch(facts, node, settings, certificates),
      blockedBy:
        whyNotTakeOver(node) ??
        whyNotNow(facts, node, settings) ??
        whyNotThisTls(facts, node, stances) ??
        whyUnreachable(facts, node, settings),
    };
  }
}

/** A joiner that can have no certificate like the members' gets in once they all accept its own, the leavers too. */
export function* prepareLeavers(_: Spec, facts: Facts): Iterable<Change> {
  const joiner = misfitOf(facts);
  for (const node of followersFirst(votingNodes(facts).filter((voter) => !isDeclared(voter)))) {
    const current = node.settings;
    if (!joiner || !current) continue;
    const stances = stancesAt(facts, joiner, 'prepare', currentStances(facts, node));
    const settings = {
      ...current,
      ...bySide((side) => {
        const { secure, tls } = current[side].tls.mode === 'verified' ? stances[side] : current[side];
        return { ...current[side], secure, tls };
      }),
    };
    if (!runsWith(node, settings)) yield { ...relaunch(facts, node, settings, []), blockedBy: whyNotAllPresent(facts) };
  }
}

function misfitOf(facts: Facts): DeclaredNode | undefined {
  return joiners(facts).find((joiner) => !joinerStances(facts, joiner));
}

function relaunch(facts: Facts, node: Node, settings: Settings, certificates: Step[]): Change {
  const steps = [...prerequisites(node, settings), ...certificates, ...announce(facts, node, settings)];
  return {
    stages: [[...steps, startStep(node, settings)], [waitFor([node])]],
    undo: rollback(facts, [{ node, settings }]),
  };
}

function whyNotNow(facts: Facts, node: DeclaredNode, settings: Settings): string | undefined {
  const [joiner] = joiners(facts);
  if (joiner && !node.foreign && votersOf(facts).length === 2)
    return `it would pause the cluster until ${joiner.name} has joined`;
  const [other] = inTheWay(facts, node, settings);
  if (other) return `${other.name} still has those ports or that service name`;
  const running = runningVersion(node) ?? settings.version;
  if (running === settings.version) return undefined;
  const crossing = seriesOf(running) !== seriesOf(settings.version);
  return (
    whyNotUpgrade(facts) ??
    (crossing ? whyNotSettled(facts) : undefined) ??
    whyNotThisVersion(facts, settings.version, 'restart')
  );
}

function whyNotThisTls(facts: Facts, node: DeclaredNode, stances: Stances): string | undefined {
  const trustChanges =
    !same(node.settings?.client.tls, stances.client.tls) && node.settings?.client.tls.mode === 'verified';
  if (!concernsPeers(facts, node, stances) && !(trustChanges && facts.pki.stored?.retiring)) return undefined;
  const lost = cutOff(facts, node, stances).map(({ name }) => name);
  return (
    whyNotAllPresent(facts) ??
    (misfitOf(facts) && nextStation(facts) === 'prepare' ? undefined : whyNotSettled(facts)) ??
    (lost.length > 0 ? `it could no longer talk to ${listed(lost)}` : undefined)
  );
}

/** A member that is leaving, or half way in, would be left behind by a change that all have to make. */
function whyNotSettled(facts: Facts): string | undefined {
  const leaver = votingNodes(facts).find((node) => !isDeclared(node));
  if (leaver) return `${leaver.name} has to leave first`;
  return entriesOf(facts).some(({ learner }) => learner) ? 'a learner has to finish joining first' : undefined;
}

/** Stops the members that the file has under maintenance. It comes last, so that they take part in everything else. */
export function* parkMembers(_: Spec, facts: Facts): Iterable<Change> {
  const due = declaredNodes(facts).filter(
    (node) => node.declared.member.state === 'stopped' && !node.foreign && isSwitchedOn(node),
  );
  for (const node of followersFirst(due)) yield { stages: [[{ ...onNode(node), action: 'stop' } satisfies Step]] };
}
