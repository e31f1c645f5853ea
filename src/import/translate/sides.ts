import { same } from '../../data.js';
import { urlOf } from '../../etcd/settings.js';
import { isLoopback, isWildcard, type Url } from '../../spec/address.js';
import type { SideName } from '../../spec/types.js';
import { quoted } from '../../spec/words.js';
import type { Place, Remark } from '../model.js';
import { error, warning } from '../remarks.js';
import { isAddress, PEER_URLS, preferred, sameUrl, urlsOf } from '../urls.js';
import { type Listening, listeningOf } from './listeners.js';
import { type Context, placeOf } from './process.js';
import type { Member } from './roster.js';

const CLIENT_URLS = 'advertise-client-urls';

/** The URL that a side is known by, with what it binds and what else it advertises. */
export interface Side extends Url, Listening {
  further: string[];
}

export function sidesOf(member: Member, isAlone: boolean, { outside, remarks }: Context): Record<SideName, Side> {
  const { process } = member;
  const urls = (flag: string): Url[] => urlsOf(flag, process.flags.get(flag), remarks);
  const given = outside.find(`etcd.members.${member.name}.address`);
  const sideOf = (side: SideName, flag: string, implied: (listeners: Url[]) => Url[]): Side => {
    const listeners = urls(`listen-${side}-urls`);
    const place = placeOf(process, flag, 'initial-cluster', `listen-${side}-urls`);
    const stated = side === 'peer' ? peerUrls(member, urls(flag), remarks) : urls(flag);
    const advertised = stated.length > 0 ? stated : implied(listeners);
    const first = preferred(advertised) as Url;
    const url = dialable(first, member, given, place, remarks);
    const isServed = ({ port }: Url): boolean =>
      !process.implied.has(flag) || listeners.some((listener) => listener.port === port);
    const others = advertised.filter((each) => !same(each, first) && !same(each, url) && isServed(each));
    const kept = others.filter((each) => side === 'client' && isAddress(each.address) && (url.secure || !each.secure));
    for (const other of others.filter((each) => !kept.includes(each)))
      remarks.push(warning(place, `${urlOf(other)} is no longer advertised: the ${side} URL is ${urlOf(url)}`));
    return { ...url, ...listeningOf(url, listeners, side, process, remarks), further: [...new Set(kept.map(urlOf))] };
  };
  const peer = sideOf('peer', PEER_URLS, ([first]) => [{ secure: false, port: 2380, ...first, address: 'localhost' }]);
  const client = sideOf('client', CLIENT_URLS, (listeners) => [impliedClientUrl(peer, listeners)]);
  if (member.modelledOn === undefined && !process.flags.has('listen-client-urls') && !isLoopback(client.address)) {
    const message = `without listen-client-urls etcd serves localhost alone; it will also serve ${urlOf(client)}`;
    remarks.push(warning(placeOf(process, CLIENT_URLS), message, 'Set `listen` if it should not.'));
  }
  if (isAlone || !isLoopback(client.address) || isLoopback(peer.address)) return { peer, client };
  const message =
    "clients are told each member's peer address in place of loopback, since members need URLs of their own";
  remarks.push(warning(placeOf(process, CLIENT_URLS), message));
  const listen = client.listen ?? [client.address === 'localhost' ? '127.0.0.1' : client.address];
  return { peer, client: { ...client, address: peer.address, listen } };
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

/** With neither flag, etcd serves localhost alone. */
function impliedClientUrl(peer: Url, listeners: Url[]): Url {
  const listener = preferred(listeners) ?? { secure: false, address: 'localhost', port: 2379 };
  return isWildcard(listener.address) ? { ...listener, address: peer.address } : listener;
}

function dialable(url: Url, { name, entry }: Member, given: string | undefined, place: Place, remarks: Remark[]): Url {
  if (given !== undefined && (!isAddress(url.address) || isLoopback(url.address))) return { ...url, address: given };
  if (isAddress(url.address)) return url;
  const likely = entry?.urls.find(({ address }) => isAddress(address))?.address ?? 'ADDRESS';
  const why = isWildcard(url.address) ? 'which nobody can connect to' : 'which is no address';
  const hint = `Give its address with --set etcd.members.${name}.address=${likely}`;
  remarks.push(error(place, `${name} advertises ${quoted(url.address)}, ${why}`, hint));
  return url;
}
