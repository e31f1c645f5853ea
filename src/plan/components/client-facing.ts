import type { Facts } from '../../model/facts.js';
import { absentMembers, isDeclared, votingNodes } from '../../model/queries.js';
import { demandsCertificate, type Settings, type Side, trustOf, urlOf } from '../../model/settings.js';
import type { ProxySettings } from '../../render/proxy.js';
import type { SideName } from '../../spec/types.js';
import { groupBy } from '../../util/data.js';
import { clientSigner, serverAuthorities } from '../tls/authority.js';
import { bySide, currentTlsConfig } from '../tls/config.js';

/** The cluster as its clients and proxies meet it now. It is the same for all of them, so they share one. */
export interface ClientFacingCluster {
  endpoints: ProxySettings['members'];
  /** Unset while no member has settings. */
  tlsRequirements: Record<SideName, TlsRequirement | undefined>;
  clientSigner?: string;
}

type TlsRequirement = 'none' | 'auto' | VerifiedTls;

interface VerifiedTls {
  /** The CAs to trust for the members' certificates. */
  servers: string[];
  /** Only those CAs that every member accepts, so that a proxy lets in nobody whom one of them would refuse. */
  accepted: string[];
  demandsCertificate: boolean;
  issuer?: string;
}

export function clientFacingOf(facts: Facts): ClientFacingCluster {
  return {
    endpoints: endpointsOf(facts),
    tlsRequirements: bySide((side) => tlsRequirementOf(facts, side)),
    clientSigner: clientSigner(facts),
  };
}

function tlsRequirementOf(facts: Facts, side: SideName): TlsRequirement | undefined {
  const { model, alike } = prevailing(facts, side) ?? {};
  if (!model || !alike) return undefined;
  if (!model.secure) return 'none';
  if (model.tls.mode !== 'verified') return 'auto';
  return {
    servers: side === 'client' ? serverAuthorities(facts) : model.tls.trust,
    accepted: model.tls.trust.filter((id) => alike.every((own) => trustOf(own[side]).includes(id))),
    demandsCertificate: alike.some((own) => demandsCertificate(own[side])),
    issuer: shownIssuer(facts, side),
  };
}

/** The side that most members show, and the members that show one like it. They differ only half way through a change. */
function prevailing(facts: Facts, side: SideName): { model: Side; alike: Settings[] } | undefined {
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
  const away = absentMembers(facts).map(({ declared }) => declared);
  const like = (
    own: { address: string; port: number },
    side: SideName,
  ): ProxySettings['members'][number]['client'] => ({
    address: own.address,
    port: own.port,
    secure: alike[0]?.[side].secure ?? false,
  });
  // The order is written on hosts, so it must not follow the operator's locale.
  return [
    ...alike.map(({ client, peer }) => ({
      client: like(client, 'client'),
      peer: { ...like(peer, 'peer'), secure: peer.secure },
    })),
    ...away.map(({ client, peer }) => ({ client: like(client, 'client'), peer: like(peer, 'peer') })),
  ].sort((a, b) => urlOf(a.client).localeCompare(urlOf(b.client), 'en'));
}

/** A proxy's clients trust what the members' clients do, so it changes its CA when they do. */
function shownIssuer(facts: Facts, side: SideName): string | undefined {
  const origins = votingNodes(facts).flatMap((node) => currentTlsConfig(facts, node, side)?.origin ?? []);
  const issuers = origins.flatMap((origin) => ('issuer' in origin ? [origin.issuer] : []));
  return issuers.find((id) => id !== facts.pki.stored?.retiring) ?? issuers[0];
}
