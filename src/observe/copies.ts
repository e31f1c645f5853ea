// A member's ID lives in one place. These pure functions find that place among the folders that have the ID.

import { identityOf, newestRoster } from '../model/cluster.js';
import type { Machine, MemberInstance, Move, Outdated, UnreachableMember } from '../model/facts.js';
import { definitionOf } from '../render/service.js';
import { groupBy } from '../util/data.js';

/**
 * Gives one node for each member on a machine: the one whose service runs it. Where the file names another folder for
 * that member, the node takes over the file's wishes and has a `move`.
 */
export function settleFolders(nodes: MemberInstance[], machines: Machine[]): MemberInstance[] {
  const settled = new Map<MemberInstance, MemberInstance[]>();
  for (const folders of groupBy(
    nodes,
    (node) => `${node.machine} ${memberOf(node, nodes, machines) ?? node.id}`,
  ).values()) {
    const runner = runnerOf(folders);
    const wanted = folders.filter(({ declared }) => declared);
    // Two of the file's members with one ID are clones, and a foreign member has rules of its own.
    if (!runner || runner.foreign || wanted.length > 1 || !folders.some(identityOf)) continue;
    const [place = runner] = wanted;
    for (const folder of folders) settled.set(folder, [{ ...folder, copyOf: runner.id }]);
    settled.set(runner, []);
    settled.set(place, [memberFrom(runner, place, folders)]);
  }
  return nodes.flatMap((node) => settled.get(node) ?? node);
}

/** The ID that a folder has or had. An empty one stands for the member that can only get there by moving. */
function memberOf(node: MemberInstance, nodes: MemberInstance[], machines: Machine[]): string | undefined {
  const own = idOf(node);
  if (own !== undefined || !node.declared || node.data !== 'none' || node.record?.restoring) return own;
  const voters = newestRoster(machines)?.entries ?? [];
  const alone = voters.length === 1 && nodes.filter(({ declared }) => declared).length === 1;
  const mover = nodes.find(
    (other) =>
      other.machine === node.machine &&
      !other.declared &&
      voters.some(({ id }) => id === identityOf(other)?.memberId) &&
      (alone || other.record?.movedFrom?.at(-1) === node.dataDir),
  );
  return mover && idOf(mover);
}

function idOf(node: MemberInstance): string | undefined {
  return identityOf(node)?.memberId ?? node.record?.memberId;
}

function runnerOf(folders: MemberInstance[]): MemberInstance | undefined {
  const recorded = folders.filter(({ record, settings }) => record?.current && settings);
  return (
    recorded.find(({ process }) => process) ??
    recorded.find(({ defined }) => defined) ??
    recorded.find(({ declared }) => declared) ??
    recorded[0]
  );
}

function memberFrom(runner: MemberInstance, place: MemberInstance, folders: MemberInstance[]): MemberInstance {
  const current = holderOf(runner, folders);
  const outdated = whyOutdated(runner, place, folders, current);
  if (place === runner) return { ...runner, outdated };
  const { id, name, host, dataDir, folder, declared } = place;
  return {
    ...runner,
    name,
    host,
    outdated,
    data: (current ?? runner).data,
    declared: declared && { ...declared, elsewhere: undefined },
    move: { id, dataDir, folder, walDir: (current ?? runner).walDir, holds: contentsOf(place, runner, current) },
  };
}

/** The folder that etcd has open, or else one whose log has all that the others' have. */
function holderOf(runner: MemberInstance, folders: MemberInstance[]): MemberInstance | undefined {
  const copies = [runner, ...folders].filter(identityOf);
  const open = copies.find(({ dataInUse }) => dataInUse);
  if (open || (runner.process && runner.dataInUse === undefined && identityOf(runner))) return open ?? runner;
  return copies.find(({ furtherLogs = [] }) => furtherLogs.length === 0);
}

function whyOutdated(
  runner: MemberInstance,
  place: MemberInstance,
  folders: MemberInstance[],
  current: MemberInstance | undefined,
): Outdated | undefined {
  if (!current) return { cause: 'diverged', other: folders.find((folder) => folder !== runner)?.dataDir };
  if (runner.process && current.dataInUse === false) return { cause: 'not-in-use' };
  if (current !== runner && current !== place) return { cause: 'newer', other: current.dataDir };
  const other = runner.process ? undefined : dataDirByHand(runner);
  return other === undefined || other === place.dataDir ? undefined : { cause: 'edited', other };
}

/** The data directory in a service's definition, if somebody has changed it. */
function dataDirByHand({ settings, edited }: MemberInstance): string | undefined {
  const named = (definition = ''): string | undefined => /--data-dir[= ]([^\s"'<]+)/.exec(definition)?.[1];
  if (!settings || Object.keys(edited).length === 0) return undefined;
  const changed = definitionOf(settings).find(
    ({ path, content }) => named(edited[path]) !== undefined && named(edited[path]) !== named(content),
  );
  return changed && named(edited[changed.path]);
}

function contentsOf(place: MemberInstance, runner: MemberInstance, current: MemberInstance | undefined): Move['holds'] {
  if (place.disk && place.disk.folderId === runner.disk?.folderId) return 'the same folder';
  if (current !== place) return 'no newer data';
  return identityOf(runner) || place.dataInUse ? 'current data' : 'the only copy';
}

/** Marks the data that has the ID of a member which is somewhere else, as after cloning a host's disk. */
export function markClones(
  nodes: MemberInstance[],
  machines: Machine[],
  absent: UnreachableMember[],
): MemberInstance[] {
  const listings = newestRoster(machines)?.hosts ?? [];
  const signs = (node: MemberInstance): boolean[] => [
    node.healthy,
    machines.some(({ id, addresses }) => id === node.machine && addresses?.includes(node.settings?.peer.address ?? '')),
    listings.some(({ host, memberId }) => host === node.host && memberId === idOf(node)),
    node.process !== undefined,
    node.settings !== undefined,
  ];
  const likelihood = (node: MemberInstance): number => signs(node).reduce((sum, sign) => 2 * sum + Number(sign), 0);
  const ranked = nodes.filter((node) => identityOf(node) && !node.copyOf && !node.foreign);
  ranked.sort((a, b) => likelihood(b) - likelihood(a));
  return nodes.map((node) => {
    if (!ranked.includes(node)) return node;
    const original = ranked.find((other) => idOf(other) === idOf(node));
    // The original may be out of reach, and running.
    const away = absent.find(
      ({ declared, host }) =>
        declared && !node.healthy && listings.some((own) => own.host === host && own.memberId === idOf(node)),
    );
    const copyOf = original === node ? away?.member : original?.id;
    return copyOf === undefined ? node : { ...node, copyOf };
  });
}
