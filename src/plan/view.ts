import { groupBy, listed } from '../data.js';
import type { Entry } from '../etcd/client.js';
import { urlOf } from '../etcd/settings.js';
import { identityOf, isExpelled } from '../observe/cluster.js';
import type { Absent, Declared, Facts, Guest, Machine, Node } from '../observe/facts.js';
import { formatUrl } from '../spec/address.js';
import type { MemberSpec } from '../spec/types.js';
import { isGuest } from '../spec/types.js';
import type { OnEntry, OnMachine, OnNode, Step } from './step.js';

export type DeclaredNode = Node & { declared: Declared };

export function isDeclared(node: Node): node is DeclaredNode {
  return node.declared !== undefined;
}

export function declaredNodes(facts: Facts): DeclaredNode[] {
  return facts.nodes.filter(isDeclared);
}

export function isGuestNode(node: DeclaredNode): node is Guest {
  return isGuest(node.declared.member);
}

/** All that the file puts on the hosts: its members, then its proxies and clients. */
export function tenantsOf(facts: Facts): DeclaredNode[] {
  return [...declaredNodes(facts), ...facts.guests];
}

export interface Tenancy {
  machine: Machine;
  tenants: DeclaredNode[];
}

/** Every machine, with what the file puts on it. */
export function tenanciesOf(facts: Facts): Tenancy[] {
  const byMachine = groupBy(tenantsOf(facts), ({ machine }) => machine);
  return facts.machines.map((machine) => ({ machine, tenants: byMachine.get(machine.id) ?? [] }));
}

export function entriesOf(facts: Facts): Entry[] {
  return facts.cluster?.entries ?? [];
}

export function votersOf(facts: Facts): Entry[] {
  return entriesOf(facts).filter((entry) => !entry.learner);
}

/** A node is a member by its data alone. Names and addresses can change. */
export function entryOf(facts: Facts, node: Node): Entry | undefined {
  const identity = identityOf(node);
  if (!identity || node.copyOf !== undefined || identity.clusterId !== facts.cluster?.id) return undefined;
  if (isExpelled(facts.machines, node)) return undefined;
  return facts.cluster.entries.find(({ id }) => id === identity.memberId);
}

export function nodeOf(facts: Facts, entry: Entry): Node | undefined {
  return facts.nodes.find((node) => entryOf(facts, node) === entry);
}

export function entryAt(facts: Facts, peerUrl: string): Entry | undefined {
  return entriesOf(facts).find(({ peerUrls }) => peerUrls.includes(peerUrl));
}

export function votingNodes(facts: Facts): Node[] {
  return facts.nodes.filter((node) => entryOf(facts, node)?.learner === false);
}

/** A linearizable read through any voter proves it. */
export function hasQuorum(facts: Facts): boolean {
  return votingNodes(facts).some((node) => node.healthy);
}

export const NO_QUORUM = 'the cluster has no quorum';

export function whyNoQuorum(facts: Facts): string | undefined {
  return hasQuorum(facts) ? undefined : NO_QUORUM;
}

export function isLeader({ status }: Node): boolean {
  return status !== undefined && status.leader === status.id;
}

/** With the leader last, leadership moves once. */
export function followersFirst<N extends Node>(nodes: N[]): N[] {
  return [...nodes.filter((node) => !isLeader(node)), ...nodes.filter(isLeader)];
}

export function isParked(node: Node): boolean {
  return node.declared?.member.state === 'stopped' && !node.process;
}

/** A service that is between two crashes has no process, but is about to have one. */
export function isSwitchedOn({ process, defined, enabled }: Node): boolean {
  return process !== undefined || (defined && enabled);
}

/** The file's members whose hosts could not be looked at. */
export function absentMembers(facts: Facts): (Absent & { declared: MemberSpec })[] {
  return facts.absent.filter((absent): absent is Absent & { declared: MemberSpec } => absent.declared !== undefined);
}

/** Whether an entry is probably this member's, judging by name and address for want of its data. */
export function resembles(entry: Entry, { name, peer }: MemberSpec): boolean {
  const urls = [true, false].map((secure) => formatUrl(secure, peer.address, peer.port));
  return entry.name === name || entry.peerUrls.some((url) => urls.includes(url));
}

export function nameOf(facts: Facts, entry: Entry): string {
  const waiting = declaredNodes(facts).find(({ declared }) => resembles(entry, declared.member));
  return nodeOf(facts, entry)?.name ?? (entry.name || (waiting?.name ?? entry.peerUrls.join()));
}

/** What stands in the way of a change that needs every voter's part in it. */
export function whyNotAllPresent(facts: Facts): string | undefined {
  const names = votersOf(facts)
    .filter((entry) => !nodeOf(facts, entry)?.healthy)
    .map((entry) => nameOf(facts, entry));
  if (names.length === 0) return undefined;
  return `it needs every member, and ${listed(names)} ${names.length === 1 ? 'is' : 'are'} not healthy`;
}

export function machineOf(facts: Facts, { machine }: { machine: string }): Machine {
  return found(facts.machines, machine);
}

export function nodeById(facts: Facts, id: string): Node {
  return facts.guests.find((guest) => guest.id === id) ?? found(facts.nodes, id);
}

function found<T extends { id: string }>(items: T[], id: string): T {
  const item = items.find((candidate) => candidate.id === id);
  if (!item) throw new Error(`the facts have no "${id}"`);
  return item;
}

export function onNode({ host, name, id }: Node): OnNode {
  return { host, member: name, node: id };
}

export function onMachine({ host, id }: Machine): OnMachine {
  return { host: host.name, machine: id };
}

export function onEntry(facts: Facts, entry: Entry): OnEntry {
  const peerUrl = entry.peerUrls[0] ?? '';
  const recorded = facts.nodes.find(({ settings }) => settings && urlOf(settings.peer) === peerUrl);
  const gone = facts.absent.find(({ listing }) => listing?.memberId === entry.id);
  const host = (nodeOf(facts, entry) ?? recorded ?? gone)?.host ?? peerUrl.replace(/^\w+:\/\/\[?|\]?:\d+$/g, '');
  return { host, member: nameOf(facts, entry), peerUrl };
}

export function waitFor(nodes: Node[], need: number = nodes.length): Step {
  const [only] = nodes.length === 1 ? nodes : [];
  return { action: 'wait', host: only?.host ?? CLUSTER, member: only?.name, nodes: nodes.map(({ id }) => id), need };
}

/** The "host" of a step that concerns no single one. */
export const CLUSTER = '(cluster)';
