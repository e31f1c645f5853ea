import { posix } from 'node:path';
import { isIpAddress } from '../../util/address.js';

/** Words whose numbers count no hosts: formats, key sizes, versions and years. */
const NO_HOST = /(?<![a-z\d])(x509|k[38]s|pkcs\d+|(rsa|sha|ec|ecdsa|ed|p)-?\d{3,5}|v\d[\d.]*|20\d\d)(?![a-z\d])/g;
/** Kubespray puts the host's name after one of these. */
const PER_HOST = /^(member|node|admin)-(?!(key|cert|client|peer|server)\b)/;

export interface Named {
  name: string;
  address: string;
}

/** Whether a certificate's or key's path seems to name its owner's host, so that the other would have its own. */
export function isOwnFile(path: string, owner: Named, other: Named): boolean {
  if (owner.address === other.address) return false;
  const { dir, name } = posix.parse(path.toLowerCase());
  const stem = name.replace(NO_HOST, '');
  if (/\d/.test(stem) || PER_HOST.test(stem)) return true;
  const folders = dir.replace(NO_HOST, '');
  const number = /\d+$/.exec(owner.name)?.[0];
  if (number && folders.match(/\d+/g)?.some((each) => Number(each) === Number(number))) return true;
  const telling = wordsOf(owner.address).filter((word) => word !== 'etcd' && !wordsOf(other.address).includes(word));
  return !isIpAddress(owner.address) && wordsOf(`${folders}/${stem}`).some((word) => word === telling[0]);
}

function wordsOf(text: string): string[] {
  return text.match(/[a-z\d]+/g) ?? [];
}
