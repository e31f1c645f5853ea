import { posix } from 'node:path';
import { urlOf } from '../../model/settings.js';
import { isIpAddress, isLoopback, type Url } from '../../util/address.js';
import { isPathFlag } from '../flags.js';
import { type Data, type DataMap, type Flags, isDataMap, type Setting } from '../model.js';
import { isAddress, PEER_URLS, type Peer, preferred, urlsOf } from '../urls.js';
import { isOn, placeOf, proxyModeOf } from './process.js';
import type { Member } from './roster.js';

const URL_FLAG = /^(advertise-client|listen-\w+(-http)?)-urls$/;
/** What a proxy's flags say of the proxy alone. */
const PROXY_FLAG = /^(proxy|(listen|advertise)-(client|peer)-urls)$/;

/** A member that is only listed: the model's settings, with its own name and address in place of the model's. */
export function modelled(entry: Peer, { name, process, entry: modelEntry }: Member): Member {
  const to = preferred(entry.urls) as Url;
  const stated = preferred(urlsOf(PEER_URLS, process.flags.get(PEER_URLS), []));
  const from = preferred(modelEntry?.urls ?? []) ?? stated;
  const swap = swapper([
    [from && !isLoopback(from.address) ? from.address : '', to.address],
    [label(to.address) && label(from?.address ?? ''), label(to.address)],
    [/^(etcd|default|\d+)$/.test(name) ? '' : name, entry.name],
    [/^(default)?$/.test(name) ? 'default.etcd' : '', `${entry.name}.etcd`],
  ]);
  const flags: Flags = new Map();
  const isProxy = proxyModeOf(process) !== undefined;
  for (const [flag, { value, place }] of process.flags) {
    if (isProxy && PROXY_FLAG.test(flag)) continue;
    const urls = URL_FLAG.test(flag) ? urlsOf(flag, { value, place }, []) : undefined;
    const own = urls?.map((url) => urlOf(moved(url, flag, from, to))).join();
    if (own !== '') flags.set(flag, { value: own ?? (isPathFlag(flag) ? swap(value) : value), place });
  }
  const place = placeOf(process, 'initial-cluster');
  // The list is often left as it was when a cluster moves to https.
  const secure = modelEntry && !process.implied.has(PEER_URLS) ? stated?.secure : undefined;
  flags.set(PEER_URLS, {
    value: entry.urls.map((url) => urlOf({ ...url, secure: secure ?? url.secure })).join(),
    place,
  });
  if (!modelEntry && !flags.has('advertise-client-urls') && !flags.has('listen-client-urls')) {
    const hasTls = flags.has('cert-file') || isOn(process, 'auto-tls');
    flags.set('advertise-client-urls', { value: urlOf({ secure: hasTls, address: to.address, port: 2379 }), place });
  }
  const { state: _, service, runtime, ...rest } = process.settings ?? {};
  const settings = { ...rest, ...swapped({ service, runtime }, swap) };
  const { implied, version, admin } = process;
  return {
    name: entry.name,
    entry,
    modelledOn: name,
    process: { place: process.place, implied, version, admin, flags, settings },
  };
}

/** A host's short name, if it has a number: a bare word, such as etcd, is in paths for other reasons. */
function label(address: string): string {
  return isIpAddress(address) ? '' : (/^[a-z][\w-]*\d(?=\.)/.exec(address)?.[0] ?? '');
}

/** A file that has the model's number in its name, and that another member would be given as it is. */
export function unswappedFile(model: Member, other: Member): [flag: string, setting: Setting] | undefined {
  const number = /\d+$/.exec(model.name)?.[0];
  return [...model.process.flags].find(
    ([flag, { value }]) =>
      /(cert|key)-file$/.test(flag) &&
      other.process.flags.get(flag)?.value === value &&
      posix
        .basename(value)
        .match(/\d+/g)
        ?.some((each) => Number(each) === Number(number)),
  );
}

/** A URL of the model, as the member with the peer URL `to` would have it. */
function moved(url: Url, flag: string, from: Url | undefined, to: Url): Url {
  // Members on one host keep the same distance between their ports.
  const shifts = from?.address === to.address || (flag === 'listen-peer-urls' && url.port === from?.port);
  const port = url.port + (shifts && from ? to.port - from.port : 0);
  const binds = flag.startsWith('listen');
  if (isLoopback(url.address) || (binds && !isAddress(url.address))) return { ...url, port };
  // A name cannot be bound, and what it resolves to is not known.
  return { ...url, port, address: binds && !isIpAddress(to.address) ? '0.0.0.0' : to.address };
}

/** Replaces whole words only, so that `10.0.0.1` leaves `10.0.0.11` alone. */
function swapper(pairs: [string, string][]): (text: string) => string {
  const swaps = new Map(pairs.filter(([word]) => word !== ''));
  const words = [...swaps.keys()].sort((a, b) => b.length - a.length).map((word) => word.replace(/\W/g, '\\$&'));
  const pattern = new RegExp(`(?<![A-Za-z0-9])(?:${words.join('|')})(?![A-Za-z0-9])`, 'g');
  return (text) => text.replace(pattern, (word) => swaps.get(word) ?? word);
}

function swapped(map: DataMap, swap: (text: string) => string): DataMap {
  const within = (data: Data): Data => {
    if (Array.isArray(data)) return data.map(within);
    return isDataMap(data) ? swapped(data, swap) : typeof data === 'string' ? swap(data) : data;
  };
  return Object.fromEntries(
    Object.entries(map).map(([key, data]) => [key, data === undefined || key === 'type' ? data : within(data)]),
  );
}
