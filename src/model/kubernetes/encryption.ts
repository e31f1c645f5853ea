/** One way to read or write Secrets in etcd. */
export interface Cipher {
  /** `PLAIN`, or a provider and its key's name, as in `aescbc:key1`. */
  name: string;
  /** Tells two keys of one name apart. */
  digest?: string;
}

export const PLAIN = 'identity';

/** A list of ciphers is one API server's. It writes with the first. */
export interface Encryption {
  /** The names of the ciphers that the Secrets in etcd were written with. */
  stored: string[];
  running: Cipher[][];
  wanted: Cipher[][];
}

export function holdsPlainSecrets({ encryption }: { encryption?: Encryption }): boolean {
  return encryption?.stored.includes(PLAIN) ?? false;
}
