import type { BrokenLink, Facts, MemberInstance } from '../model/facts.js';
import { describeLink, linkBetween } from '../model/links.js';
import type { MembershipEntry } from '../model/member.js';
import { entryAt, entryOf, hasQuorum, nameOf, nodeById, nodeOf, votersOf, votingNodes } from '../model/queries.js';
import type { Step } from '../steps/step.js';
import { listed } from '../util/data.js';

/**
 * The quorum rule. Every step of every plan passes through `judge`: against predicted facts when the plan is made, and
 * against fresh ones before it runs.
 */
export type Verdict =
  | { kind: 'safe' }
  /** There is no other way: a cluster of one or two has no voter to spare. It serves again once the member is back. */
  | { kind: 'pause' }
  /** The quorum would be lost. An `outage` ends when members are started again, so the operator may choose it. */
  | { kind: 'outage' | 'loss'; reason: string };

export type Rule = (step: Step, facts: Facts) => Verdict;

const SAFE: Verdict = { kind: 'safe' };

export function quorumOf(voters: number): number {
  return Math.floor(voters / 2) + 1;
}

export function judge(step: Step, facts: Facts): Verdict {
  switch (step.action) {
    case 'start':
    case 'restart':
    case 'rehearse':
    case 'hand-back':
    case 'defragment':
    case 'move-data':
      return judgeDisturbance(facts, entryOf(facts, nodeById(facts, step.node)), 'returns');
    case 'update-member':
      return judgeDisturbance(facts, entryAt(facts, step.peerUrl), 'returns');
    case 'stop':
    case 'set-aside':
    case 'uninstall':
    case 'delete-data':
    case 'swap-data':
    case 'force-cluster':
      return judgeDisturbance(facts, entryOf(facts, nodeById(facts, step.node)), 'stays down');
    case 'remove-member':
      return judgeRemoval(facts, entryAt(facts, step.peerUrl));
    case 'add-member':
      return step.learner ? SAFE : judgeNewVoter(facts);
    default:
      return SAFE;
  }
}

function judgeDisturbance(
  facts: Facts,
  entry: MembershipEntry | undefined,
  afterwards: 'returns' | 'stays down',
): Verdict {
  if (!entry || entry.learner || !mayServe(facts, entry)) return SAFE;
  const voters = votersOf(facts);
  const quorum = quorumOf(voters.length);
  if (servingWithout(facts, entry) >= quorum) return SAFE;
  // Where there can be no quorum, there is none to lose.
  if (voters.filter((voter) => mayServe(facts, voter)).length < quorum) return SAFE;
  // Nor is there anything to lose where every member fails its trial.
  if (afterwards === 'returns' && nodeOf(facts, entry)?.fault && !hasQuorum(facts)) return SAFE;
  if (voters.length <= 2 && afterwards === 'returns') return { kind: 'pause' };
  return { kind: 'outage', reason: shortfall(facts, entry, voters.length) };
}

function judgeRemoval(facts: Facts, entry: MembershipEntry | undefined): Verdict {
  if (!entry || entry.learner) return SAFE;
  const remaining = votersOf(facts).length - 1;
  if (remaining === 0)
    return { kind: 'loss', reason: `${nameOf(facts, entry)} is the last member, and has the only data` };
  if (servingWithout(facts, entry) >= quorumOf(remaining)) return SAFE;
  return { kind: 'loss', reason: shortfall(facts, entry, remaining) };
}

/** A new voter counts towards the quorum from the moment it is added, and serves only later. */
function judgeNewVoter(facts: Facts): Verdict {
  const voters = votersOf(facts).length;
  if (servingWithout(facts) >= quorumOf(voters + 1)) return SAFE;
  return voters === 1 ? { kind: 'pause' } : { kind: 'loss', reason: shortfall(facts, undefined, voters + 1) };
}

/** Only members that are seen to be healthy count as serving, and only as many as can all dial each other. */
export function servingWithout(facts: Facts, entry?: MembershipEntry): number {
  const largest = ([first, ...rest]: MemberInstance[]): number => {
    if (!first) return 0;
    const linked = rest.filter((other) => brokenAmong(facts, [first, other]).length === 0);
    return linked.length === rest.length ? 1 + largest(rest) : Math.max(1 + largest(linked), largest(rest));
  };
  return largest(healthyWithout(facts, entry));
}

function healthyWithout(facts: Facts, entry?: MembershipEntry): MemberInstance[] {
  const nodes = votersOf(facts).flatMap((voter) => (voter !== entry && nodeOf(facts, voter)) || []);
  // Members that fail their trial still vote, which lets them be mended in turn.
  const mending = entry && nodeOf(facts, entry)?.fault;
  return nodes.filter(({ healthy, fault }) => healthy || (mending && fault));
}

function brokenAmong({ brokenLinks }: Facts, nodes: MemberInstance[]): BrokenLink[] {
  return nodes.flatMap((from) => nodes.flatMap((to) => (from !== to && linkBetween(brokenLinks, from, to)) || []));
}

/** And only one that is seen not to run counts as down: one that does not answer us may well answer others. */
function mayServe(facts: Facts, entry: MembershipEntry): boolean {
  const node = nodeOf(facts, entry);
  return node ? node.process !== undefined : entry.started;
}

function shortfall(facts: Facts, entry: MembershipEntry | undefined, voters: number): string {
  const ailing = votersOf(facts).filter((voter) => voter !== entry && !nodeOf(facts, voter)?.healthy);
  const left = `it would leave ${servingWithout(facts, entry)} of ${voters} voters serving, and a quorum is ${quorumOf(voters)}`;
  const unhealthy = ailing.length > 0 ? ` (not healthy: ${listed(ailing.map((voter) => nameOf(facts, voter)))})` : '';
  const [link] = brokenAmong(facts, healthyWithout(facts, entry));
  return `${left}${unhealthy}${link ? `; ${describeLink(link)}` : ''}`;
}

/** Enough voters answer to have a leader, and yet one of those does not serve. */
export function mayBeElecting(facts: Facts): boolean {
  const answering = votingNodes(facts).filter(({ status }) => status);
  return (
    answering.length >= quorumOf(votersOf(facts).length) && answering.some(({ healthy, fault }) => !healthy && !fault)
  );
}
