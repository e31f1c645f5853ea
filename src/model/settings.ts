import type { KeyPairPaths, RuntimeSpec, SideName, TlsSpec } from '../spec/types.js';
import { formatUrl, isWildcard } from '../util/address.js';
import { shortHash } from '../util/hash.js';
import type { Image } from './service.js';

/** All that a member runs with, and so all that takes a restart to change. Host records hold it as it is. */
export interface Settings {
  name: string;
  version: string;
  program: string;
  image?: Image;
  runtime: RuntimeSpec;
  service: string;
  user: string;
  group?: string;
  dataDir: string;
  /** Holds the member's certificates and whatever else its service reads. */
  folder: string;
  peer: Side;
  client: Side;
  options: Record<string, string>;
}

export interface Side {
  address: string;
  port: number;
  listen: string[];
  /** Further URLs to bind, and to advertise. */
  alsoListen?: string[];
  alsoAdvertise?: string[];
  /** Whether its URLs are https. A member can be equipped to dial https peers while it still listens on http. */
  secure: boolean;
  tls: SideTls;
}

export type SideTls =
  | { mode: 'none' }
  /** Verifies nobody. It shows `pair` if it has one, so that peers that do verify can accept it. */
  | { mode: 'auto'; pair?: KeyPairPaths }
  /** `trust` holds the sorted IDs of CAs. */
  | ({ mode: 'verified'; pair: KeyPairPaths; trust: string[]; clientAuth: boolean } & Admission);

/** Narrows whom a side accepts, of all that its CAs have signed. At most one of the two is set. */
export interface Admission {
  /** The one common name that it accepts. */
  allowedName?: string;
  /** It accepts a certificate that is good for one of these names or addresses. */
  allowedHosts?: string[];
}

/** How a member without data finds its cluster. etcd ignores it once there is data. */
export interface Bootstrap {
  state: 'new' | 'existing';
  token?: string;
  cluster: { name: string; peerUrl: string }[];
}

export const SIDES: readonly SideName[] = ['peer', 'client'];

/** Stands for a CA that a plan has yet to create. */
export const NEW_CA = 'new';

export function urlOf(side: Pick<Side, 'secure' | 'address' | 'port'>): string {
  return formatUrl(side.secure, side.address, side.port);
}

export function listenUrls({ secure, listen, port, alsoListen = [] }: Side): string[] {
  return [...new Set([...listen.map((address) => formatUrl(secure, address, port)), ...alsoListen])];
}

export function advertisedUrls(side: Side): string[] {
  return [...new Set([urlOf(side), ...(side.alsoAdvertise ?? [])])];
}

/** The address that reaches a listener from its own host. */
export function localAddressOf(side: Pick<Side, 'listen' | 'address'>): string {
  const address = side.listen.includes(side.address) ? side.address : (side.listen[0] ?? side.address);
  return isWildcard(address) ? '127.0.0.1' : address;
}

export function pairOf({ tls }: Pick<Side, 'tls'>): KeyPairPaths | undefined {
  return tls.mode === 'none' ? undefined : tls.pair;
}

export function trustOf({ tls }: Pick<Side, 'tls'>): string[] {
  return tls.mode === 'verified' ? tls.trust : [];
}

/** etcd reads its CAs once, at start. Naming the file after them shows in a process's arguments which ones it trusts. */
export function trustPath(folder: string, trust: string[]): string {
  return `${folder}/trust-${trust.includes(NEW_CA) ? NEW_CA : shortHash(trust.join(), 8)}.pem`;
}

export type LeafRole = SideName | 'admin';

/** Certificate and key share a file, since etcd rereads both at every handshake and one rename must swap them. */
export function issuedPair(folder: string, role: LeafRole): KeyPairPaths {
  return { cert: `${folder}/${role}.pem`, key: `${folder}/${role}.pem` };
}

/** The pair with which tools on a member's own host call it, if it asks for one. */
export function adminPairOf({ client, folder }: Settings, wanted?: TlsSpec): KeyPairPaths | undefined {
  const own = pairOf(client);
  if (own?.cert === issuedPair(folder, 'client').cert) return issuedPair(folder, 'admin');
  return own && wanted?.type === 'files' ? (wanted.admin ?? own) : own;
}

/** Where a supplied pair is copied if the service's user cannot read it in place. */
export function copiedPair(folder: string, side: SideName): KeyPairPaths {
  return { cert: `${folder}/${side}-copy.pem`, key: `${folder}/${side}-copy.pem` };
}

export function demandsCertificate({ tls }: Pick<Side, 'tls'>): boolean {
  return tls.mode === 'verified' && tls.clientAuth;
}
