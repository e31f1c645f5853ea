import { minorOf } from '../catalog/version.js';
import { identityOf } from '../model/cluster.js';
import { installedComponent } from '../model/component-queries.js';
import type { Facts } from '../model/facts.js';
import type { Allowance } from '../model/planned.js';
import { entryAt, entryOf, machineOf, nodeById, nodeOf, runningVersion, votersOf } from '../model/queries.js';
import { doubtOf, remnantsOf } from '../model/remnants.js';
import { beginsToCompact } from '../model/transitions.js';
import type { Step } from './step.js';

export function isDisruptive(step: Step, facts: Facts): boolean {
  switch (step.action) {
    case 'restart':
    case 'stop':
    case 'move-data':
    case 'defragment':
    case 'uninstall': {
      const node = nodeById(facts, step.node);
      return node.process !== undefined && entryOf(facts, node)?.learner === false;
    }
    case 'remove-member': {
      const entry = entryAt(facts, step.peerUrl);
      return entry?.started === true && !entry.learner;
    }
    case 'add-member':
      return !step.learner;
    case 'equip':
      return (
        step.restart && (installedComponent(machineOf(facts, step), step.component.id)?.state ?? 'down') !== 'down'
      );
    default:
      return false;
  }
}

export function isIrreversible(step: Step, facts: Facts): boolean {
  switch (step.action) {
    case 'delete-data':
    case 'swap-data':
    case 'force-cluster':
    case 'compact':
      return true;
    case 'set-aside':
      return step.discards === true;
    case 'release-host':
      return step.forget && machineOf(facts, step).authority !== undefined && !facts.nodes.some(identityOf);
    case 'store-ca': {
      const { signer, retiring } = machineOf(facts, step).authority ?? {};
      const kept = [step.authority?.signer, step.authority?.retiring];
      return step.authority !== undefined && [signer, retiring].some((id) => id !== undefined && !kept.includes(id));
    }
    case 'start':
    case 'restart': {
      if (!step.bootstrap && beginsToCompact(nodeById(facts, step.node), step.settings)) return true;
      // Once the last member is on a new minor, the cluster's version rises and the old binaries refuse its data.
      const behind = votersOf(facts)
        .map((entry) => nodeOf(facts, entry))
        .filter(
          (node) =>
            !node || minorOf(runningVersion(node) ?? facts.cluster?.version ?? '') < minorOf(step.settings.version),
        );
      return behind.length === 1 && behind[0]?.id === step.node;
    }
    default:
      return false;
  }
}

/** The `--allow` of a step, other than a removal's. */
export function allowanceFor(step: Step, facts: Facts): Allowance | undefined {
  if (step.action === 'set-aside' && step.discards) return 'discard';
  if (step.action === 'start' && step.bootstrap?.state === 'new' && (remnantsOf(facts) ?? doubtOf(facts)))
    return 'create';
  return adopts(step, facts) ? 'adopt' : undefined;
}

function adopts(step: Step, facts: Facts): boolean {
  const claims = step.action === 'prepare' || step.action === 'start' || step.action === 'restart';
  return claims && nodeById(facts, step.node).foreign !== undefined;
}

/** Names a step that leaves no trace by which a later look could tell that it was done. */
export function choreOf(step: Step): string | undefined {
  return ['compact', 'defragment', 'prove-write', 'delete-data'].includes(step.action)
    ? `${step.action} ${'node' in step ? step.node : ''}`
    : undefined;
}
