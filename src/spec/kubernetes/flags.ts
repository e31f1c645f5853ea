import type { KubernetesInput } from './schema.js';
import { COMPONENTS, type Component, type Flags, type KubernetesSpec, type Repeat } from './types.js';

export const ISSUER = 'service-account-issuer';
export const ENCRYPTION_CONFIG = 'encryption-provider-config';

/** Kubernetes takes these once for each value. Every other list is one flag, with commas. */
const REPEATABLE = [ISSUER, 'service-account-key-file', 'oidc-required-claim', 'tls-sni-cert-key'];

export function resolveFlags(input: KubernetesInput['args'] = {}): Pick<KubernetesSpec, 'args' | 'repeats'> {
  const args: Record<Component, Flags> = { apiServer: {}, controllerManager: {}, scheduler: {} };
  const repeats: Repeat[] = [];
  for (const component of COMPONENTS) {
    for (const [flag, values] of Object.entries(input[component] ?? {})) {
      const [first = '', ...others] = isRepeated(flag, values) ? values : [values.join()];
      args[component][flag] = first;
      repeats.push(...others.map((value) => ({ component, flag, value })));
    }
  }
  return { args, repeats };
}

/** One value of tls-sni-cert-key is itself a list: a certificate and its key. */
function isRepeated(flag: string, values: string[]): boolean {
  return REPEATABLE.includes(flag) && (flag !== 'tls-sni-cert-key' || values.every((value) => value.includes(',')));
}

/** The API servers compact etcd's history every five minutes, unless their interval is zero. */
export function compactsHistory({ args }: Pick<KubernetesSpec, 'args'>): boolean {
  return /[1-9]/.test(args.apiServer['etcd-compaction-interval'] ?? '5m');
}
