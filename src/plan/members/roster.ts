import { identityOf, isExpelled, newestRoster } from '../../model/cluster.js';
import type { Facts, Machine, MemberInstance } from '../../model/facts.js';
import {
  absentMembers,
  assignmentsOf,
  declaredNodes,
  entriesOf,
  entryOf,
  hasQuorum,
  votersOf,
} from '../../model/queries.js';
import type { Roster, RosterHost } from '../../model/record.js';
import type { HostSpec, Spec } from '../../spec/types.js';
import { onMachine } from '../../steps/place.js';
import type { Step } from '../../steps/step.js';
import { same, union } from '../../util/data.js';
import { formerAddresses } from '../checks/client-ties.js';
import { type Change, changeOf } from '../goal.js';
import { listNodes } from '../kubernetes/leave.js';
import { quorumOf } from '../quorum.js';
import { declaredMachines } from '../tls/authority.js';

/** A host is on the roster before anything else is put on it, and until it has been cleaned up. */
export function keepRoster(spec: Spec, facts: Facts): Change[] {
  return changeOf(storeRoster(facts, rosterOf(spec, facts)));
}

function rosterOf(spec: Spec, facts: Facts): Roster {
  const newest = newestRoster(facts.machines);
  const members = declaredNodes(facts);
  // A name may be listed twice, and the first is the file's.
  const knownIds = new Map(newest?.hosts.toReversed().map(({ member, memberId }) => [member, memberId]));
  const idOf = (member: string): string | undefined => {
    const node = members.find(({ name }) => name === member);
    return node ? entryOf(facts, node)?.id : knownIds.get(member);
  };
  const vacated = assignmentsOf(facts).flatMap(({ machine, assigned }) => (assigned.length === 0 ? machine : []));
  const content = {
    ...aftermathOf(facts, newest),
    hosts: [
      ...[...spec.etcd.members, ...spec.etcd.clientsAndProxies].map(({ name, host }) => ({
        member: name,
        memberId: idOf(name),
        ...addressOf(host),
      })),
      ...(newest?.hosts ?? []).filter((listing) => owesCleanUp(facts, listing, vacated)),
    ],
    nodes: listNodes(spec, facts),
    formerAddresses: formerAddresses(spec, facts),
    entries: hasQuorum(facts) ? entriesOf(facts).toSorted((a, b) => (a.id < b.id ? -1 : 1)) : (newest?.entries ?? []),
  };
  const revision = newest?.revision ?? 0;
  return { revision: same(newest, { revision, ...content }) ? revision : revision + 1, ...content };
}

/** What the last restore or recovery has left to remember. */
function aftermathOf(facts: Facts, roster: Roster | undefined): Partial<Roster> {
  if (!roster?.era) return {};
  const { era, restore, recovering, expelled = [], lost = [], silenced = [] } = roster;
  const returned = facts.nodes.filter(({ name }) => lost.includes(name));
  // Where the others have regained a quorum meanwhile, a recovery that was cut short may have left its survivor unfit.
  const serves = (id: string): boolean => facts.nodes.some((node) => node.healthy && entryOf(facts, node)?.id === id);
  const overtaken = hasQuorum(facts) ? (recovering?.ids ?? []).filter((id) => !serves(id)) : [];
  return {
    era,
    restore,
    recovering: hasQuorum(facts) ? undefined : recovering,
    expelled: union(expelled, returned.filter((node) => isExpelled(facts.machines, node)).flatMap(idsOf), overtaken),
    silenced: overtaken.length > 0 ? union(silenced, overtaken) : roster.silenced,
    lost: lost.filter((name) => absentMembers(facts).some(({ member }) => member === name)),
  };
}

export function idsOf(node: MemberInstance): string[] {
  return [identityOf(node)?.memberId, node.record?.memberId].filter((id) => id !== undefined);
}

/** The first roster of a new era, with these members struck off so that their data counts for nothing if they come back. */
export function rosterExpelling(spec: Spec, facts: Facts, ids: string[]): Roster {
  const { era = 0, expelled = [], silenced = [], revision, ...rest } = rosterOf(spec, facts);
  const known = ids.filter((id) => /^[\da-f]+$/.test(id));
  return {
    ...rest,
    revision: revision + 1,
    era: Math.max(facts.now, era + 1),
    expelled: union(expelled, known),
    silenced: union(
      silenced,
      silencedAmong(
        facts,
        known.filter((id) => !expelled.includes(id)),
      ),
    ),
    recovering: undefined,
  };
}

/** Those in reach are stopped for good. The rest can take writes of their own only if they are a quorum. */
function silencedAmong(facts: Facts, ids: string[]): string[] {
  const reached = facts.nodes.flatMap(idsOf);
  const voters = votersOf(facts);
  const away = voters.filter(({ id }) => !reached.includes(id));
  return voters.length > 0 && away.length < quorumOf(voters.length) ? ids : ids.filter((id) => reached.includes(id));
}

export function storeRoster(facts: Facts, roster: Roster): Step[] {
  const behind = declaredMachines(facts).filter((machine) => !same(machine.roster, roster));
  return behind.map((machine) => ({ ...onMachine(machine), action: 'store-roster', roster }));
}

function addressOf({ name, privileged, ssh }: HostSpec): Omit<RosterHost, 'member'> {
  return { host: name, user: ssh.user, port: ssh.port, privileged };
}

/** A dead host is struck off once its member is out: every later run would wait for it otherwise. */
function owesCleanUp(facts: Facts, listing: RosterHost, vacated: Machine[]): boolean {
  if (facts.absent.some((absent) => same(absent.listing, listing))) {
    const isIts = ({ id, name }: { id: string; name: string }): boolean =>
      listing.memberId ? id === listing.memberId : name === listing.member;
    return !hasQuorum(facts) || entriesOf(facts).some(isIts);
  }
  const { member: _, memberId: __, ...address } = listing;
  const machine = vacated.find(({ host }) => same(addressOf(host), address));
  if (!machine) return false;
  return (
    machine.roster !== undefined ||
    machine.hasBinaries ||
    machine.components.length > 0 ||
    facts.nodes.some((node) => node.machine === machine.id)
  );
}
