// Two clusters of one name keep their records at the same paths, so a wrong host in the file looks like a right one.

import { identityOf, isExpelled, newestRoster } from '../../model/cluster.js';
import type { Facts, Machine, MemberInstance } from '../../model/facts.js';
import type { DataIdentity } from '../../model/member.js';
import { absentMembers, declaredNodes, entryOf, isDeclared, machineOf, votingNodes } from '../../model/queries.js';
import type { Spec } from '../../spec/types.js';
import { listed, union } from '../../util/data.js';
import { type QuorateError, refusal } from '../../util/errors.js';
import { addressesOf, clientComponentsOn, knownAddresses } from './client-ties.js';

/** Hosts whose records and rosters tie them to each other. */
interface Camp {
  machines: Machine[];
  marks: Set<string>;
  clusterIds: string[];
}

/** The ownership rule of every command: all hosts are one cluster's, or nobody's. No vote decides it. */
export function checkNoNamesake(spec: Spec, facts: Facts): void {
  const [ours, ...others] = campsOf(facts);
  if (ours && ours.clusterIds.length > 0) {
    const stranger = others.find((camp) => camp.clusterIds.length > 0 || isLeftByAnother(camp, ours));
    if (stranger) throw twoClusters(spec, facts, ours, stranger);
  }
  if (!facts.cluster) return;
  checkClientHosts(spec, facts, facts.machines.flatMap(authoritiesOn));
  checkKubernetesHosts(spec, facts);
}

/** The camp that has most of the file's members comes first. */
function campsOf(facts: Facts): Camp[] {
  let camps: Camp[] = [];
  for (const own of facts.machines.map((machine) => campOf(facts, machine))) {
    if (own.marks.size === 0 && !own.machines.some(({ authority }) => authority)) continue;
    const tied = [...camps.filter(({ marks }) => [...own.marks].some((mark) => marks.has(mark))), own];
    camps = [
      ...camps.filter((camp) => !tied.includes(camp)),
      {
        machines: tied.flatMap(({ machines }) => machines),
        marks: new Set(tied.flatMap(({ marks }) => [...marks])),
        clusterIds: union(...tied.map(({ clusterIds }) => clusterIds)),
      },
    ];
  }
  const weight = (camp: Camp): number =>
    camp.clusterIds.length > 0 ? nodesIn(facts, camp).filter(isDeclared).length : -1;
  return camps.sort((a, b) => weight(b) - weight(a));
}

/** A restore gives the cluster a new ID, but its roster names the members from before, which ties the two. */
function campOf(facts: Facts, machine: Machine): Camp {
  const nodes = facts.nodes.filter((node) => node.machine === machine.id);
  const identities = nodes.flatMap((node): Partial<DataIdentity> | [] =>
    node.record?.clusterId ? node.record : node.record?.bootstrap ? (identityOf(node) ?? []) : [],
  );
  const { entries = [], expelled = [], era } = machine.roster ?? {};
  const struckOff = nodes.some((node) => isExpelled(facts.machines, node));
  const clusterIds = identities.flatMap(({ clusterId }) => clusterId ?? []);
  const memberIds = [
    ...identities.flatMap(({ memberId }) => memberId ?? []),
    ...entries.filter(({ started }) => started).map(({ id }) => id),
    ...expelled,
  ];
  const eras = [era, struckOff ? newestRoster(facts.machines)?.era : undefined].filter((own) => own !== undefined);
  const marks = [
    ...clusterIds.map((id) => `cluster ${id}`),
    ...memberIds.map((id) => `member ${id}`),
    ...eras.map((own) => `era ${own}`),
  ];
  return { machines: [machine], marks: new Set(marks), clusterIds };
}

function nodesIn({ nodes }: Facts, { machines }: Camp): MemberInstance[] {
  return nodes.filter((node) => machines.some(({ id }) => id === node.machine));
}

function authoritiesOn({ authority }: Machine): string[] {
  return [authority?.signer, authority?.retiring].filter((id) => id !== undefined);
}

/** A roster or CA without a member. A create that died leaves those too, but its roster names our hosts. */
function isLeftByAnother({ machines }: Camp, ours: Camp): boolean {
  const authorities = ours.machines.flatMap(authoritiesOn);
  const hosts = ours.machines.map(({ host }) => host.name);
  return !machines.some(
    (machine) =>
      authoritiesOn(machine).some((id) => authorities.includes(id)) ||
      machine.roster?.hosts.some(({ host }) => hosts.includes(host)),
  );
}

function twoClusters(spec: Spec, facts: Facts, ours: Camp, stranger: Camp): QuorateError {
  const inFile = [...spec.etcd.members, ...spec.etcd.clientsAndProxies].map(({ host }) => host.name);
  const words = ({ machines, clusterIds }: Camp): string => {
    const hosts = machines.map(({ host }) => host.name);
    const named = hosts.filter((host) => inFile.includes(host));
    return `${listed(named.length > 0 ? named : hosts)} (${listed(clusterIds) || 'its roster or CA'})`;
  };
  const holder = nodesIn(facts, stranger).find(identityOf);
  return refusal(
    holder ? 'foreign-data' : 'foreign-record',
    `two clusters are named ${spec.name}: one is on ${words(ours)}, and another on ${words(stranger)}`,
    wayOut(stranger.machines[0], holder),
  );
}

function wayOut(machine: Pick<Machine, 'host' | 'layout'> | undefined, holder?: MemberInstance): string {
  const data = holder ? `, and move ${holder.dataDir} away` : '';
  return `Check the hosts in the file. If that other cluster is gone, delete ${machine?.layout.state} on ${machine?.host.name}${data}.`;
}

/** A client or proxy is ours if it points at one of our members, past or present, or trusts one of `authorities`. */
export function checkClientHosts(spec: Spec, facts: Facts, authorities: string[]): void {
  const known = knownAddresses(spec, facts);
  for (const machine of facts.machines) {
    for (const component of clientComponentsOn(machine)) {
      const addresses = addressesOf(component);
      const trusts = component.bundles.some(({ trust }) => trust.some((id) => authorities.includes(id)));
      if (trusts || addresses.length === 0 || addresses.some((address) => known.includes(address))) continue;
      throw refusal(
        'foreign-record',
        `${machine.host.name} has ${component.title} of another cluster named ${spec.name}, at ${listed(addresses)}`,
        wayOut(machine),
      );
    }
  }
}

function checkKubernetesHosts(spec: Spec, { kubernetes, machines }: Facts): void {
  const authorities = Object.values(kubernetes?.copies ?? {}).map(({ id }) => id);
  const hosts = (newestRoster(machines)?.nodes ?? []).map(({ host }) => host);
  // Without keys of our own, the nodes may be all that is left of ours.
  const stranger = kubernetes?.nodes.find(
    ({ record, authority, site }) =>
      record?.joined && authority && !authorities.includes(authority) && !hosts.includes(site.host.name),
  );
  if (!stranger || authorities.length === 0) return;
  throw refusal(
    'foreign-record',
    `${stranger.site.host.name} is the Kubernetes node ${stranger.name} of another cluster named ${spec.name}`,
    'Check the hosts in the file. That cluster lets go of the node once it leaves its file.',
  );
}

/**
 * Where our own hosts are empty or out of reach, a namesake's host is the only one with a story to tell, and leads to
 * all of that cluster. So the commands that take a whole cluster down want most of it in the file.
 */
export function checkMostlyInFile(spec: Spec, facts: Facts): void {
  const declared = declaredNodes(facts);
  const voters = votingNodes(facts);
  const outside = voters.filter(({ machine }) => !declared.some((node) => node.machine === machine));
  const inside = voters.filter((node) => !outside.includes(node));
  const onlyMembers = absentMembers(facts).length === 0 && declared.every((node) => entryOf(facts, node));
  if (onlyMembers || outside.length < inside.length || !outside.some(({ process }) => process)) return;
  const hostsOf = (nodes: MemberInstance[]): string =>
    listed(union(nodes.map((node) => machineOf(facts, node).host.name)));
  throw refusal(
    'foreign-data',
    `the cluster ${spec.name} that these hosts lead to (${facts.cluster?.id}) runs on ${hostsOf(outside)}, outside the file, and may be another of that name`,
    `Check ${hostsOf(inside) || 'the hosts'} in the file. If it is the right cluster, put its members in the file first.`,
  );
}
