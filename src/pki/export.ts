import { readFile } from 'node:fs/promises';
import type { KeyPair } from '../model/certificate.js';
import type { StoredKeys } from '../model/kubernetes/record.js';
import { invalid, messageOf } from '../util/errors.js';
import { keyMatches, parseCertificates } from './certificate.js';

/** The version of what `certs export` writes. Later releases must go on reading it. */
const FORMAT = 1;

/** At least one of them is set. */
export interface Exported {
  etcd?: KeyPair;
  kubernetes?: Omit<StoredKeys, 'since'>;
}

export function formatExport(name: string, keys: Exported): string {
  return `${JSON.stringify({ format: FORMAT, name, ...keys }, null, 2)}\n`;
}

export async function readExport(path: string): Promise<Exported> {
  const bad = (what: string, hint = 'Give the file that `quorate certs export` wrote.'): Error =>
    invalid('bad-export', `${path} ${what}`, hint);
  const text = await readFile(path, 'utf8').catch((error: unknown) => {
    throw bad(`cannot be read: ${messageOf(error).split(',')[0]}`);
  });
  const { format, etcd, kubernetes } = parse(text);
  if (typeof format === 'number' && format > FORMAT) throw bad('was written by a newer Quorate', 'Upgrade quorate.');
  const isAuthority = (pair: KeyPair | undefined): boolean => {
    const [certificate] = parseCertificates(String(pair?.cert));
    return certificate?.ca === true && keyMatches(certificate, String(pair?.key));
  };
  const pairs = [...(etcd || !kubernetes ? [etcd] : []), ...(kubernetes ? [kubernetes.ca, kubernetes.frontProxy] : [])];
  if (!pairs.every(isAuthority) || (kubernetes && typeof kubernetes.serviceAccount !== 'string'))
    throw bad('does not hold a CA and its key');
  return { etcd, kubernetes };
}

/** A parser's own message would quote the file, and so the key. */
function parse(text: string): { format?: unknown } & Exported {
  try {
    return { ...JSON.parse(text.replace(/^\ufeff/, '')) };
  } catch {
    return {};
  }
}
