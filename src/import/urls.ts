import { itemsOf } from '../catalog/options/values.js';
import { isHostName } from '../spec/names.js';
import { canonicalAddress, formatUrl, isIpAddress, isLoopback, isWildcard, type Url } from '../util/address.js';
import { same } from '../util/data.js';
import { quoted } from '../util/words.js';
import type { Remark, Setting } from './model.js';
import { error, warning } from './remarks.js';

export const PEER_URLS = 'initial-advertise-peer-urls';
export const CLIENT_URLS = 'advertise-client-urls';
/** The flags that hold a process's own URLs. */
export const URL_FLAG = /^(advertise-client|initial-advertise-peer|listen-\w+(-http)?)-urls$/;

export interface Peer {
  name: string;
  urls: Url[];
}

const URL_FORM = /^(https?):\/\/(?:[^/@]*@)?(\[[^\]]*\]|[^:/]*):(\d{1,5})\/?$/i;
/** What documentation writes where an address belongs. */
const PLACEHOLDER =
  /^([x*]{1,3}\.)|\.[x*]{1,3}$|^(your|my)[-_]?(\w+[-_])?(ip|host|address)|^(change|replace)[-_]?me$|^todo$|_(ip|address)$|^(ip|ip[-_]?addr(ess)?)$/;

export function sameUrl(a: Url, b: Url): boolean {
  return a.port === b.port && (a.address === b.address || (isLoopback(a.address) && isLoopback(b.address)));
}

/** The first that other hosts can reach, and of those the one on today's port rather than etcd 2's. */
export function preferred(urls: Url[]): Url | undefined {
  const remote = urls.filter(({ address }) => !isLoopback(address));
  const candidates = remote.length > 0 ? remote : urls;
  return candidates.find(({ port }) => port !== 4001 && port !== 7001) ?? candidates[0];
}

/** Whether a client could dial it. */
export function isAddress(address: string): boolean {
  return isHostName(address) && !isWildcard(address) && !PLACEHOLDER.test(address);
}

export function urlsOf(flag: string, setting: Setting | undefined, remarks: Remark[]): Url[] {
  if (!setting) return [];
  return itemsOf(setting.value).flatMap((text) => parseUrl(flag, { ...setting, value: text }, remarks) ?? []);
}

/** The list with each URL changed. What is no TCP URL stays, for `urlsOf` to report. */
export function withUrls(setting: Setting, change: (url: Url) => Url): Setting {
  const items = itemsOf(setting.value).map((value) => {
    const url = parseUrl('', { ...setting, value }, []);
    const changed = url && change(url);
    return changed && !same(changed, url) ? formatUrl(changed.secure, changed.address, changed.port) : value;
  });
  return { ...setting, value: items.join() };
}

/** etcd binds addresses and `localhost`, and refuses any other name. */
export function canBind(address: string): boolean {
  return isIpAddress(address) || address === 'localhost';
}

export function isSocket(url: string): boolean {
  return /^unixs?:/.test(url);
}

/** The entries of `initial-cluster`, which names a member once for each of its URLs. */
export function peersOf(setting: Setting | undefined, remarks: Remark[]): Peer[] {
  if (!setting) return [];
  const peers = new Map<string, Url[]>();
  for (const entry of itemsOf(setting.value)) {
    const [, name, value] = /^([^=]+)=(.*)$/s.exec(entry)?.map((part) => part.trim()) ?? [];
    if (!name || value === undefined) {
      const hint = 'Write each entry as in etcd01=https://10.0.0.1:2380.';
      remarks.push(error(setting.place, `${quoted(entry)} in initial-cluster is not NAME=URL`, hint));
      continue;
    }
    const url = parseUrl('initial-cluster', { ...setting, value }, remarks);
    if (url) peers.set(name, [...(peers.get(name) ?? []), url]);
  }
  return [...peers].map(([name, urls]) => ({ name, urls }));
}

function parseUrl(flag: string, { value, place }: Setting, remarks: Remark[]): Url | undefined {
  if (isSocket(value)) {
    remarks.push(warning(place, `${value} in ${flag} is dropped: Quorate serves over TCP only`));
    return undefined;
  }
  const [, scheme, host = '', port] = URL_FORM.exec(value) ?? [];
  if (!scheme || Number(port) < 1 || Number(port) > 65535) {
    const hint = 'etcd takes a scheme, a host and a port, as in https://10.0.0.1:2379.';
    remarks.push(error(place, `${quoted(value)} in ${flag} is not a URL of etcd`, hint));
    return undefined;
  }
  const address = canonicalAddress(host).replace(/\.$/, '') || '0.0.0.0';
  return { secure: scheme.toLowerCase() === 'https', address, port: Number(port) };
}

/** The address, unless it is one that only its own host can use. */
export function reachable(address: string | undefined): string | undefined {
  return address && !isWildcard(address) && !isLoopback(address) ? address : undefined;
}
