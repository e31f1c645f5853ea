import type { Leaf } from '../model/certificate.js';
import type { Facts } from '../model/facts.js';
import { ETCD_CLIENT, SERVING_CERT } from '../model/kubernetes/paths.js';
import { issuedPair, pairOf, SIDES, trustOf } from '../model/settings.js';
import { union } from '../util/data.js';

export interface ListedCertificate {
  /** Null for a CA. */
  member: string | null;
  host: string | null;
  use: 'ca' | 'peer' | 'client' | 'admin' | 'api-server' | 'etcd-client';
  id: string;
  /** The ID of the CA that it chains to. */
  issuer: string | null;
  path: string | null;
  names: string[];
  notAfter: string;
}

/** The CAs that members trust, and the certificates that they use. */
export function certificatesOf(facts: Facts): ListedCertificate[] {
  const nodes = facts.nodes.filter(({ settings }) => settings);
  const trusted = union(
    ...nodes.flatMap(({ settings }) => SIDES.map((side) => (settings ? trustOf(settings[side]) : []))),
  );
  const authorities = trusted.flatMap((id): ListedCertificate[] => {
    const end = facts.pki.expiry[id];
    const blank = { member: null, host: null, issuer: null, path: null, names: [] };
    return end === undefined ? [] : [{ ...blank, use: 'ca', id, notAfter: new Date(end).toISOString() }];
  });
  const leaves = nodes.flatMap(({ name, host, folder, settings, leaves: found }) =>
    [...SIDES, 'admin' as const].flatMap((use): ListedCertificate[] => {
      const path = (use === 'admin' ? issuedPair(folder, use) : settings && pairOf(settings[use]))?.cert ?? '';
      return listing(found[path], { member: name, host, use, path });
    }),
  );
  const ofNodes = (facts.kubernetes?.nodes ?? []).flatMap(({ name, site, control }) => [
    ...listing(control?.certificate, { member: name, host: site.host.name, use: 'api-server', path: SERVING_CERT }),
    ...listing(control?.issued, { member: name, host: site.host.name, use: 'etcd-client', path: ETCD_CLIENT }),
  ]);
  return [...authorities, ...leaves, ...ofNodes];
}

function listing(
  leaf: Leaf | undefined,
  place: Pick<ListedCertificate, 'member' | 'host' | 'use' | 'path'>,
): ListedCertificate[] {
  if (!leaf) return [];
  const { id, anchors, names, notAfter } = leaf;
  return [{ ...place, id, issuer: anchors[0] ?? null, names, notAfter: new Date(notAfter).toISOString() }];
}
