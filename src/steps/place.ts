import type { Facts, Machine, MemberInstance } from '../model/facts.js';
import type { MembershipEntry } from '../model/member.js';
import { nameOf, nodeOf } from '../model/queries.js';
import { urlOf } from '../model/settings.js';

export function onNode({ host, name, id }: MemberInstance): OnNode {
  return { host, member: name, node: id };
}

export function onMachine({ host, id }: Machine): OnMachine {
  return { host: host.name, machine: id };
}

export function onEntry(facts: Facts, entry: MembershipEntry): OnEntry {
  const peerUrl = entry.peerUrls[0] ?? '';
  const recorded = facts.nodes.find(({ settings }) => settings && urlOf(settings.peer) === peerUrl);
  const gone = facts.absent.find(({ listing }) => listing?.memberId === entry.id);
  const host = (nodeOf(facts, entry) ?? recorded ?? gone)?.host ?? peerUrl.replace(/^\w+:\/\/\[?|\]?:\d+$/g, '');
  return { host, member: nameOf(facts, entry), peerUrl };
}

/** The "host" of a step that concerns no single one. */
export const CLUSTER = '(cluster)';

/** Every step says where it happens, and to whom, in the file's own names. */
export interface Placed {
  host: string;
  member?: string;
}

export interface OnNode extends Placed {
  member: string;
  node: string;
}

export interface OnMachine extends Placed {
  machine: string;
}

/** A change to etcd's list of members. The entry's ID, and who is asked, are looked up when it runs. */
export interface OnEntry extends Placed {
  member: string;
  peerUrl: string;
}
