import { urlOf } from '../../model/settings.js';
import { bindable, isIpAddress, isLoopback, isWildcard, type Url } from '../../util/address.js';
import { isPathFlag } from '../flags.js';
import { type Data, type DataMap, type Flags, isDataMap, type Place, type Setting } from '../model.js';
import { question, warning } from '../remarks.js';
import {
  CLIENT_URLS,
  canBind,
  PEER_URLS,
  type Peer,
  preferred,
  reachable,
  URL_FLAG,
  urlsOf,
  withUrls,
} from '../urls.js';
import { givenAddress, memberFlags, memberKey, setOption, withFlags } from './answers.js';
import { isOwnFile } from './own-files.js';
import { type Context, isOn, type Process, placeOf, proxyModeOf } from './process.js';
import type { Member } from './roster.js';

/** What a proxy's flags say of the proxy alone. */
const PROXY_FLAG = /^(proxy|(listen|advertise)-(client|peer)-urls)$/;
const PAIR_FLAG = /^(peer-)?(cert|key)-file$/;

/** A listed member beside its model, each with its peer URL. */
interface Likeness extends Context {
  name: string;
  to: Url;
  model: Member;
  from?: Url;
}

/**
 * A member that is only listed: the model's settings, with its own name and address in place of the model's. What else
 * is the model's own is asked for.
 */
export function modelled(entry: Peer, model: Member, context: Context): Member {
  const { name, process, entry: modelEntry } = model;
  const to = preferred(entry.urls) as Url;
  const stated = preferred(urlsOf(PEER_URLS, process.flags.get(PEER_URLS), []));
  const from = preferred(modelEntry?.urls ?? []) ?? stated;
  const likeness = { ...context, name: entry.name, to, model, from };
  const swap = swapper([
    [from && !isLoopback(from.address) ? from.address : '', to.address],
    [label(to.address) && label(from?.address ?? ''), label(to.address)],
    [/^(etcd|default|\d+)$/.test(name) ? '' : name, entry.name],
    [/^(default)?$/.test(name) ? 'default.etcd' : '', `${entry.name}.etcd`],
  ]);
  const given = memberFlags(entry.name, context.outside);
  const isProxy = proxyModeOf(process) !== undefined;
  const flags: Flags = new Map();
  for (const [flag, setting] of process.flags) {
    if (given.has(flag) || flag === PEER_URLS || (isProxy && PROXY_FLAG.test(flag))) continue;
    const value = isPathFlag(flag) || flag === 'host-whitelist' ? swap(setting.value) : setting.value;
    if (value === setting.value && PAIR_FLAG.test(flag)) checkShared(flag, setting, likeness);
    flags.set(flag, URL_FLAG.test(flag) ? movedUrls(flag, setting, likeness) : { ...setting, value });
  }
  const place = placeOf(process, 'initial-cluster');
  // The list is often left as it was when a cluster moves to https.
  const isStale = modelEntry && from?.secure === to.secure && !process.implied.has(PEER_URLS);
  const secure = isStale ? stated?.secure : undefined;
  flags.set(PEER_URLS, {
    value: entry.urls.map((url) => urlOf({ ...url, secure: secure ?? url.secure })).join(),
    place,
  });
  for (const [flag, url] of isProxy ? usualUrls(process, to) : []) {
    if (given.has(flag)) continue;
    flags.set(flag, { value: urlOf(url), place });
    askForFlag(flag, urlOf(url), place, `a proxy's settings do not give ${entry.name}'s ${flag}`, likeness);
  }
  const { state: _, service, runtime, ...rest } = process.settings ?? {};
  const settings = { ...rest, ...swapped({ service, runtime }, swap) };
  const { implied, version } = process;
  const own = { place: process.place, implied, version, admin: adminOf(swap, likeness), flags, settings };
  return { name: entry.name, entry, modelledOn: name, process: withFlags(own, given) };
}

function usualUrls(proxy: Process, to: Url): [flag: string, url: Url][] {
  const client = { secure: proxy.flags.has('cert-file') || isOn(proxy, 'auto-tls'), address: to.address, port: 2379 };
  const address = bindable(to.address);
  return [
    ['listen-peer-urls', { ...to, address }],
    ['listen-client-urls', { ...client, address }],
    [CLIENT_URLS, client],
  ];
}

function askForFlag(flag: string, likely: string, place: Place, message: string, { name, remarks }: Likeness): void {
  const hint = `Add ${name}'s file, or give ${setOption(memberKey(name, flag), likely)}`;
  remarks.push(question(place, message, hint, `${likely} is assumed`));
}

/** The model's URLs, as the listed member would have them. */
function movedUrls(flag: string, setting: Setting, likeness: Likeness): Setting {
  const { name, to, model, from } = likeness;
  const binds = flag.startsWith('listen');
  const isNeighbour = from?.address === to.address;
  const doubts = new Set<string>();
  const moved = withUrls(setting, (url) => {
    const isPeerPort = flag === 'listen-peer-urls' && url.port === from?.port;
    if (isNeighbour && !isPeerPort) doubts.add('port');
    // Members on one host tend to keep the same distance between their ports.
    const port = url.port + (from && (isNeighbour || isPeerPort) ? to.port - from.port : 0);
    const address = isNeighbour ? url.address : counterpart(url.address, binds, setting.place, likeness);
    if (address === undefined) doubts.add('address');
    // A member that is listed with another scheme than the model listens with that.
    const secure = isPeerPort && from?.secure !== to.secure ? to.secure : url.secure;
    return { ...url, secure, port, address: address ?? peerAddress(binds, to) };
  });
  const why = isNeighbour ? `it shares ${model.name}'s host` : `${model.name} has a further address there`;
  if (doubts.size > 0)
    askForFlag(flag, moved.value, setting.place, `nothing gives ${name}'s ${flag}, and ${why}`, likeness);
  return moved;
}

/** What the listed member has in place of one of the model's addresses. Nothing, if no key names that. */
function counterpart(address: string, binds: boolean, place: Place, likeness: Likeness): string | undefined {
  const { name, to, model, from, outside, remarks } = likeness;
  if (address === from?.address && isLoopback(address) === isLoopback(to.address)) return to.address;
  if (isLoopback(address) || (binds && isWildcard(address))) return address;
  if (isWildcard(address)) return to.address;
  const key = keyOf(address, likeness);
  if (!key) return undefined;
  const given = givenAddress(memberKey(name, key), outside);
  if (given !== undefined) return given;
  const use = key === 'address' ? 'listens on' : 'serves clients at';
  const message = `${model.name || 'this file'} ${use} ${address}, and nothing says what ${name} has in its place`;
  const hint = `Add ${name}'s file, or give ${setOption(memberKey(name, key), key === 'address' ? 'IP' : 'ADDRESS')}`;
  const assumed = isIpAddress(to.address) ? 'its peer address is assumed' : 'it will listen on every address';
  remarks.push(question(place, message, hint, assumed));
  return peerAddress(binds, to);
}

/** `address` is what the model binds behind its peer URL, and `clientAddress` what it tells clients. */
function keyOf(address: string, { model: { process }, from }: Likeness): string | undefined {
  const addressesOf = (flag: string): string[] =>
    urlsOf(flag, process.flags.get(flag), []).flatMap((url) => reachable(url.address) ?? []);
  const [peers, told] = [addressesOf('listen-peer-urls'), addressesOf(CLIENT_URLS)];
  const bound = [...peers, ...addressesOf('listen-client-urls')];
  const known = from?.address ?? '';
  const isBehind = !bound.includes(known) && (peers.length > 0 || told.includes(known));
  if (isBehind && address === bound[0]) return 'address';
  return address === told.find((each) => each !== from?.address) ? 'clientAddress' : undefined;
}

function peerAddress(binds: boolean, { address }: Url): string {
  return binds && !canBind(address) ? '0.0.0.0' : address;
}

function isModelsOwn(path: string, { name, to, model, from }: Likeness): boolean {
  const owner = { name: model.name, address: from?.address ?? '' };
  return isOwnFile(path, owner, { name, address: to.address });
}

function checkShared(flag: string, { value, place }: Setting, likeness: Likeness): void {
  const { name, to, model, remarks } = likeness;
  const isPeer = flag.startsWith('peer-');
  const listeners = model.process.flags.get(isPeer ? 'listen-peer-urls' : 'listen-client-urls')?.value ?? '';
  if (!(/https:/i.test(listeners) || (isPeer && to.secure)) || !isModelsOwn(value, likeness)) return;
  const message = `${flag} seems to be ${model.name || 'one host'}'s own, and nothing gives ${name}'s`;
  const hint = `Add ${name}'s file, or give ${setOption(memberKey(name, flag), 'PATH')}`;
  remarks.push(question(place, message, hint, 'it gets the same path'));
}

/** A member can do without: Quorate then calls it with the member's own certificate. */
function adminOf(swap: (text: string) => string, likeness: Likeness): Process['admin'] {
  const { name, model, remarks } = likeness;
  const { admin, place } = model.process;
  if (!admin) return undefined;
  const own = { cert: swap(admin.cert), key: swap(admin.key) };
  if (own.cert !== admin.cert || !isModelsOwn(admin.cert, likeness)) return own;
  const message = `the client certificate ${admin.cert} seems to be ${model.name}'s own, so ${name} gets none`;
  remarks.push(warning(place, message, 'Set `admin` under its `tls` if it does not accept its own certificate.'));
  return undefined;
}

/** A host's short name, if it has a number: a bare word, such as etcd, is in paths for other reasons. */
function label(address: string): string {
  return isIpAddress(address) ? '' : (/^[a-z][\w-]*\d(?=\.)/.exec(address)?.[0] ?? '');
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
