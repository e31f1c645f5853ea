// Where Go, and so etcd, is stricter than OpenSSL.
import type { X509Certificate } from 'node:crypto';

const EXTENSIONS_TAG = 0xa3;
const NAME_CONSTRAINTS = Buffer.from('0603551d1e', 'hex');
/** The tags of the kinds of name that Go can constrain: email, DNS, URI and IP. */
const KNOWN_NAMES = [0x81, 0x82, 0x86, 0x87];

/** Why Go would accept no certificate below this CA. */
export function whyGoRefuses({ raw }: X509Certificate): string | undefined {
  const fields = partsOf(raw).slice(0, 1).flatMap(partsOf);
  const extensions = fields
    .filter(([tag]) => tag === EXTENSIONS_TAG)
    .flatMap(partsOf)
    .flatMap(partsOf)
    .map(partsOf);
  // Only a critical extension has three parts: its name, the mark and its value.
  const [, , value] = extensions.find(([name]) => name?.equals(NAME_CONSTRAINTS)) ?? [];
  // That holds a sequence of the permitted and the excluded subtrees, each a list of sequences that begin with a name.
  const subtrees = value ? partsOf(value).flatMap(partsOf).flatMap(partsOf) : [];
  const isKnown = subtrees.every((subtree) => KNOWN_NAMES.includes(partsOf(subtree)[0]?.[0] ?? 0));
  return isKnown
    ? undefined
    : 'it has a critical constraint on a kind of name that etcd cannot check, such as a directory name';
}

/** The DER elements within one. */
function partsOf(element: Buffer): Buffer[] {
  const boundsAt = (at: number): [start: number, end: number] => {
    const first = element.readUInt8(at + 1);
    const digits = first < 0x80 ? 0 : first - 0x80;
    const start = at + 2 + digits;
    return [start, start + (digits ? element.readUIntBE(at + 2, digits) : first)];
  };
  const parts: Buffer[] = [];
  for (let [at] = boundsAt(0); at < element.length; at = boundsAt(at)[1])
    parts.push(element.subarray(at, boundsAt(at)[1]));
  return parts;
}
