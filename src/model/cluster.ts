import { atLeast } from '../catalog/version.js';
import { isExternal } from '../spec/types.js';
import { groupBy, uniqueBy } from '../util/data.js';
import type { Cluster, Machine, MemberInstance } from './facts.js';
import { clash, listenersOf } from './listeners.js';
import type { DataIdentity, MembershipEntry } from './member.js';
import type { Authority, Roster } from './record.js';
import { type Settings, urlOf } from './settings.js';

/** What one member said of the whole cluster. */
export interface MemberReport {
  node: MemberInstance;
  entries?: MembershipEntry[];
  version?: string;
}

export function identityOf({ data }: Pick<MemberInstance, 'data'>): DataIdentity | undefined {
  return typeof data === 'object' ? data : undefined;
}

export function newestRoster(machines: Machine[]): Roster | undefined {
  const rosters = machines.flatMap(({ roster }) => roster ?? []);
  return rosters.sort((a, b) => (b.era ?? 0) - (a.era ?? 0) || b.revision - a.revision)[0];
}

export function isExpelled(machines: Machine[], node: MemberInstance): boolean {
  if (!machines.some(({ roster }) => roster?.era)) return false;
  const { expelled = [], lost = [], entries = [], hosts = [], restore } = newestRoster(machines) ?? {};
  const { name, record } = node;
  const id = identityOf(node)?.memberId ?? record?.memberId;
  if (id === undefined) return false;
  // A member of today's cluster can be given the name of a lost one.
  const current = record?.restoredBy === restore || entries.some((entry) => entry.id === id);
  // Another cluster's member can have that name too, but not on that host.
  const wasLost = lost.includes(name) && hosts.some(({ member, host }) => member === name && host === node.host);
  return expelled.includes(id) || (record?.clusterId !== undefined && wasLost && !current);
}

/** An expelled member exits whenever it reaches the cluster, and is restarted. Between two looks its ports outlive its process. */
export function withoutExpelledListeners(machines: Machine[], nodes: MemberInstance[]): Machine[] {
  const flapping = nodes.filter(
    (node) => node.enabled && !node.process && identityOf(node) && isExpelled(machines, node),
  );
  return machines.map((machine) => {
    const held = flapping.flatMap((node) =>
      node.machine === machine.id && node.settings ? listenersOf(node.settings) : [],
    );
    return { ...machine, listeners: machine.listeners.filter((other) => !held.some((own) => clash(own, other))) };
  });
}

/** The newest copy among those that the members rely on. A create that died can leave others behind. */
export function newestAuthority(machines: Machine[], nodes: MemberInstance[]): Authority | undefined {
  const holders = nodes.filter(identityOf);
  // Members that a restore went on without count only while there are no others.
  const members = holders.filter((node) => !isExpelled(machines, node));
  const anchors = [holders, members].map((group) =>
    group.flatMap((node) => Object.values(node.leaves).flatMap((leaf) => leaf.anchors)),
  );
  const relied = ({ signer, retiring = signer }: Authority): number =>
    anchors.filter((ids) => ids.includes(signer) || ids.includes(retiring)).length;
  const copies = machines.flatMap(({ authority }) => authority ?? []);
  return copies.sort((a, b) => relied(b) - relied(a) || b.revision - a.revision)[0];
}

/** Puts the members' accounts together. Pure. */
export function clusterOf(machines: Machine[], all: MemberInstance[], reports: MemberReport[]): Cluster | undefined {
  const nodes = all.filter((node) => !isExpelled(machines, node));
  const { entries: remembered = [], era } = newestRoster(machines) ?? {};
  // A wrong host in the file can lead to all the members of another cluster, and those have no say.
  const id = clusterIdOf(nodes.filter(({ declared, record }) => declared && record?.clusterId)) ?? clusterIdOf(nodes);
  if (id === undefined && remembered.length === 0 && era === undefined) return undefined;
  // A member's list is only sure to be current after a linearizable read.
  const ranked = reports
    .filter(({ node, entries }) => entries && node.status?.clusterId === id && nodes.includes(node))
    .sort((a, b) => Number(b.node.healthy) - Number(a.node.healthy));
  const [best] = ranked;
  // A new cluster calls itself 3.0 until its leader has heard from everyone.
  const version = ranked.flatMap((report) => report.version ?? []).find((agreed) => atLeast(agreed, '3.2'));
  return { id: id ?? '', entries: best?.entries ?? recall(remembered, nodes, id), live: best !== undefined, version };
}

/** Stopped data is only a foreign member's if the cluster still lists that member. */
export function isLeftOver(node: MemberInstance, cluster: Cluster | undefined): boolean {
  return !node.process && !cluster?.entries.some(({ id }) => id === identityOf(node)?.memberId);
}

function clusterIdOf(nodes: MemberInstance[]): string | undefined {
  const recorded = nodes.flatMap((node) => node.record?.clusterId ?? []);
  const unfinished = nodes.flatMap((node) => (node.record?.bootstrap && identityOf(node)?.clusterId) ?? []);
  // Foreign data that nothing runs on may be a stale copy, unless it is never Quorate's to start.
  const foreign = nodes
    .filter(({ foreign, process, declared }) => foreign && (process || (declared && isExternal(declared))))
    .flatMap((node) => identityOf(node)?.clusterId ?? []);
  const groups = [...groupBy([recorded, unfinished].find(({ length }) => length > 0) ?? foreign, String).values()];
  return groups.sort((a, b) => b.length - a.length)[0]?.[0];
}

/** The membership of a cluster that does not answer: as last written down, and whoever has been started since. */
function recall(
  remembered: MembershipEntry[],
  nodes: MemberInstance[],
  clusterId: string | undefined,
): MembershipEntry[] {
  const started = nodes.flatMap((node): MembershipEntry[] => {
    const identity = identityOf(node);
    if (!node.settings || !identity || identity.clusterId !== clusterId) return [];
    if (remembered.length > 0 && !node.record?.bootstrap) return [];
    const peerUrls = [urlOf(node.settings.peer)];
    return [{ id: identity.memberId, name: node.settings.name, peerUrls, started: true, learner: false }];
  });
  const founders = remembered.length > 0 ? [] : nodes.flatMap((node) => node.record?.bootstrap?.cluster ?? []);
  const expected = founders.map(({ name, peerUrl }) => unstartedEntry(peerUrl, false, name));
  return uniqueBy(
    uniqueBy([...remembered, ...started, ...expected], ({ id }) => id),
    ({ peerUrls }) => peerUrls.join(),
  );
}

/** An entry whose ID only etcd can tell. */
export function unstartedEntry(peerUrl: string, learner: boolean, name = ''): MembershipEntry {
  return { id: `at ${peerUrl}`, name, peerUrls: [peerUrl], started: false, learner };
}

export function settingsIn({ settings, name }: MemberInstance): Settings {
  if (!settings) throw new Error(`the settings of ${name} are needed, and it has none`);
  return settings;
}
