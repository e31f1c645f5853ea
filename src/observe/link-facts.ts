import { hostPort } from '../spec/address.js';
import type { BrokenLink, Node } from './facts.js';

/** What is wrong with the calls from one node to the peer port that another has, or would have with `peer`. */
export function linkBetween(
  links: BrokenLink[],
  from: Node,
  to: Node,
  peer: { address: string; port: number } | undefined = to.settings?.peer,
): BrokenLink | undefined {
  return links.find(
    ({ machine, address, port }) => machine === from.machine && address === peer?.address && port === peer.port,
  );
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
