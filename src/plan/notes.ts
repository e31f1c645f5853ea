import type { Facts } from '../model/facts.js';
import { nodeById, votersOf, votingNodes } from '../model/queries.js';
import { demandsCertificate, trustOf, urlOf } from '../model/settings.js';
import { beginsToCompact } from '../model/transitions.js';
import { isKubeStep, type KubeStep } from '../steps/kubernetes/step.js';
import type { Step } from '../steps/step.js';
import { takeoverNotes } from '../steps/takeover.js';
import { counted } from '../util/data.js';
import { judgeApi } from './availability.js';
import { judge } from './quorum.js';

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

export function notesOnKubernetes(step: KubeStep, facts: Facts): string[] {
  const { kind } = judgeApi(step, facts);
  const moved = step.action === 'publish-settings' && facts.kubernetes?.api?.published.cluster?.endpoint;
  return [
    kind === 'pause' && 'There is one control plane: the API will pause while its server restarts. Pods keep running.',
    step.action === 'drain-node' && "A drain deletes what the node's pods keep in emptyDir volumes.",
    kind === 'outage' && 'The Kubernetes API will stop serving.',
    moved && moved !== step.cluster.endpoint && `Kubeconfigs must change ${moved} to ${step.cluster.endpoint}.`,
  ].filter((note) => typeof note === 'string');
}
