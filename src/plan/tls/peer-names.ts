// Whom a peer port admits, of all that its CA has signed. etcd holds the peers that it dials to the same names.

import { optionsOf } from '../../catalog/options/in-force.js';
import { atLeast } from '../../catalog/version.js';
import { covers, type Leaf } from '../../model/certificate.js';
import type { Facts, MemberInstance } from '../../model/facts.js';
import {
  absentMembers,
  type DeclaredNode,
  entriesOf,
  entryOf,
  everythingDeclared,
  isDeclared,
  isParked,
  nodeOf,
  votersOf,
  votingNodes,
} from '../../model/queries.js';
import { type Admission, pairOf, type SideTls } from '../../model/settings.js';
import { isClientOrProxy, type MemberSpec } from '../../spec/types.js';
import { isIpAddress, parseUrl } from '../../util/address.js';
import { same, union } from '../../util/data.js';

export type Names = Pick<Leaf, 'commonName' | 'names'>;

/** The first releases with `peer-cert-allowed-cn`, with `peer-cert-allowed-hostname`, and with lists in them. */
export const SINCE = { commonName: '3.3', hostname: '3.4', lists: '3.5.15' };

/** A name that etcd and Node read alike, and that a list would not split. */
const PLAIN_NAME = /^[\w.:@*/-]+$/;

const ANYONE: Admission = {};

export function admissionOf(tls: SideTls | undefined): Admission {
  return tls?.mode === 'verified' ? { allowedName: tls.allowedName, allowedHosts: tls.allowedHosts } : ANYONE;
}

export function withAdmission(tls: SideTls, { allowedName, allowedHosts }: Admission): SideTls {
  return tls.mode === 'verified' ? { ...tls, allowedName, allowedHosts } : tls;
}

export function letsIn({ allowedName, allowedHosts }: Admission, leaf: Names | undefined): boolean {
  if (allowedName !== undefined) return allowedName === leaf?.commonName;
  return allowedHosts?.some((host) => covers(leaf?.names ?? [], host)) ?? true;
}

/** A member's version and options. */
export interface Build {
  version: string;
  options: Record<string, string>;
}

export function buildOf({ declared }: Pick<DeclaredNode, 'declared'>): Build {
  return { version: declared.offer.version, options: optionsOf(declared.member) };
}

/** An option of the operator's own takes the place of Quorate's rule. */
export function canEnforce({ version, options }: Build, { allowedName, allowedHosts }: Admission): boolean {
  if (allowedName === undefined && allowedHosts === undefined) return true;
  if (Object.keys(options).some((name) => name.startsWith('peer-cert-allowed-'))) return false;
  return atLeast(version, !allowedHosts ? SINCE.commonName : allowedHosts.length > 1 ? SINCE.lists : SINCE.hostname);
}

/** The certificate that a node shows its peers now. */
export function shownBy({ settings, leaves }: MemberInstance): Leaf | undefined {
  return leaves[(settings && pairOf(settings.peer)?.cert) ?? ''];
}

/** The supplied certificates that the file has for the peer port: its members', and those of v2 proxies. */
export function suppliedToPeers(facts: Facts): { node: DeclaredNode; leaf: Leaf }[] {
  return callersOf(facts).flatMap((node) => {
    const leaf = node.declared.member.peer.tls.type === 'files' && node.declared.supplied.peer?.leaf;
    return leaf ? [{ node, leaf }] : [];
  });
}

function dialsPeers(member: MemberSpec | undefined): member is MemberSpec {
  return member !== undefined && (!isClientOrProxy(member) || member.mode?.startsWith('v2') === true);
}

/** One that is to be stopped comes into it when it is to join. */
function callersOf(facts: Facts): DeclaredNode[] {
  const waits = (node: MemberInstance): boolean =>
    facts.cluster !== undefined && isParked(node) && !entryOf(facts, node);
  return everythingDeclared(facts).filter((node) => dialsPeers(node.declared.member) && !waits(node));
}

function absentCallers(facts: Facts): MemberSpec[] {
  return [...absentMembers(facts), ...facts.absentClientsAndProxies].map(({ declared }) => declared).filter(dialsPeers);
}

/** Whether some peer may show a certificate that has not been seen. */
function hasUnseenPeers(facts: Facts): boolean {
  const unseen = (node: MemberInstance | undefined): boolean =>
    !node?.settings ||
    'peer-client-cert-file' in node.settings.options ||
    (node.foreign !== undefined && node.settings.peer.tls.mode === 'verified' && !(node.healthy && shownBy(node)));
  return absentCallers(facts).length > 0 || votersOf(facts).some((entry) => unseen(nodeOf(facts, entry)));
}

/**
 * The narrowest rule that this build can enforce and that refuses no peer. Addresses come first: a certificate has to
 * name its member's address anyway, so no renewal can fall outside them.
 */
export function narrowestAdmission(facts: Facts, build: Build): Admission {
  const leaves = peerLeaves(facts);
  const members = [...callersOf(facts).map(({ declared }) => declared.member), ...absentCallers(facts)];
  const declared = union(members.map(({ peer }) => peer.address));
  const listed = entriesOf(facts).flatMap(({ peerUrls }) => peerUrls.flatMap((url) => parseUrl(url)?.address ?? []));
  const unseen = hasUnseenPeers(facts);
  const byAddress = [...(unseen ? [] : [declared]), union(declared, listed)].map((allowedHosts) => ({ allowedHosts }));
  const candidates = [...byAddress, ...(unseen || !leaves[0] ? [] : sharedNames(leaves[0]))];
  return candidates.find((admission) => suits(admission, build, leaves)) ?? ANYONE;
}

function sharedNames({ commonName, names }: Names): Admission[] {
  const hosts = names.filter((name) => !isIpAddress(name) && !/^(\*|localhost\b)/.test(name));
  return [
    ...(PLAIN_NAME.test(commonName) ? [{ allowedName: commonName }] : []),
    ...hosts.map((host) => ({ allowedHosts: [host] })),
  ];
}

function peerLeaves(facts: Facts): Leaf[] {
  return [
    ...suppliedToPeers(facts).map(({ leaf }) => leaf),
    ...votingNodes(facts).flatMap((node) => shownBy(node) ?? []),
  ];
}

function suits(admission: Admission, build: Build, leaves: Leaf[]): boolean {
  return canEnforce(build, admission) && leaves.every((leaf) => letsIn(admission, leaf));
}

/** Whom a member with supplied certificates is to admit. A rule that works is narrowed only when that costs nothing. */
export function suppliedAdmission(facts: Facts, node: DeclaredNode): Admission {
  const [build, current] = [buildOf(node), admissionOf(node.settings?.peer.tls)];
  const wouldPause = votersOf(facts).length <= 2 && !same(current, ANYONE);
  const runs = node.settings !== undefined && entryOf(facts, node) !== undefined;
  const holds = hasUnseenPeers(facts) ? runs || node.foreign : runs && (wouldPause || !isSettled(facts));
  return holds && suits(current, build, peerLeaves(facts)) ? current : narrowestAdmission(facts, build);
}

/** No member is joining, leaving or under maintenance. */
function isSettled(facts: Facts): boolean {
  const members = callersOf(facts).filter(({ declared }) => !isClientOrProxy(declared.member));
  const voters = votingNodes(facts);
  return (
    voters.every((node) => isDeclared(node) && !isParked(node)) &&
    members.length === voters.length &&
    entriesOf(facts).length === voters.length
  );
}

/** The voters that would turn this node away for the names in this certificate. */
export function refusersOf(facts: Facts, node: MemberInstance, leaf: Names | undefined): MemberInstance[] {
  return votingNodes(facts).filter(
    ({ id, settings }) => id !== node.id && leaf !== undefined && !letsIn(admissionOf(settings?.peer.tls), leaf),
  );
}
