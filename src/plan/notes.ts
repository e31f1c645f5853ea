import { counted } from '../data.js';
import { trustOf, urlOf } from '../etcd/settings.js';
import { notesOnKubernetes } from '../kubernetes/plan/describe.js';
import { isKubeStep } from '../kubernetes/plan/step.js';
import type { Facts } from '../observe/facts.js';
import { takeoverNotes } from './adopt.js';
import { beginsToCompact } from './history.js';
import { judge } from './quorum.js';
import type { Step } from './step.js';
import { demandsCertificate } from './tls.js';
import { nodeById, votersOf, votingNodes } from './view.js';

/** What the operator should know of a step, beyond the step itself. */
export function notesOn(step: Step, facts: Facts): string[] {
  if (isKubeStep(step)) return notesOnKubernetes(step, facts);
  const { kind } = judge(step, facts);
  const notes = [
    kind === 'pause' &&
      `A cluster of ${counted(votersOf(facts).length, 'voter')} has none to spare: it will pause until the member is up.`,
    kind === 'outage' && 'The cluster will lose its quorum, and stop serving.',
  ].filter((note) => note !== false);
  if (step.action !== 'start' && step.action !== 'restart') return notes;
  const node = nodeById(facts, step.node);
  if (node.foreign) notes.push(...takeoverNotes({ ...node, foreign: node.foreign }, step.settings));
  const before = node.settings?.client;
  if (!before || step.bootstrap || !votingNodes(facts).length) return notes;
  if (beginsToCompact(node, step.settings))
    notes.push(
      'etcd will start to drop old revisions, which it has kept so far. The option `auto-compaction-retention: 0` keeps them.',
    );
  const after = step.settings.client;
  if (urlOf(before) !== urlOf(after)) notes.push(`Clients must change ${urlOf(before)} to ${urlOf(after)}.`);
  if (demandsCertificate(after) && !demandsCertificate(before))
    notes.push('Clients will need a certificate; `quorate env` and `quorate certs issue` give managed ones.');
  if (
    demandsCertificate(before) &&
    demandsCertificate(after) &&
    trustOf(before).some((id) => !trustOf(after).includes(id))
  ) {
    notes.push('Client certificates from the old CA will be refused.');
  }
  return notes;
}
