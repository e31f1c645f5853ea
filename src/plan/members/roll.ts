import { seriesOf } from '../../catalog/version.js';
import type { Facts, MemberInstance } from '../../model/facts.js';
import {
  type DeclaredNode,
  declaredNodes,
  entriesOf,
  followersFirst,
  isDeclared,
  isSwitchedOn,
  runningVersion,
  votersOf,
  votingNodes,
  whyNotAllPresent,
} from '../../model/queries.js';
import type { Settings } from '../../model/settings.js';
import type { Spec } from '../../spec/types.js';
import { onNode } from '../../steps/place.js';
import type { Step } from '../../steps/step.js';
import { listed, same } from '../../util/data.js';
import { whyUnreachable } from '../checks/links.js';
import { type Change, changeOf } from '../goal.js';
import { certify } from '../tls/certificates.js';
import { bySide, currentTlsConfigs, type TlsConfigs } from '../tls/config.js';
import { concernsPeers, cutOff, nextTlsPhase, tlsConfigsAt } from '../tls/phases.js';
import { whyNotThisVersion, whyNotUpgrade } from '../versions/upgrade.js';
import { whyNotTakeOver } from './adopt.js';
import { inTheWay, joiners, joinerTlsConfigs } from './join.js';
import { announce, prerequisites, rollback, runsWith, settingsOf, startStep, waitFor } from './launch.js';

/** Takes each healthy member to the file's settings, version and TLS: one at a time, each behind a health gate. */
export function rollMembers(_: Spec, facts: Facts): Iterable<Change> {
  return roll(facts, votingNodes(facts));
}

/** The same for members that Quorate does not run yet. It comes before the membership changes. */
export function takeOverMembers(_: Spec, facts: Facts): Iterable<Change> {
  const foreign = votingNodes(facts).filter((node) => node.foreign);
  return foreign.length > 0 ? roll(facts, foreign) : [];
}

function* roll(facts: Facts, nodes: MemberInstance[]): Iterable<Change> {
  const phase = nextTlsPhase(facts);
  // The edit may be the cure for a member that fails its peers, and the others cannot be spared until then.
  const faultyFirst = followersFirst(nodes.filter(isDeclared)).sort((a, b) => Number(!a.fault) - Number(!b.fault));
  for (const node of faultyFirst) {
    if (!node.healthy) continue;
    const tlsConfigs = tlsConfigsAt(facts, node, phase);
    const settings = settingsOf(node, tlsConfigs);
    const certificates = certify(facts, node, tlsConfigs, { account: settings });
    if (runsWith(node, settings)) {
      const live = [...certificates, ...announce(facts, node, settings)];
      yield* changeOf(live, live.length > 0 ? whyNotThisTls(facts, node, tlsConfigs) : undefined);
      continue;
    }
    yield {
      ...relaunch(facts, node, settings, certificates),
      blockedBy:
        whyNotTakeOver(node) ??
        whyNotNow(facts, node, settings) ??
        whyNotThisTls(facts, node, tlsConfigs) ??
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
    const tlsConfigs = tlsConfigsAt(facts, joiner, 'prepare', currentTlsConfigs(facts, node));
    const settings = {
      ...current,
      ...bySide((side) => {
        const { secure, tls } = current[side].tls.mode === 'verified' ? tlsConfigs[side] : current[side];
        return { ...current[side], secure, tls };
      }),
    };
    if (!runsWith(node, settings)) yield { ...relaunch(facts, node, settings, []), blockedBy: whyNotAllPresent(facts) };
  }
}

function misfitOf(facts: Facts): DeclaredNode | undefined {
  return joiners(facts).find((joiner) => !joinerTlsConfigs(facts, joiner));
}

function relaunch(facts: Facts, node: MemberInstance, settings: Settings, certificates: Step[]): Change {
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

function whyNotThisTls(facts: Facts, node: DeclaredNode, tlsConfigs: TlsConfigs): string | undefined {
  const trustChanges =
    !same(node.settings?.client.tls, tlsConfigs.client.tls) && node.settings?.client.tls.mode === 'verified';
  if (!concernsPeers(facts, node, tlsConfigs) && !(trustChanges && facts.pki.stored?.retiring)) return undefined;
  const lost = cutOff(facts, node, tlsConfigs).map(({ name }) => name);
  return (
    whyNotAllPresent(facts) ??
    (misfitOf(facts) && nextTlsPhase(facts) === 'prepare' ? undefined : whyNotSettled(facts)) ??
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
