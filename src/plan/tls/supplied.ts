import { RENEWAL_WINDOW } from '../../catalog/certificate-policy.js';
import { optionsOf } from '../../catalog/options/in-force.js';
import { covers, type Leaf } from '../../model/certificate.js';
import type { Facts, Supplied } from '../../model/facts.js';
import { type DeclaredNode, everythingDeclared, votingNodes } from '../../model/queries.js';
import { SIDES } from '../../model/settings.js';
import { isClientOrProxy, type MemberSpec, type SideName, type TlsSpec } from '../../spec/types.js';
import { isIpAddress } from '../../util/address.js';
import { listed } from '../../util/data.js';
import { refusal } from '../../util/errors.js';
import { dateOf } from '../../util/time.js';
import { refusersOf, shownBy } from './peer-names.js';

interface Supply extends Supplied {
  node: DeclaredNode;
  side: SideName;
  tls: Extract<TlsSpec, { type: 'files' }>;
}

/** The sides on which it shows a certificate. */
function securedSides(member: MemberSpec): readonly SideName[] {
  if (!isClientOrProxy(member) || member.mode?.startsWith('v2')) return SIDES;
  return member.mode === 'gateway' ? [] : ['client'];
}

function suppliesOf(nodes: DeclaredNode[]): Supply[] {
  return nodes.flatMap((node) =>
    securedSides(node.declared.member).flatMap((side) => {
      const [{ tls }, supplied] = [node.declared.member[side], node.declared.supplied[side]];
      return tls.type === 'files' && supplied ? [{ ...supplied, node, side, tls }] : [];
    }),
  );
}

/** Checks the certificates of `tls: files` as etcd and its peers would, and names all that is wrong at once. */
export function checkSupplied(facts: Facts, nodes: DeclaredNode[]): void {
  const faults = suppliesOf(nodes).flatMap((supply) =>
    faultsOf(facts, supply).map((fault) => `${supply.node.host}: ${fault}`),
  );
  if (faults.length === 0) return;
  throw refusal(
    'certificate',
    ['the supplied certificates would not work:', ...new Set(faults)].join('\n  '),
    'Replace them on the hosts, or use `tls: managed`.',
  );
}

function faultsOf(facts: Facts, supply: Supply): string[] {
  const { missing, leaf, admin, trust, tls, side } = supply;
  if (missing.length > 0) return missing.map((path) => `${path} is missing or cannot be read`);
  if (trust.length === 0) return [`${tls.ca} holds no PEM certificate`];
  const doubters = side === 'peer' && leaf && chains(leaf, trust) ? peersThatDoubt(facts, leaf) : [];
  const { member } = supply.node.declared;
  const serves = !isClientOrProxy(member) || member.role === 'proxy';
  const own = [
    ...pairFaults(facts, supply, leaf && onlyServes(supply) ? { ...leaf, clientAuth: true } : leaf, tls.key),
    ...(leaf && serves ? servingFaults(supply, leaf) : []),
    ...(isClientOrProxy(member) && !supply.readable ? [`or its key cannot be read by the user ${member.user}`] : []),
    ...(doubters.length > 0 ? [`is not trusted by ${listed(doubters)}`] : []),
  ];
  const adminPaths = side === 'client' && !isClientOrProxy(member) ? tls.admin : undefined;
  return [
    ...own.map((fault) => `${tls.cert} ${fault}`),
    ...(adminPaths
      ? pairFaults(facts, supply, admin, adminPaths.key).map((fault) => `${adminPaths.cert} ${fault}`)
      : []),
  ];
}

function peersThatDoubt(facts: Facts, leaf: Leaf): string[] {
  return suppliesOf(everythingDeclared(facts))
    .filter(({ side, trust }) => side === 'peer' && trust.length > 0 && !chains(leaf, trust))
    .map(({ node }) => node.name);
}

/** A member that already runs with it does without etcd's JSON gateway, which is all that dials with it. */
function onlyServes({ node, side, tls }: Supply): boolean {
  return (
    side === 'client' &&
    tls.admin !== undefined &&
    node.settings?.client.tls.mode === 'verified' &&
    node.settings.client.tls.pair.cert === tls.cert
  );
}

function chains(leaf: Leaf, trust: string[]): boolean {
  return leaf.anchors.some((id) => trust.includes(id));
}

function pairFaults({ now, pki }: Facts, { trust, tls }: Supply, leaf: Leaf | undefined, keyPath: string): string[] {
  if (!leaf) return ['holds no PEM certificate'];
  const anchors = leaf.anchors.filter((id) => trust.includes(id));
  return [
    !leaf.keyMatches && `does not go with the key in ${keyPath}, or that key is encrypted`,
    anchors.length === 0 && `does not chain to a CA in ${tls.ca}`,
    anchors.length > 0 && anchors.every((id) => (pki.expiry[id] ?? now) < now) && 'comes from a CA that has expired',
    leaf.notAfter < now && `expired on ${dateOf(leaf.notAfter)}`,
    leaf.notBefore > now && `is not valid before ${dateOf(leaf.notBefore)}`,
    tls.clientAuth && !leaf.clientAuth && 'lacks the clientAuth usage, and etcd uses it as a client too',
  ].filter((fault) => fault !== false);
}

function servingFaults({ node, side }: Supply, leaf: Leaf): string[] {
  const { member, sourceAddresses } = node.declared;
  const unchecked = Object.entries(optionsOf(member)).some(
    ([name, value]) => name.endsWith('peer-skip-client-san-verification') && value === 'true',
  );
  // With a DNS name in the certificate, peers fall back on reverse look-ups, which cannot be foreseen here.
  const sources = side === 'peer' && !unchecked && leaf.names.every(isIpAddress) ? sourceAddresses : [];
  const required = [member[side].address, ...(side === 'client' ? member.sans : [])];
  return [
    ...(leaf.serverAuth ? [] : ['lacks the serverAuth usage']),
    ...required.filter((name) => !covers(leaf.names, name)).map((name) => `lacks the SAN ${name}`),
    ...sources
      .filter((address) => !required.includes(address) && !covers(leaf.names, address))
      .map((address) => `lacks the SAN ${address}, which its connections to peers come from`),
  ];
}

export function suppliedWarnings(facts: Facts): string[] {
  return [...refusalWarnings(facts), ...fileWarnings(facts)];
}

function refusalWarnings(facts: Facts): string[] {
  return votingNodes(facts).flatMap((node) => {
    const refusers = refusersOf(facts, node, shownBy(node)).map(({ name }) => name);
    return refusers.length > 0
      ? `The peer certificate of ${node.name} lacks the name that ${listed(refusers)} ask for, so it can make no new connection to them. Put back one with that name, or let them restart, which may take --allow outage.`
      : [];
  });
}

function fileWarnings(facts: Facts): string[] {
  return suppliesOf(everythingDeclared(facts)).flatMap(({ node, tls, leaf, readable }) => [
    ...(leaf && leaf.notAfter - facts.now < Math.min(RENEWAL_WINDOW, (leaf.notAfter - leaf.notBefore) / 3)
      ? [`${tls.cert} on ${node.host} expires on ${dateOf(leaf.notAfter)}.`]
      : []),
    ...(readable
      ? []
      : [
          `The user ${node.declared.member.user} cannot read ${tls.key} on ${node.host}, so etcd gets a copy. Run apply after each renewal.`,
        ]),
  ]);
}
