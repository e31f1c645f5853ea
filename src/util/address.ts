import { isIP, isIPv4, isIPv6 } from 'node:net';

/** One spelling per address, so that `[::1]` and `0:0:0:0:0:0:0:1` compare equal. */
export function canonicalAddress(text: string): string {
  const bare = text.replace(/^\[(.*)\]$/, '$1');
  if (isIPv6(bare) && !bare.includes('%')) return new URL(`http://[${bare}]`).hostname.slice(1, -1);
  return bare.toLowerCase();
}

export function isIpAddress(address: string): boolean {
  return isIP(address) !== 0;
}

export function isLoopback(address: string): boolean {
  return address === 'localhost' || address === '::1' || (isIPv4(address) && address.startsWith('127.'));
}

export function isWildcard(address: string): boolean {
  return address === '0.0.0.0' || address === '::';
}

/** Whether two listeners on one port would be in each other's way. */
export function addressesOverlap(a: string, b: string): boolean {
  return a === b || isWildcard(a) || isWildcard(b);
}

export function hostPort(address: string, port: number): string {
  return `${address.includes(':') ? `[${address}]` : address}:${port}`;
}

export function formatUrl(secure: boolean, address: string, port: number): string {
  return `${secure ? 'https' : 'http'}://${hostPort(address, port)}`;
}

export interface Url {
  secure: boolean;
  address: string;
  port: number;
}

/** The inverse of `formatUrl`. etcd's URLs always have a port, and never a path. */
export function parseUrl(text: string): Url | undefined {
  const [, scheme, host, digits] = /^(https?):\/\/(\[[\da-f:.]+\]|\w[\w.-]*):(\d{1,5})$/i.exec(text.trim()) ?? [];
  const port = Number(digits);
  if (!host || port < 1 || port > 65535) return undefined;
  return { secure: scheme?.toLowerCase() === 'https', address: canonicalAddress(host), port };
}

/** The one spelling of a host's name or address that URLs and certificates use. */
export function addressOf(host: string): string {
  return canonicalAddress(host).replace(/\.$/, '');
}

/** Tells a URL from a path, where the file takes either. */
export function isUrl(location: string): boolean {
  return /^[a-z][a-z0-9+.-]*:\/\//i.test(location);
}

/** etcd binds to addresses only. What a name resolves to on the host is not known here, and the wildcard includes it. */
export function bindable(address: string): string {
  if (isIpAddress(address)) return address;
  return address === 'localhost' ? '127.0.0.1' : '0.0.0.0';
}
