/** One way to read or write objects in etcd. */
export interface Cipher {
  /** `PLAIN`, or a provider and its key's name, as in `aescbc:key1`. */
  name: string;
  /** Tells two keys of one name apart. */
  digest?: string;
}

export const PLAIN = 'identity';

export const SECRETS = 'secrets';

/** Of one resource. A list of ciphers is one API server's, which writes with the first. */
export interface Encryption {
  /** As in `secrets` or `widgets.example.com`. A built-in one has no group. */
  resource: string;
  /** The names of the ciphers that its objects in etcd were written with. */
  stored: string[];
  running: Cipher[][];
  wanted: Cipher[][];
}

export function holdsPlainSecrets({ encryption = [] }: { encryption?: Encryption[] }): boolean {
  return encryption.some(({ resource, stored }) => resource === SECRETS && stored.includes(PLAIN));
}
