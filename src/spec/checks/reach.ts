import { hostPort, isLoopback, isWildcard, parseUrl } from '../../util/address.js';
import type { DiagnosticCollector } from '../diagnostic-collector.js';
import { type Draft, machineOf, SIDES } from '../member.js';
import type { HostSpec, SideSpec } from '../types.js';

/** Whether a connection to the advertised address can arrive. NAT may lead from one outer address to another. */
export function listensOnAdvertised({ address, port, listen, alsoListen = [] }: Omit<SideSpec, 'tls'>): boolean {
  const further = alsoListen.flatMap((url) => parseUrl(url) ?? []).filter((url) => url.port === port);
  const bound = [...listen, ...further.map((url) => url.address)];
  if (bound.some(isWildcard)) return true;
  if (!isLoopback(address)) return !bound.every(isLoopback);
  const own = address === 'localhost' ? ['localhost', '127.0.0.1', '::1'] : [address];
  return bound.some((each) => own.includes(each));
}

export function checkListening(members: Draft[], report: DiagnosticCollector): void {
  // Nobody dials the peer port of a sole member.
  const sides = SIDES.filter((side) => side === 'client' || members.length > 1);
  for (const side of sides) {
    for (const { spec, own, path, trusts } of members) {
      if (!trusts('host', 'address', `${side}Address`, `${side}Port`, 'listen', 'extraUrls')) continue;
      const { address, listen } = spec[side];
      if (isWildcard(address) || listensOnAdvertised(spec[side])) continue;
      const local = side === 'client' && !isLoopback(address) && listen[0];
      report.error(
        [...(own.listen?.[side] ? path : ['etcd']), 'listen', side],
        `${spec.name} tells ${side}s to connect to ${address}, but listens for them on ${listen.join(' and ')} only`,
        `Add that address or 0.0.0.0 to \`listen\`.${local ? ` To serve its own host alone, set the member's \`clientAddress: ${local}\`.` : ''}`,
      );
    }
  }
}

/** Proxies, clients and API servers are given every member's client URL, and a loopback one leads to their own host. */
export function checkLoopbackUsers(
  members: Draft[],
  users: { name: string; host: HostSpec }[],
  report: DiagnosticCollector,
): void {
  const urlOf = ({ spec: { client } }: Draft): string => hostPort(client.address, client.port);
  const placed = members.filter((member) => member.machine && member.trusts('address', 'clientAddress', 'clientPort'));
  for (const member of placed.filter(({ spec }) => isLoopback(spec.client.address))) {
    const served = placed.filter((other) => urlOf(other) === urlOf(member)).map(({ machine }) => machine);
    const stranded = users.find(({ host }) => !served.includes(machineOf(host)));
    if (!stranded) continue;
    report.error(
      [...member.path, 'clientAddress'],
      `${member.spec.name} serves clients at ${urlOf(member)}, which ${stranded.name} cannot reach from its host`,
      "Set the member's `clientAddress` to one that it can.",
    );
  }
}
