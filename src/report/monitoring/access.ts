import { optionsOf } from '../../catalog/options/in-force.js';
import { servesV2 } from '../../catalog/store-limits.js';
import type { Facts } from '../../model/facts.js';
import type { MemberSpec, Spec } from '../../spec/types.js';
import { formatUrl, isLoopback } from '../../util/address.js';
import { listed } from '../../util/data.js';
import { ownListener } from './scrape.js';

const METRICS_PORT = 2381;

/** Why a certificate that names no user could still read and write keys. `authOn` is unset if no member could tell. */
export function whyNotHarmless({ etcd }: Spec, { nodes }: Facts, authOn: boolean | undefined): string | undefined {
  if (authOn === undefined) return 'no member can tell whether auth is on';
  if (!authOn) return 'auth is off';
  if (etcd.auth?.enabled === false) return 'the file turns auth off';
  const v2 = nodes.find(({ settings }) => settings && servesV2(settings, settings.version) === true);
  return v2 && `${v2.name} serves the v2 API, which auth does not cover`;
}

/** How these members come to serve their metrics to a Prometheus that has no certificate. */
export function listenerAdvice(members: MemberSpec[]): string {
  const lacking = members.filter((member) => ownListener(optionsOf(member), member.client.address)?.secure !== false);
  const then = 'run `quorate apply`, and then this command again.';
  if (lacking.length === 0) return `The file has a metrics listener that the members do not run yet: ${then}`;
  const line = (address: string, port: number): string => `\`listen-metrics-urls: ${formatUrl(false, address, port)}\``;
  const apart = new Set(members.map(({ host }) => host.name)).size === members.length;
  if (apart && !members.some(({ client }) => isLoopback(client.address)))
    return `Add the line ${line('0.0.0.0', METRICS_PORT)} under etcd.options, ${then}`;
  const taken = members.flatMap(({ client, peer }) => [client.port, peer.port]);
  const first = Math.max(...taken) + 1;
  const lines = lacking.map(
    ({ name, client }, i) => `${line(client.listen[0] ?? client.address, first + i)} for ${name}`,
  );
  return `Under each member's \`options\`, add the line ${listed(lines)}; ${then}`;
}
