import { same, union } from '../data.js';
import { issuedPair, pairOf, SIDES } from '../etcd/settings.js';
import type { Account } from '../host/accounts.js';
import type { Facts, Node } from '../observe/facts.js';
import type { Leaf } from '../pki/certificate.js';
import { ADMIN_NAME, CA_LIFETIME, LEAF_LIFETIME, RENEWAL_WINDOW } from '../pki/policy.js';
import { isWildcard, parseUrl } from '../spec/address.js';
import { isGuest, type SideName, type Spec } from '../spec/types.js';
import { DAY } from '../time.js';
import { accountOf, healthGate } from './launch.js';
import { type Change, changeOf, type OnNode, type Origin, type Step, type StepOf } from './step.js';
import { bySide, COMMON_NAMES, currentStance, type Stance } from './tls.js';
import { hasQuorum, isDeclared, onNode, votingNodes } from './view.js';

/** A reason to reissue a certificate that would still do. */
export type Staleness = (leaf: Leaf, names: string[]) => boolean;

export type Request = Omit<StepOf<'certificate'>, keyof OnNode | 'action'>;

/** The step that puts a certificate in place, unless the one that is there will do. */
export function issueStep(facts: Facts, node: Node, request: Request, stale?: Staleness): Step[] {
  const { path, origin, names } = request;
  const leaf = node.leaves[path];
  if ('issuer' in origin && leaf && isFit(facts, leaf, origin.issuer, names) && !stale?.(leaf, names)) return [];
  // A name is only dropped on purpose: members that are about to leave may still rely on it.
  return [
    { ...onNode(node), action: 'certificate', ...request, names: stale || !leaf ? names : union(names, leaf.names) },
  ];
}

/** The steps that give a node the certificates that these stances show. None of them needs a restart. */
export function certify(
  facts: Facts,
  node: Node,
  stances: Record<SideName, Stance | undefined>,
  { account = node.settings, stale }: { account?: Account; stale?: Staleness } = {},
): Step[] {
  const user = account && accountOf(account);
  const step = (path: string, origin: Origin, commonName: string, names: string[], reader?: Account): Step[] =>
    issueStep(facts, node, { path, origin, commonName, names, reader }, stale);
  return SIDES.flatMap((side) => {
    const stance = stances[side];
    const path = stance && pairOf(stance)?.cert;
    if (!stance?.origin || !path) return [];
    if ('copy' in stance.origin) {
      const copied = node.leaves[path]?.id === node.declared?.supplied[side]?.leaf?.id;
      return copied ? [] : step(path, stance.origin, '', [], user);
    }
    const admin = side === 'client' ? step(issuedPair(node.folder, 'admin').cert, stance.origin, ADMIN_NAME, []) : [];
    return [...step(path, stance.origin, COMMON_NAMES[side], namesOf(node, side), user), ...admin];
  });
}

/** Beside the CA's key, a short life would protect nothing, and only end a cluster that is left alone. */
export function lifetimeOf({ pki }: Facts, { declared }: Node, issuer: string): number {
  const besideKey = issuer !== pki.supplied && !(declared && isGuest(declared.member));
  return besideKey ? CA_LIFETIME : LEAF_LIFETIME;
}

/** When a certificate that is issued for this node now would expire. */
export function leafEnd(facts: Facts, node: Node, issuer: string): number {
  return Math.min(facts.now + lifetimeOf(facts, node, issuer), facts.pki.expiry[issuer] ?? Number.POSITIVE_INFINITY);
}

/** Whether it was issued while the CA's key was kept elsewhere than now, or for two years regardless. */
function hasWrongLife(facts: Facts, node: Node, { anchors, notAfter }: Leaf): boolean {
  const { supplied, stored, expiry } = facts.pki;
  const issuer = [supplied, stored?.signer].find((id) => id !== undefined && anchors.includes(id));
  if (issuer === undefined || expiry[issuer] === undefined) return false;
  const excess = notAfter - leafEnd(facts, node, issuer);
  return issuer === supplied ? excess > RENEWAL_WINDOW : excess < -DAY;
}

export function isFit({ now, pki }: Facts, leaf: Leaf, issuer: string, names: string[]): boolean {
  // No certificate outlives its CA, so renewing under an ageing CA gains nothing.
  const renewable = (pki.expiry[issuer] ?? Number.POSITIVE_INFINITY) > leaf.notAfter + DAY;
  const due = renewable && leaf.notAfter - now < RENEWAL_WINDOW;
  return leaf.anchors.includes(issuer) && !due && names.every((name) => leaf.names.includes(name));
}

export function namesOf({ settings, declared }: Node, side: SideName): string[] {
  const sides = [settings?.[side], declared?.member[side]].filter((known) => known !== undefined);
  return union(
    ['localhost', '127.0.0.1', '::1'],
    sides.flatMap(({ address, listen }) => [address, ...listen]).filter((own) => !isWildcard(own)),
    sides
      .flatMap(({ alsoListen = [], alsoAdvertise = [] }) => [...alsoListen, ...alsoAdvertise])
      .flatMap((url) => parseUrl(url) ?? [])
      .flatMap(({ secure, address }) => (secure && !isWildcard(address) ? [address] : [])),
    declared?.member.sans ?? [],
    (side === 'peer' && declared?.sourceAddresses) || [],
  );
}

export function recertify(facts: Facts, nodes: Node[], stale?: Staleness): Step[] {
  return nodes.flatMap((node) =>
    certify(
      facts,
      node,
      bySide((side) => currentStance(facts, node, side)),
      { stale },
    ),
  );
}

/** Replaces certificates that are missing, near their end or short of a name. It needs no healthy cluster. */
export function* renewCertificates(_: Spec, facts: Facts): Iterable<Change> {
  const voters = votingNodes(facts);
  const steps = recertify(
    facts,
    voters.filter((node) => isDeclared(node) || !hasQuorum(facts)),
  );
  const cured = voters.filter(
    (node) => node.process && !node.healthy && steps.some(({ member }) => member === node.name),
  );
  if (steps.length > 0) yield { stages: [steps, healthGate(facts, cured)] };
}

/** Reissues certificates that work, but have a name that the file no longer has, or the wrong lifetime. */
export function pruneCertificates(_: Spec, facts: Facts): Change[] {
  const voters = votingNodes(facts);
  if (facts.absent.length > 0 || !voters.every(isDeclared)) return [];
  return changeOf(
    voters.flatMap((node) =>
      recertify(facts, [node], (leaf, names) => !same(leaf.names, names) || hasWrongLife(facts, node, leaf)),
    ),
  );
}
