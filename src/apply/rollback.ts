import type { Facts } from '../model/facts.js';
import type { Step } from '../steps/step.js';
import { same } from '../util/data.js';

const FATES: Partial<Record<Step['action'], string>> = {
  restart: 'is back on its last working settings',
  start: 'is back on its last working settings',
  'move-data': 'is back in its former data directory',
  'hand-back': 'is back on its old service',
};

/** Leaves alone the members that did come up, and those whose host has gone. */
export function stillNeeded(undo: Step[][], facts: Facts): Step[][] {
  const troubled = facts.nodes
    .filter(
      (node) => !node.healthy || Object.keys(node.edited).length > 0 || !same(node.record?.current, node.settings),
    )
    .map(({ id }) => id);
  const kept = undo.map((stage) => stage.filter((step) => !('node' in step) || troubled.includes(step.node)));
  if (!kept.flat().some((step) => 'node' in step)) return [];
  const arriving = kept.flat().flatMap((step) => (step.action === 'move-data' ? step.to.id : []));
  const present = (id: string): boolean => arriving.includes(id) || facts.nodes.some((node) => node.id === id);
  return kept.map((stage) => stage.filter((step) => step.action !== 'wait' || step.nodes.every(present)));
}

/** A member that does not serve is no loss to the quorum, whatever the others are doing. */
export function riskyAmong(undo: Step[][], facts: Facts): Step[] {
  const serves = (id: string): boolean => facts.nodes.some((node) => node.id === id && (node.healthy || node.fault));
  return undo
    .flat()
    .filter((step) => step.action === 'remove-member' || (step.action in FATES && 'node' in step && serves(step.node)));
}

/** What has become of the member, after "It". */
export function fateOf(undo: Step[][]): string {
  return undo.flat().flatMap(({ action }) => FATES[action] ?? [])[0] ?? 'was stopped';
}
