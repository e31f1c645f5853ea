import { groupBy } from '../data.js';
import type { ProxySettings } from '../etcd/proxy.js';
import { type Settings, type Side, urlOf } from '../etcd/settings.js';
import type { Facts } from '../observe/facts.js';
import type { SideName } from '../spec/types.js';
import { currentStance } from './tls.js';
import { absentMembers, isDeclared, votingNodes } from './view.js';

/** The side that most members show, and the members that show one like it. They differ only half way through a change. */
export function prevailing(facts: Facts, side: SideName): { model: Side; alike: Settings[] } | undefined {
  const voters = votingNodes(facts);
  const staying = voters.some(isDeclared) ? voters.filter(isDeclared) : voters;
  const settings = staying.flatMap((node) => node.settings ?? []);
  const groups = [...groupBy(settings, (own) => `${own[side].secure} ${own[side].tls.mode}`).values()];
  const [alike] = groups.sort((a, b) => b.length - a.length);
  return alike?.[0] && { model: alike[0][side], alike };
}

/** A member that is out of reach stays on the list, or each of its absences would restart every proxy. */
export function endpointsOf(facts: Facts): ProxySettings['members'] {
  const { alike = [] } = prevailing(facts, 'client') ?? {};
  const away = absentMembers(facts).flatMap(({ declared }) => declared ?? []);
  const like = (
    own: { address: string; port: number },
    side: SideName,
  ): ProxySettings['members'][number]['client'] => ({
    address: own.address,
    port: own.port,
    secure: alike[0]?.[side].secure ?? false,
  });
  return [
    ...alike.map(({ client, peer }) => ({
      client: like(client, 'client'),
      peer: { ...like(peer, 'peer'), secure: peer.secure },
    })),
    ...away.map(({ client, peer }) => ({ client: like(client, 'client'), peer: like(peer, 'peer') })),
  ].sort((a, b) => urlOf(a.client).localeCompare(urlOf(b.client)));
}

/** A proxy's clients trust what the members' clients do, so it changes its CA when they do. */
export function shownIssuer(facts: Facts, side: SideName): string | undefined {
  const origins = votingNodes(facts).flatMap((node) => currentStance(facts, node, side)?.origin ?? []);
  const issuers = origins.flatMap((origin) => ('issuer' in origin ? [origin.issuer] : []));
  return issuers.find((id) => id !== facts.pki.stored?.retiring) ?? issuers[0];
}
