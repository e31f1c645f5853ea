import { refusal } from '../errors.js';
import { quotaOf } from '../etcd/options-in-force.js';
import type { Facts, Node } from '../observe/facts.js';
import type { Spec } from '../spec/types.js';
import { checkCreated } from './ownership.js';
import { type Change, changeOf, type Intent, type Step } from './step.js';
import {
  CLUSTER,
  followersFirst,
  hasQuorum,
  NO_QUORUM,
  onNode,
  votingNodes,
  waitFor,
  whyNotAllPresent,
} from './view.js';

/** Names a step that leaves no trace by which a later look could tell that it was done. */
export function choreOf(step: Step): string | undefined {
  return ['compact', 'defragment', 'prove-write', 'delete-data'].includes(step.action)
    ? `${step.action} ${'node' in step ? step.node : ''}`
    : undefined;
}

export function isDue(facts: Facts, step: Step): boolean {
  return !facts.chores?.includes(choreOf(step) ?? '');
}

function isOutOfSpace(facts: Facts): boolean {
  return votingNodes(facts).some(({ status }) => status?.alarms.includes('NOSPACE'));
}

function* tidy(facts: Facts, compactAsked: boolean): Iterable<Change> {
  const due = (step: Step): boolean => isDue(facts, step);
  const compact: Step = { action: 'compact', host: CLUSTER, extent: compactAsked ? 'all' : 'as-needed' };
  const proof: Step = { action: 'prove-write', host: CLUSTER };
  const members = followersFirst(votingNodes(facts).filter(({ healthy }) => healthy))
    .map((node) => ({ node, step: { ...onNode(node), action: 'defragment' } satisfies Step }))
    .filter(({ step }) => due(step));
  if (due(compact) && (compactAsked || isOutOfSpace(facts))) yield { stages: [[compact]] };
  else if (members.length > 0) yield* members.map(({ node, step }) => ({ stages: [[step], [waitFor([node])]] }));
  else if (due(proof)) yield { stages: [isOutOfSpace(facts) ? [{ action: 'disarm', host: CLUSTER }] : [], [proof]] };
}

/** Defragments one member at a time, and clears the space alarm. */
export function defrag({ compact }: { compact: boolean }): Intent {
  return () => ({
    check(spec: Spec, facts: Facts): void {
      checkCreated(spec, facts);
      if (!hasQuorum(facts)) throw refusal('no-quorum', NO_QUORUM, 'See `quorate doctor`.');
    },
    planners: [(_, facts) => tidy(facts, compact)],
    membersOnly: true,
  });
}

/** The alarm outlives its cause, so `apply` clears it once a higher quota has given every member room. */
export function clearSpaceAlarm(_: Spec, facts: Facts): Change[] {
  const hasRoom = ({ status, settings }: Node): boolean =>
    status !== undefined && status.dbSize < 0.9 * quotaOf(settings);
  const cured = isOutOfSpace(facts) && !whyNotAllPresent(facts) && votingNodes(facts).every(hasRoom);
  return changeOf(cured ? [{ action: 'disarm', host: CLUSTER }] : []);
}
