import type { InstalledComponent } from '../../model/component.js';
import type { Facts, Machine, MemberInstance } from '../../model/facts.js';
import type { MembershipEntry } from '../../model/member.js';

export function withComponent(facts: Facts, machine: string, id: string, installed?: InstalledComponent): Facts {
  return withMachine(facts, machine, ({ components }) => ({
    components: [...components.filter(({ component }) => component.id !== id), ...(installed ? [installed] : [])],
  }));
}

export function withNode(facts: Facts, id: string, change: (node: MemberInstance) => Partial<MemberInstance>): Facts {
  const update = <N extends MemberInstance>(node: N): N => (node.id === id ? { ...node, ...change(node) } : node);
  return { ...facts, nodes: facts.nodes.map(update), clientsAndProxies: facts.clientsAndProxies.map(update) };
}

export function withStatuses(facts: Facts, change: Partial<MemberInstance['status']>): Facts {
  return {
    ...facts,
    nodes: facts.nodes.map((node) => ({ ...node, status: node.status && { ...node.status, ...change } })),
  };
}

export function withMachine(facts: Facts, id: string, change: (machine: Machine) => Partial<Machine>): Facts {
  const machines = facts.machines.map((machine) => (machine.id === id ? { ...machine, ...change(machine) } : machine));
  return { ...facts, machines };
}

export function withEntries(facts: Facts, change: (entries: MembershipEntry[]) => MembershipEntry[]): Facts {
  return { ...facts, cluster: facts.cluster && { ...facts.cluster, entries: change(facts.cluster.entries) } };
}

export function withEntry(facts: Facts, peerUrl: string, change: Partial<MembershipEntry>): Facts {
  return withEntries(facts, (entries) =>
    entries.map((entry) => (entry.peerUrls.includes(peerUrl) ? { ...entry, ...change } : entry)),
  );
}
