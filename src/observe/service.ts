// Whether a member that answers Quorate's reads also serves its peers and its clients.

import { quotaOf } from '../catalog/options/in-force.js';
import { isNearlyFull } from '../catalog/store-limits.js';
import { EtcdClient } from '../etcd/client.js';
import type { Endpoint } from '../etcd/dial.js';
import { complaintOf, PROBE_TIMEOUT } from '../etcd/probe.js';
import type { Host } from '../host/host.js';
import type { BrokenLink, MemberInstance } from '../model/facts.js';
import { describeLink, linkBetween } from '../model/links.js';
import { OUTSIDE } from '../model/outside.js';
import { localAddressOf, type Settings, urlOf } from '../model/settings.js';
import { same } from '../util/data.js';
import { formatBytes } from '../util/units.js';

/** Settings are on trial until they are recorded as working, and a member that fails its trial is not healthy. */
export function isOnTrial({ foreign, process, settings, record }: MemberInstance): boolean {
  return !foreign && process?.matchesSettings === true && !same(settings, record?.good);
}

export function withFault(node: MemberInstance, fault: string | undefined): MemberInstance {
  return fault && isOnTrial(node) ? { ...node, fault, complaint: fault, healthy: false } : { ...node, fault };
}

/** `nodes` are healthy here if they answer reads. Calls from the others may fail for reasons of their own. */
export function peerFault(
  node: MemberInstance,
  nodes: MemberInstance[],
  brokenLinks: BrokenLink[],
): string | undefined {
  const others = nodes.filter((other) => other !== node && other.healthy);
  const inbound = others.flatMap((other) => linkBetween(brokenLinks, other, node) ?? []);
  const outbound = others
    .flatMap((other) => linkBetween(brokenLinks, node, other) ?? [])
    .filter(({ cause }) => isOnTrial(node) && (cause === 'rejected' || node.status?.learner));
  const fromOutside = brokenLinks.filter(
    ({ machine, to }) => machine === OUTSIDE && to === node.name && isOnTrial(node),
  );
  const [link] = [...inbound, ...outbound, ...fromOutside];
  return link && describeLink(link);
}

/** `places` are the machines from which a client may call, the member's own first. */
export async function clientFault(
  node: MemberInstance & { settings: Settings },
  endpoint: Endpoint,
  places: Pick<Host, 'connect'>[],
): Promise<string | undefined> {
  const [url, write] = await Promise.all([urlFault(node, endpoint, places), writeFault(node, endpoint)]);
  return url ?? write;
}

async function urlFault(
  node: MemberInstance & { settings: Settings },
  endpoint: Endpoint,
  places: Pick<Host, 'connect'>[],
): Promise<string | undefined> {
  const { client } = node.settings;
  const before = (node.record?.good ?? node.record?.predecessor?.settings)?.client;
  const placeOf = (side = client): unknown[] => [side.address, side.port, side.listen];
  // The read has just gone to that very address. And new settings do not answer for what was so before them.
  if (localAddressOf(client) === client.address || (isOnTrial(node) && before && same(placeOf(before), placeOf())))
    return undefined;
  let complaint = '';
  for (const host of places) {
    try {
      const advertised = { ...endpoint, host, side: { ...client, listen: [client.address] } };
      const { clusterId } = await EtcdClient.use(advertised, PROBE_TIMEOUT, (etcd) => etcd.status());
      if (clusterId === node.status?.clusterId) return undefined;
      complaint = 'another cluster answers there';
    } catch (error) {
      complaint ||= complaintOf(error);
    }
  }
  return `clients cannot reach it at ${urlOf(client)}, which it advertises (${complaint})`;
}

async function writeFault(
  { settings, status }: MemberInstance & { settings: Settings },
  endpoint: Endpoint,
): Promise<string | undefined> {
  // An alarm is the whole cluster's, and is reported as that.
  if (!status || status.learner || status.alarms.length > 0) return undefined;
  // Near the quota, the attempt itself could raise the alarm.
  if (isNearlyFull(settings, status.dbSize)) {
    const quota = quotaOf(settings);
    return status.dbSize < quota ? undefined : `its database is over its quota of ${formatBytes(quota)}`;
  }
  return EtcdClient.use(endpoint, PROBE_TIMEOUT, (etcd) => etcd.proveWrite()).then(
    () => undefined,
    (error: unknown) => `it takes no writes (${complaintOf(error)})`,
  );
}
