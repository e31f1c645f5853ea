import { CA_LIFETIME, LEAF_LIFETIME } from '../catalog/certificate-policy.js';
import { isClientOrProxy } from '../spec/types.js';
import type { Facts, MemberInstance } from './facts.js';

/** Beside the CA's key, a short life would protect nothing, and only end a cluster that is left alone. */
export function lifetimeOf({ pki }: Facts, { declared }: MemberInstance, issuer: string): number {
  const besideKey = issuer !== pki.supplied && !(declared && isClientOrProxy(declared.member));
  return besideKey ? CA_LIFETIME : LEAF_LIFETIME;
}

/** When a certificate that is issued for this node now would expire. */
export function leafEnd(facts: Facts, node: MemberInstance, issuer: string): number {
  return Math.min(facts.now + lifetimeOf(facts, node, issuer), facts.pki.expiry[issuer] ?? Number.POSITIVE_INFINITY);
}
