// Whether the certificates that Quorate is to issue would be accepted, by the members and by their clients.

import { PEER_NAME } from '../../catalog/certificate-policy.js';
import { optionsOf } from '../../catalog/options/in-force.js';
import { itemsOf } from '../../catalog/options/values.js';
import { atLeast } from '../../catalog/version.js';
import { covers } from '../../model/certificate.js';
import { namesOf } from '../../model/certificate-names.js';
import type { Facts } from '../../model/facts.js';
import { type DeclaredNode, whyNotAllPresent } from '../../model/queries.js';
import { canonicalAddress } from '../../util/address.js';
import { firstFew } from '../../util/data.js';
import { refusal } from '../../util/errors.js';
import { SINCE } from './peer-names.js';

export function checkIssued(facts: Facts, members: DeclaredNode[]): void {
  if (members.length > 0) checkChain(facts);
  for (const node of members) {
    checkPeerRules(node, members);
    checkClientRule(node);
  }
}

function checkChain(facts: Facts): void {
  const { members = [], clients = [] } = facts.pki.objections ?? {};
  if (members.length > 0) {
    throw refusal(
      'ca-unfit',
      `the members would refuse certificates from tls.ca: ${members.join('; ')}`,
      "Use a CA that is valid now, and may sign for servers and clients, the members' addresses, localhost, 127.0.0.1 and ::1. Or supply the certificates with `tls: files`.",
    );
  }
  // What only clients mind must not keep a member from being repaired.
  if (clients.length === 0 || whyNotAllPresent(facts)) return;
  throw refusal(
    'ca-unfit',
    `a client that trusts the top of the chain in tls.ca would refuse the members' certificates: ${clients.join('; ')}`,
    'Renew or replace the CAs above the signing one. If clients trust the signing CA itself, leave the others out of its file.',
  );
}

/** Before it took lists, etcd read the whole value as one name. */
function allowedBy({ declared: { member, offer } }: DeclaredNode, option: string): string[] {
  const value = optionsOf(member)[option];
  if (!value) return [];
  return atLeast(offer.version, SINCE.lists) ? itemsOf(value) : [value];
}

function checkPeerRules(node: DeclaredNode, members: DeclaredNode[]): void {
  const callers = members.filter((other) => other !== node && other.declared.member.peer.tls.type === 'managed');
  if (callers.length === 0) return;
  const commonNames = allowedBy(node, 'peer-cert-allowed-cn');
  if (commonNames.length > 0 && !commonNames.includes(PEER_NAME)) {
    throw refusal(
      'certificate',
      `peer-cert-allowed-cn on ${node.name} would refuse every member: managed peer certificates are named ${PEER_NAME}`,
      'Remove the option. Quorate admits only that name by itself.',
    );
  }
  const hosts = allowedBy(node, 'peer-cert-allowed-hostname').map(canonicalAddress);
  const refused = callers.filter((other) => !hosts.some((host) => covers(namesOf(other, 'peer'), host)));
  if (hosts.length === 0 || refused.length === 0) return;
  throw refusal(
    'certificate',
    `peer-cert-allowed-hostname on ${node.name} would refuse the managed certificate of ${firstFew(refused.map(({ name }) => name))}`,
    "Remove the option, or add a name that it allows to the members' `sans`.",
  );
}

function checkClientRule(node: DeclaredNode): void {
  if (
    node.declared.member.client.tls.type !== 'managed' ||
    allowedBy(node, 'client-cert-allowed-hostname').length === 0
  )
    return;
  throw refusal(
    'certificate',
    `client-cert-allowed-hostname on ${node.name} would refuse Quorate and every client: managed client certificates have no host name`,
    'Remove the option, or supply certificates that have the name with `tls: files`.',
  );
}
