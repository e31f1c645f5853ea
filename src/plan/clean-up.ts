import { posix } from 'node:path';
import type { Facts, Machine, Node } from '../observe/facts.js';
import { guestId } from '../observe/record.js';
import type { Spec } from '../spec/types.js';
import { backupId, unequip } from './kits.js';
import { type Change, changeOf, type Step } from './step.js';
import { TOOLS, toolOwnerOf } from './tools.js';
import {
  type DeclaredNode,
  entryOf,
  hasQuorum,
  isDeclared,
  isGuestNode,
  onMachine,
  onNode,
  tenanciesOf,
} from './view.js';

/** Nothing is taken away unless a quorum vouches for the membership, or every host says that there is no cluster. */
function isPictureClear(facts: Facts): boolean {
  return facts.cluster ? hasQuorum(facts) : facts.absent.length === 0;
}

/** Cleans up after members that are out, and then their hosts. Their data stays where it is. */
export function* cleanUp(_: Spec, facts: Facts): Iterable<Change> {
  if (!isPictureClear(facts)) return;
  const isSuperseded = ({ copyOf }: Node): boolean =>
    copyOf === undefined || facts.nodes.some(({ id, healthy, move }) => id === copyOf && healthy && !move);
  const gone = facts.nodes.filter((node) => !isDeclared(node) && !entryOf(facts, node) && isSuperseded(node));
  const vacated = tenanciesOf(facts).filter(({ machine: { id } }) =>
    facts.nodes.every((node) => node.machine !== id || gone.includes(node)),
  );
  const steps = [
    ...gone.filter((node) => isSpareCopy(facts, node)).map((node): Step => ({ ...onNode(node), action: 'set-aside' })),
    ...gone.map((node): Step => ({ ...onNode(node), action: 'uninstall', forget: true })),
    ...vacated.flatMap(({ machine, tenants }): Step[] => {
      const { kits, roster, authority, hasBinaries } = machine;
      // A host that stays on as a client or proxy keeps its binaries, but not the CA.
      if (kits.length > 0 || tenants.length > 0) {
        return authority ? [{ ...onMachine(machine), action: 'store-ca' }] : [];
      }
      return roster || authority || hasBinaries
        ? [{ ...onMachine(machine), action: 'release-host', forget: true }]
        : [];
    }),
  ];
  if (steps.length > 0) yield { stages: [steps] };
}

/** Data with a live member's ID is retired, so that nothing can start on it. Its path may be that member's own folder. */
function isSpareCopy({ nodes }: Facts, { copyOf, data, machine, disk }: Node): boolean {
  const original = nodes.find(({ id }) => id === copyOf);
  if (!original || data === 'none') return false;
  return original.machine !== machine || (disk !== undefined && disk.folderId !== original.disk?.folderId);
}

/** Removes the packages or images of a source that a host has moved off, once nothing there could fall back on them. */
export function removeOldSources(_: Spec, facts: Facts): Change[] {
  const steps = tenanciesOf(facts).flatMap(({ machine, tenants }): Step[] => {
    if (machine.leftovers.length === 0 || tenants.length === 0) return [];
    const offered = tenants.map(({ declared }) => declared.offer.program);
    const moved = programsOn(facts, machine).every((program) => offered.includes(program));
    return moved ? [{ ...onMachine(machine), action: 'remove-sources', sources: machine.leftovers }] : [];
  });
  return changeOf(steps);
}

/** Removes the kits that the file no longer asks for, once nothing runs from their folders. */
export function removeKits(_: Spec, facts: Facts): Change[] {
  if (!isPictureClear(facts)) return [];
  const steps = tenanciesOf(facts).flatMap(({ machine, tenants }) => {
    const wanted = kitIdsOf(tenants);
    const inUse = (folder: string): boolean =>
      programsOn(facts, machine).some((program) => posix.dirname(program) === folder);
    return machine.kits
      .filter(({ kit }) => !wanted.includes(kit.id) && !kit.folders.some(inUse))
      .map(({ kit }) => unequip(machine, kit));
  });
  return changeOf(steps);
}

function kitIdsOf(tenants: DeclaredNode[]): string[] {
  const own = tenants.flatMap((node) => {
    if (isGuestNode(node)) return guestId(node.declared.member);
    return node.declared.member.backup ? backupId(node) : [];
  });
  return toolOwnerOf(tenants) ? [...own, TOOLS] : own;
}

/** Every etcd that something on the machine runs, or would be rolled back to. */
function programsOn(facts: Facts, { id, kits }: Machine): string[] {
  const records = facts.nodes.flatMap(({ machine, record }) => (machine === id ? [record?.current, record?.good] : []));
  return [...records, ...kits.map(({ kit }) => kit)].flatMap((user) => user?.program ?? []);
}
