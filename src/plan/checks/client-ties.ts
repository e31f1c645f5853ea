// The host of a client or proxy keeps no roster and no cluster ID. Where it points says whose it is.

import { newestRoster } from '../../model/cluster.js';
import type { HostComponent } from '../../model/component.js';
import type { Facts, Machine } from '../../model/facts.js';
import type { Roster } from '../../model/record.js';
import type { Spec } from '../../spec/types.js';
import { union } from '../../util/data.js';

export function clientComponentsOn({ components }: Machine): HostComponent[] {
  return components.map(({ component }) => component).filter(({ id }) => /^(client|proxy)-/.test(id));
}

/** The addresses of the members that a client or proxy was last given. */
export function addressesOf({ files, daemon }: HostComponent): string[] {
  const text = [...files.map(({ content }) => content), ...(daemon?.service.args ?? [])].join('\n');
  const [, urls = ''] = /^(?:export ETCDCTL_ENDPOINTS|--endpoints|--initial-cluster)=(.*)$/m.exec(text) ?? [];
  return addressesIn(urls);
}

function addressesIn(urls: string): string[] {
  return union([...urls.matchAll(/(?:\[([^\]]+)\]|([\w.-]+)):\d+/g)].map(([, v6, other = '']) => v6 ?? other));
}

function declaredAddresses({ etcd }: Spec): string[] {
  return etcd.members.flatMap(({ client, peer }) => [client.address, peer.address]);
}

function rememberedAddresses(roster: Roster | undefined): string[] {
  const urls = roster?.entries.flatMap(({ peerUrls }) => peerUrls) ?? [];
  return union(addressesIn(urls.join()), roster?.formerAddresses ?? []);
}

export function knownAddresses(spec: Spec, { nodes, machines }: Facts): string[] {
  const running = nodes.flatMap(({ settings }) => (settings ? [settings.client.address, settings.peer.address] : []));
  return union(declaredAddresses(spec), running, rememberedAddresses(newestRoster(machines)));
}

/** What the roster has to remember so that a client or proxy that lags behind the members is still known for ours. */
export function formerAddresses(spec: Spec, facts: Facts): string[] | undefined {
  const declared = declaredAddresses(spec);
  const lagging = facts.machines
    .flatMap(clientComponentsOn)
    .map(addressesOf)
    .filter((addresses) => !addresses.some((address) => declared.includes(address)));
  const unseen = facts.absentClientsAndProxies.length > 0 ? knownAddresses(spec, facts) : [];
  const former = union(...lagging, unseen).filter((address) => !declared.includes(address));
  return former.length > 0 ? former : undefined;
}
