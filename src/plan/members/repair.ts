import { identityOf } from '../../model/cluster.js';
import type { Facts, MemberInstance } from '../../model/facts.js';
import {
  type DeclaredNode,
  declaredNodes,
  entryOf,
  hasQuorum,
  isDeclared,
  isParked,
  nameOf,
  nodeOf,
  runningVersion,
  votersOf,
  votingNodes,
} from '../../model/queries.js';
import { type Bootstrap, type Settings, urlOf } from '../../model/settings.js';
import type { Spec } from '../../spec/types.js';
import type { Step } from '../../steps/step.js';
import { listed, same } from '../../util/data.js';
import { refusal } from '../../util/errors.js';
import type { Change } from '../goal.js';
import { quorumOf } from '../quorum.js';
import { certify } from '../tls/certificates.js';
import type { TlsConfigs } from '../tls/config.js';
import { concernsPeers, cutOff, nextTlsPhase, tlsConfigsAt } from '../tls/phases.js';
import { whyNotTakeOver } from './adopt.js';
import { firstStart, makeReady } from './create.js';
import { keepingHistory } from './history.js';
import { joinerTlsConfigs } from './join.js';
import {
  announce,
  healthGate,
  lastWorking,
  prerequisites,
  rollback,
  runsWith,
  settingsOf,
  startStep,
} from './launch.js';
import { isRolledBack } from './rolled-back.js';

interface Attempt {
  node: MemberInstance;
  settings: Settings;
  steps: Step[];
}

/** Brings back voters that are down, and then those that run but do not serve. */
export function* reviveMembers(_: Spec, facts: Facts): Iterable<Change> {
  // One that is leaving is only worth reviving for its vote.
  const ailing = votingNodes(facts).filter(
    (node) => !node.healthy && !isParked(node) && !isRolledBack(facts, node) && (isDeclared(node) || !hasQuorum(facts)),
  );
  const down = [...ailing.filter((node) => !node.process).flatMap((node) => attempt(facts, node)), ...unborn(facts)];
  const stuck = ailing.filter((node) => node.process && !whyNotTakeOver(node));
  const attempts = down.length > 0 ? down : stuck.flatMap((node) => attempt(facts, node));
  // Members that fail their trial still vote, so the quorum may spare only one of them at a time.
  const singly = attempts.filter(({ node }) => node.fault).map((one) => [one]);
  for (const batch of [attempts, ...singly]) {
    const stages = [
      batch.flatMap(({ steps }) => steps),
      healthGate(
        facts,
        batch.map(({ node }) => node),
      ),
    ];
    if (stages.flat().length > 0) yield { stages, undo: rollback(facts, batch) };
  }
}

function attempt(facts: Facts, node: MemberInstance): Attempt[] {
  const wish = isDeclared(node) ? wishOf(facts, node) : undefined;
  const known = lastWorking(node) ?? (node.missingPrograms.length === 0 && !node.foreign ? node.settings : undefined);
  const asked = wish && (!known || isSafeToTry(facts, node, wish)) ? wish : undefined;
  const settings = asked?.settings ?? known;
  if (!settings) return [];
  const steps = [
    ...prerequisites(node, settings).filter(
      ({ action }) => action !== 'install' || settings.version === wish?.settings.version,
    ),
    ...(asked ? certify(facts, node, asked.tlsConfigs, { account: settings }) : []),
    ...(hasQuorum(facts) ? announce(facts, node, settings) : []),
    ...(runsWith(node, settings) ? [] : [startStep(node, settings)]),
  ];
  return [{ node, settings, steps }];
}

function wishOf(facts: Facts, node: DeclaredNode): { tlsConfigs: TlsConfigs; settings: Settings } {
  // Nothing tells how a foreign member that is down used to talk, so it takes after the others, as a joiner does.
  const unknown = node.foreign !== undefined && !node.settings;
  const tlsConfigs = (unknown && joinerTlsConfigs(facts, node)) || tlsConfigsAt(facts, node, nextTlsPhase(facts));
  return { tlsConfigs, settings: keepingHistory(facts, node, settingsOf(node, tlsConfigs)) };
}

/** A repair takes the file's settings, which may be the cure, unless they are part of a change with rules of its own. */
function isSafeToTry(
  facts: Facts,
  node: MemberInstance,
  { tlsConfigs, settings }: { tlsConfigs: TlsConfigs; settings: Settings },
): boolean {
  const versions = [node, ...votingNodes(facts).filter((other) => other.healthy)].map(runningVersion);
  const announced = hasQuorum(facts) || same(entryOf(facts, node)?.peerUrls, [urlOf(settings.peer)]);
  const peersKnown = votersOf(facts).every((entry) => nodeOf(facts, entry)?.settings);
  const fits = !concernsPeers(facts, node, tlsConfigs) || (peersKnown && cutOff(facts, node, tlsConfigs).length === 0);
  return versions.includes(settings.version) && announced && fits;
}

/** Voters that a killed run never got to start, where the quorum may hang on them. */
function unborn(facts: Facts): Attempt[] {
  if (!facts.cluster || hasQuorum(facts)) return [];
  return declaredNodes(facts).flatMap((node) => {
    const tlsConfigs = !identityOf(node) && !node.record?.memberId && !node.process && joinerTlsConfigs(facts, node);
    const settings = tlsConfigs && settingsOf(node, tlsConfigs);
    const bootstrap = settings && intentFor(facts, node, urlOf(settings.peer));
    if (!bootstrap) return [];
    return [
      { node, settings, steps: [...makeReady(facts, node, tlsConfigs), firstStart(node, tlsConfigs, bootstrap)] },
    ];
  });
}

function intentFor(facts: Facts, node: MemberInstance, peerUrl: string): Bootstrap | undefined {
  // Once a member has been seen healthy the cluster is no longer new, and an empty member may be a wiped one.
  const founding = facts.absent.length === 0 && facts.nodes.every(({ record }) => !record?.clusterId);
  const founded = facts.nodes.filter(identityOf).flatMap(({ record }) => record?.bootstrap ?? []);
  const intents = [
    ...(node.record?.bootstrap?.state === 'existing' ? [node.record.bootstrap] : []),
    ...(founding ? founded.filter(({ state }) => state === 'new') : []),
  ];
  return intents.find(({ cluster }) => cluster.some((own) => own.name === node.name && own.peerUrl === peerUrl));
}

export function checkQuorumIsWithinReach(_: Spec, facts: Facts): void {
  if (!facts.cluster || hasQuorum(facts)) return;
  const voters = votersOf(facts);
  const hopeful = votingNodes(facts).length + unborn(facts).length + facts.absent.length;
  if (hopeful >= quorumOf(voters.length)) return;
  const lost = voters.filter((entry) => !nodeOf(facts, entry)).map((entry) => nameOf(facts, entry));
  const whose = lost.length > 0 ? `the data of ${listed(lost)}` : "the members' data";
  throw refusal(
    'quorum-lost',
    `${whose} is not where the file says, and the cluster cannot have a quorum without it`,
    'If it is lost for good, use `quorate recover` on a survivor or `quorate snapshot restore`; `quorate destroy --delete-data` gives the cluster up.',
  );
}
