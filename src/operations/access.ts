import type { Facts, MemberInstance } from '../model/facts.js';
import { absentMembers, votingNodes } from '../model/queries.js';
import { checkCreated } from '../plan/checks/ownership.js';
import { checkAuthority, clientSigner } from '../plan/tls/authority.js';
import type { Spec } from '../spec/types.js';
import { failure, refusal } from '../util/errors.js';
import { DAY, dateOf } from '../util/time.js';
import { absenceError } from './absence.js';
import type { Warn } from './options.js';
import type { RealWorld } from './real-world.js';

/** The facts, and a member whose settings say how the cluster is called. */
export async function findCluster(spec: Spec, world: RealWorld, warn: Warn): Promise<[Facts, MemberInstance]> {
  const facts = await world.observe();
  checkCreated(spec, facts);
  const members = votingNodes(facts).filter(({ settings }) => settings);
  const model = members.find(({ healthy }) => healthy) ?? members[0];
  const [absent] = facts.absent;
  if (!model) throw absent ? absenceError(absent) : failure('not-found', 'no member has data', 'See `quorate status`.');
  warn(absentMembers(facts).map(({ message }) => message));
  return [facts, model];
}

/** The CA that signs a client certificate of so many days. Warns if the certificate will end sooner. */
export function signerFor(spec: Spec, facts: Facts, days: number, warn: Warn): string {
  const signer = clientSigner(facts);
  if (!signer) {
    checkAuthority(spec, facts);
    const hint = 'Use `tls: managed` for clients, and apply.';
    throw refusal('not-managed', 'the members accept no CA whose key Quorate has', hint);
  }
  const end = facts.pki.expiry[signer] ?? Number.POSITIVE_INFINITY;
  checkUnexpired(facts, signer);
  if (end < facts.now + days * DAY) warn([`The certificate ends with its CA, on ${dateOf(end)}.`]);
  if (signer === facts.pki.stored?.retiring) {
    warn([
      'Not every member trusts the new CA yet, so this certificate is from the old one, and ends with the rotation.',
    ]);
  }
  return signer;
}

export function checkUnexpired({ pki, now }: Facts, signer: string): void {
  const end = pki.expiry[signer] ?? now;
  if (end >= now) return;
  throw refusal('ca-expired', `the CA expired on ${dateOf(end)}`, 'Run `quorate certs rotate --ca` first.');
}
