import { same, union } from '../data.js';
import type { Facts, Guest, Machine, Node } from '../observe/facts.js';
import type { InstalledKit, Kit } from '../observe/kit.js';
import { slotOf } from '../observe/record.js';
import type { Spec } from '../spec/types.js';
import { faultOf, isOldProxysFault } from './fitness.js';
import { type Front, frontOf } from './front.js';
import { outfitOf } from './guests.js';
import { type Change, changeOf, type Step } from './step.js';
import { hasQuorum, machineOf, onMachine, onNode } from './view.js';

export function backupId({ dataDir }: Pick<Node, 'dataDir'>): string {
  return `backup-${slotOf(dataDir)}`;
}

export function installedKit(machine: Machine, id: string): InstalledKit | undefined {
  return machine.kits.find(({ kit }) => kit.id === id);
}

/** The step that makes a host's kit as wanted, if it is not. */
export function equip(machine: Machine, wanted: Kit): Step[] {
  const installed = installedKit(machine, wanted.id);
  const kit = { ...wanted, folders: union(wanted.folders, installed?.kit.folders ?? []) };
  const restart =
    kit.daemon !== undefined && !(installed?.state === 'running' && same(installed.kit.daemon, kit.daemon));
  return restart || !installed?.intact || !same(installed.kit, kit)
    ? [{ ...onMachine(machine), action: 'equip', kit, restart }]
    : [];
}

/** Clients and proxies follow the cluster through every stage of a change. Proxies restart one at a time. */
export function* equipGuests(spec: Spec, facts: Facts): Iterable<Change> {
  if (facts.guests.length === 0 || !hasQuorum(facts)) return;
  const front = frontOf(facts);
  const changes = facts.guests.flatMap((guest) => {
    const steps = stepsFor(facts, front, guest);
    const fault = steps.length > 0 ? faultOf(spec, facts, guest) : undefined;
    return isOldProxysFault(spec, fault) ? [] : changeOf(steps, fault?.message);
  });
  const alone = ({ stages, blockedBy }: Change): boolean =>
    blockedBy !== undefined || stages.flat().some((step) => step.action === 'equip' && step.restart);
  yield* changeOf(changes.filter((change) => !alone(change)).flatMap(({ stages }) => stages.flat()));
  yield* changes.filter(alone);
}

function stepsFor(facts: Facts, front: Front, guest: Guest): Step[] {
  const outfit = outfitOf(facts, front, guest);
  if (!outfit) return [];
  const { offer, userExists } = guest.declared;
  const machine = machineOf(facts, guest);
  return [
    ...(userExists && installedKit(machine, outfit.kit.id) ? [] : [{ ...onNode(guest), action: 'prepare' } as const]),
    ...(offer.installed ? [] : [{ ...onNode(guest), action: 'install' } as const]),
    ...outfit.certificates,
    ...equip(machine, outfit.kit),
  ];
}

export function unequip(machine: Machine, { id, title }: Kit): Step {
  return { ...onMachine(machine), action: 'unequip', id, title };
}
