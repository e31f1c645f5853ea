import { hostPort } from '../util/address.js';
import type { BrokenLink, Facts, MemberInstance } from './facts.js';

/** What is wrong with the calls from one node to the peer port that another has, or would have with `peer`. */
export function linkBetween(
  links: BrokenLink[],
  from: MemberInstance,
  to: MemberInstance,
  peer: { address: string; port: number } | undefined = to.settings?.peer,
): BrokenLink | undefined {
  // A firewall stops all the members on a machine, and a certificate only its own.
  const stops = (link: BrokenLink): boolean =>
    link.machine === from.machine && (link.cause !== 'rejected' || link.from === from.name);
  return links.find((link) => stops(link) && link.address === peer?.address && link.port === peer.port);
}

const CAUSES: Record<BrokenLink['cause'], string> = {
  closed: 'the connection is refused',
  silent: 'there is no answer',
  rejected: 'the TLS handshake fails',
};

export function describeLink({ from, to, side, address, port, cause, firewall }: BrokenLink): string {
  const filter = firewall ? `, and there is a firewall: ${firewall}` : '';
  return `${from} cannot reach the ${side} port of ${to}, ${hostPort(address, port)} (${CAUSES[cause]}${filter})`;
}

/** The links as they should be once a member has new settings or certificates: only a firewall's silence lasts. */
export function withLinksRenewed(facts: Facts, { name }: MemberInstance): Facts {
  const brokenLinks = facts.brokenLinks.filter(
    ({ from, to, cause }) => !((cause === 'rejected' && from === name) || (cause !== 'silent' && to === name)),
  );
  return { ...facts, brokenLinks };
}
