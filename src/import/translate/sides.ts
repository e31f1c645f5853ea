import { urlOf } from '../../model/settings.js';
import type { SideName } from '../../spec/types.js';
import { addressesOverlap, bindable, isLoopback, isWildcard, type Url } from '../../util/address.js';
import { same } from '../../util/data.js';
import type { Remark } from '../model.js';
import { question, warning } from '../remarks.js';
import { CLIENT_URLS, canBind, isAddress, PEER_URLS, preferred, reachable, sameUrl, urlsOf } from '../urls.js';
import { memberKey, setOption } from './answers.js';
import { type Listening, listenersOf, listeningOf, serves, soleSocket } from './listeners.js';
import { placeOf } from './process.js';
import type { Member } from './roster.js';

/** The URL that a side is known by, with what it binds and what else it advertises. */
export interface Side extends Url, Listening {
  further: string[];
}

export function sidesOf(member: Member, isAlone: boolean, remarks: Remark[]): Record<SideName, Side> {
  const peer = peerSide(member, isAlone, remarks);
  return { peer, client: clientSide(member, peer, remarks) };
}

function peerSide(member: Member, isAlone: boolean, remarks: Remark[]): Side {
  const { name, process } = member;
  const key = memberKey(name, 'listen-peer-urls');
  let listeners = listenersOf(process, 'peer', key, remarks);
  const stated = peerUrls(member, urlsOf(PEER_URLS, process.flags.get(PEER_URLS), remarks), remarks);
  const first = preferred(stated) ?? { ...(listeners[0] as Url), address: 'localhost' };
  const url = inPlaceOfLoopback(first, member.address, listeners);
  for (const other of stated.filter((each) => !same(each, first) && !same(each, url))) {
    const message = `${urlOf(other)} is no longer advertised: the peer URL is ${urlOf(url)}`;
    remarks.push(warning(placeOf(process, PEER_URLS, 'initial-cluster'), message));
  }
  // Nobody dials the peer port of a sole member, so any address will do there.
  if (!serves(isAlone ? listeners.map((each) => ({ ...each, address: '0.0.0.0' })) : listeners, url)) {
    const place = placeOf(process, 'listen-peer-urls', PEER_URLS, 'initial-cluster');
    const message = `${name} has the peer URL ${urlOf(url)}, but listens for peers on ${shown(listeners)} only`;
    const likely = urlOf({ ...url, address: canBind(url.address) ? url.address : 'IP' });
    const hint = `Add the file that sets listen-peer-urls, or give ${setOption(key, likely)}`;
    remarks.push(question(place, message, hint, 'it will listen there too'));
    const own = { ...url, address: bindable(url.address) };
    listeners = [
      own,
      ...listeners.filter((each) => each.port !== own.port || !addressesOverlap(each.address, own.address)),
    ];
  }
  return { ...url, ...listeningOf(url, listeners, 'peer', process, remarks), further: [] };
}

function clientSide(member: Member, peer: Url, remarks: Remark[]): Side {
  const { name, process } = member;
  const written = listenersOf(process, 'client', memberKey(name, 'listen-client-urls'), remarks);
  const advertised = clientUrls(member, peer, written, remarks);
  const listeners = withAdvertisedPort(member, written, advertised, remarks);
  const secure = listeners.some((listener) => listener.secure);
  const usable = advertised.filter((url) => url.secure === secure && serves(listeners, url));
  const url = preferred(usable) ?? servedUrl(listeners, advertised[0] ?? peer, peer);
  const unservable = advertised.filter((each) => each.secure && !secure);
  const place = placeOf(process, 'listen-client-urls', CLIENT_URLS);
  if (unservable.length > 0) {
    remarks.push(unserved(member, unservable, listeners, 'that is no longer advertised'));
  } else if (usable.length === 0) {
    // The file knows a member by a client URL that it serves, over https if it serves any.
    const problem = advertised.some((each) => serves(listeners, each))
      ? 'etcd also serves https'
      : `etcd listens on ${shown(listeners)} only`;
    remarks.push(warning(place, `${shown(advertised)} is advertised, but ${problem}: ${urlOf(url)} is advertised too`));
  } else if (
    isLoopback(url.address) &&
    reachable(peer.address) &&
    serves(listeners, { ...url, address: peer.address })
  ) {
    const message = 'clients are told a loopback URL, although other hosts are served too';
    remarks.push(warning(placeOf(process, CLIENT_URLS), message, 'Change `clientAddress` to tell them another.'));
  }
  const further = advertised.filter((each) => !same(each, url) && !unservable.includes(each));
  return {
    ...url,
    ...listeningOf(url, listeners, 'client', process, remarks),
    further: [...new Set(further.map(urlOf))],
  };
}

/** Something leads from the advertised port to another, such as a container's network, which a takeover may end. */
function withAdvertisedPort(member: Member, listeners: Url[], advertised: Url[], remarks: Remark[]): Url[] {
  const wanted = preferred(advertised) as Url;
  const open = listeners.filter(({ address, secure }) => !isLoopback(address) && secure === wanted.secure);
  const isBound = ({ port }: Url): boolean => listeners.some((listener) => listener.port === port);
  if (open.length === 0 || advertised.some(isBound)) return listeners;
  remarks.push(unserved(member, advertised, listeners, `it will listen on port ${wanted.port} too`));
  return [...open.map((listener) => ({ ...listener, port: wanted.port })), ...listeners];
}

function unserved({ name, process }: Member, urls: Url[], listeners: Url[], assumed: string): Remark {
  const message = `${name} advertises ${shown(urls)}, but listens for clients on ${shown(listeners)} only`;
  const options = ['listen-client-urls', CLIENT_URLS].map((flag) => setOption(memberKey(name, flag), 'URLS'));
  const hint = `Add the file that sets its URLs, or give ${options.join(' or ')}`;
  return question(placeOf(process, 'listen-client-urls', CLIENT_URLS), message, hint, assumed);
}

function clientUrls({ name, process, address: given }: Member, peer: Url, listeners: Url[], remarks: Remark[]): Url[] {
  const stated = urlsOf(CLIENT_URLS, process.flags.get(CLIENT_URLS), remarks);
  const served = servedUrl(listeners, peer, peer);
  const isOpen = listeners.some(({ address }) => !isLoopback(address));
  if (stated.length === 0 && (isOpen || soleSocket(process.flags.get('listen-client-urls')))) {
    const message = `nothing says which client URL ${name} advertises`;
    const hint = `Add the file that does, or give ${setOption(memberKey(name, CLIENT_URLS), isOpen ? urlOf(served) : 'URL')}`;
    remarks.push(
      question(placeOf(process, CLIENT_URLS, 'listen-client-urls'), message, hint, `${urlOf(served)} is assumed`),
    );
  }
  const usual = served.address === '127.0.0.1' ? { ...served, address: 'localhost' } : served;
  const urls = stated.length > 0 ? stated : [usual];
  // Beside another peer address, the given one is what the member binds.
  if (given === undefined || (reachable(peer.address) ?? given) !== given) return urls;
  if (urls.some(({ address }) => !isLoopback(address))) return urls;
  const moved = urls.map((url) => inPlaceOfLoopback(url, given, listeners));
  if (same(moved, urls) && !isLoopback(given)) {
    const message = `${name} does not listen for clients on ${given}, so it goes on advertising ${shown(urls)}`;
    const hint = 'To serve other hosts, set its `address` and `listen` after the takeover.';
    remarks.push(warning(placeOf(process, 'listen-client-urls', CLIENT_URLS), message, hint));
  }
  return moved;
}

/** The given address is advertised only where it is served already. */
function inPlaceOfLoopback(url: Url, given: string | undefined, listeners: Url[]): Url {
  if (given === undefined || !isLoopback(url.address)) return url;
  const bound = listeners.filter(({ address }) => isWildcard(address) || address === given);
  return serves(bound, { ...url, address: given }) ? { ...url, address: given } : url;
}

/** A URL that leads to a listener. For a wildcard it has the address of the first of `known` that others can reach. */
function servedUrl(listeners: Url[], ...known: Url[]): Url {
  const secured = listeners.filter(({ secure }) => secure);
  const listener = preferred(secured.length > 0 ? secured : listeners) as Url;
  if (!isWildcard(listener.address)) return listener;
  return { ...listener, address: known.map(({ address }) => address).find(reachable) ?? 'localhost' };
}

function shown(urls: Url[]): string {
  return urls.map(urlOf).join();
}

/** Those that the member and the initial cluster agree on come first. */
function peerUrls({ name, process, entry, modelledOn }: Member, stated: Url[], remarks: Remark[]): Url[] {
  const [own] = stated;
  const [listed] = entry?.urls ?? [];
  if (!entry || !listed) return stated;
  if (!own || process.implied.has(PEER_URLS)) return entry.urls;
  const agreed = stated.filter((url) => entry.urls.some((other) => sameUrl(url, other) && url.secure === other.secure));
  if (agreed.length === 0 && modelledOn === undefined && isAddress(own.address)) {
    const message = `${name} advertises ${urlOf(own)}, but initial-cluster has ${urlOf(listed)}`;
    remarks.push(
      warning(placeOf(process, PEER_URLS), message, 'The first is taken. `quorate adopt HOST` tells which is true.'),
    );
  }
  return [...agreed, ...stated];
}
