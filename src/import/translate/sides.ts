import { urlOf } from '../../model/settings.js';
import { listensOnAdvertised } from '../../spec/checks/reach.js';
import type { SideName } from '../../spec/types.js';
import { bindable, isLoopback, isWildcard, type Url } from '../../util/address.js';
import { same } from '../../util/data.js';
import { quoted } from '../../util/words.js';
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
  if (isAlone) return { peer, client: reachable(client, 'client', member, remarks) };
  const open = { ...client, address: peer.address };
  const isOpen = isLoopback(client.address) && !isLoopback(peer.address) && open.listen && isCovered(open);
  if (isOpen) {
    const message = "clients are told each member's peer address in place of loopback, since it serves them there too";
    remarks.push(warning(placeOf(process, CLIENT_URLS), message));
  }
  return {
    peer: reachable(peer, 'peer', member, remarks),
    client: isOpen ? open : reachable(client, 'client', member, remarks),
  };
}

function isCovered({ address, port, listen, extra }: Side): boolean {
  return !listen || listensOnAdvertised({ address, port, listen, alsoListen: extra });
}

/** The file refuses an advertised address that is not listened on, so such a side is written another way. */
function reachable(side: Side, name: SideName, { process }: Member, remarks: Remark[]): Side {
  const { listen, further } = side;
  if (!listen || isCovered(side)) return side;
  const say = (outcome: string): void => {
    const message = `${urlOf(side)} is advertised, but etcd listens on ${listen.join(' and ')} only: ${outcome}`;
    remarks.push(warning(placeOf(process, `listen-${name}-urls`), message));
  };
  // A peer URL is the member's identity, so there it is the listener that gives way.
  if (name === 'peer') {
    say('it will listen there too');
    const own = bindable(side.address);
    return { ...side, listen: isWildcard(own) ? [own] : [own, ...listen] };
  }
  const address = listen[0] ?? side.address;
  say(`the client address is ${address}, and that URL is kept under extraUrls`);
  const moved = { ...side, address };
  return { ...moved, further: [urlOf(side), ...further.filter((url) => url !== urlOf(moved))] };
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
