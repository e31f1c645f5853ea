import { parse } from 'yaml';
import { type Cipher, PLAIN } from '../model/kubernetes/encryption.js';
import type { SharedKeys } from '../model/kubernetes/record.js';
import type { ClusterSettings } from '../model/kubernetes/settings.js';
import { toYaml } from '../render/kubernetes/kubeadm-config.js';
import { shortHash } from '../util/hash.js';
import { deriveKey } from './keys.js';

type Provider = Record<string, { name?: string; keys?: { name: string; secret: string }[] } | null>;

interface Configuration {
  resources: { resources: string[]; providers: Provider[] }[];
}

/** Secrets in the clear stay readable, since an older snapshot may bring them back. Secret. */
export function encryptionConfiguration(keys: SharedKeys, stage: ClusterSettings['encryption']): string {
  const secret = deriveKey(keys, 'secrets').toString('base64');
  const providers = [{ secretbox: { keys: [{ name: `quorate-${shortHash(secret, 8)}`, secret }] } }, { identity: {} }];
  return toYaml({
    apiVersion: 'apiserver.config.k8s.io/v1',
    kind: 'EncryptionConfiguration',
    resources: [{ resources: ['secrets'], providers: stage === 'written' ? providers : providers.toReversed() }],
  });
}

/** What a configuration does with Secrets. Nothing for one that the API server could not read either. */
export function ciphersIn(text: string | undefined): Cipher[] | undefined {
  try {
    const { resources }: Configuration = parse(text ?? '', { logLevel: 'error' });
    const own = resources.filter((entry) => entry.resources.some((name) => ['secrets', '*.', '*.*'].includes(name)));
    return own.length > 0 ? own.flatMap(({ providers }) => providers.flatMap(ciphersOf)) : [{ name: PLAIN }];
  } catch {
    return undefined;
  }
}

function ciphersOf(provider: Provider): Cipher[] {
  return Object.entries(provider).flatMap(
    ([type, settings]): Cipher[] =>
      settings?.keys?.map(({ name, secret }) => ({ name: `${type}:${name}`, digest: shortHash(secret, 16) })) ?? [
        { name: type === PLAIN ? PLAIN : `${type}:${settings?.name}` },
      ],
  );
}

/** The name of the cipher that a value in etcd was written with. */
export function cipherOf(value: Uint8Array): string {
  const [, type, key] =
    /^k8s:enc:(\w+):v\d+:([^:]+):/.exec(Buffer.from(value.subarray(0, 512)).toString('latin1')) ?? [];
  return type ? `${type}:${key}` : PLAIN;
}
