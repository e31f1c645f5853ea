import { parse } from 'yaml';
import { type Cipher, PLAIN, SECRETS } from '../model/kubernetes/encryption.js';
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

/** One entry of a configuration. */
export interface Rule {
  resources: string[];
  ciphers: Cipher[];
}

/** Nothing for a configuration that the API server could not read either. */
export function rulesIn(text: string | undefined): Rule[] | undefined {
  try {
    const { resources }: Configuration = parse(text ?? '', { logLevel: 'error' });
    return resources.map((entry) => ({
      resources: entry.resources.map(String),
      ciphers: entry.providers.flatMap(ciphersOf),
    }));
  } catch {
    return undefined;
  }
}

/** etcd's keys do not tell a built-in resource's group, so the wildcard of any built-in group may cover it. */
export function ciphersFor(rules: Rule[], resource: string): Cipher[] {
  const split = (name: string): string[] => /^([^.]*)\.?(.*)$/.exec(name)?.slice(1) ?? [];
  const [name, group] = split(resource);
  const covers = ([own, ownGroup = '']: string[]): boolean => {
    const builtIn =
      !group && (resource === SECRETS ? !ownGroup : !ownGroup.includes('.') || ownGroup.endsWith('.k8s.io'));
    return (own === name || own === '*') && (ownGroup === '*' || ownGroup === group || builtIn);
  };
  const own = rules.filter(({ resources }) => resources.map(split).some(covers));
  return own.length > 0 ? own.flatMap(({ ciphers }) => ciphers) : [{ name: PLAIN }];
}

const FOLDERS = new Map([
  ['minions', 'nodes'],
  ['controllers', 'replicationcontrollers'],
  ['ingress', 'ingresses'],
]);

/** Of a key under /registry/. */
export function resourceOf(key: string): string {
  const [, , first = '', second = ''] = key.split('/');
  if (first.includes('.')) return `${second}.${first}`;
  return first === 'services' && second === 'endpoints' ? second : (FOLDERS.get(first) ?? first);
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
