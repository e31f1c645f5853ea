import { NAME_PATTERN } from '../../../spec/names.js';
import { canonicalAddress, formatUrl, isLoopback } from '../../../util/address.js';
import { type Flags, flagsAt, type Place } from '../../model.js';
import type { Field } from '../field.js';

/** An entry of `members`, which salt-formula-etcd and salt-formula-kubernetes write alike. */
export interface Peer {
  name: string;
  host: string;
  at: Place;
}

const CLIENT_PORT = 4001;
const PEER_PORT = 2380;

/** Where the formula needs no name, a member without one gets an empty one. */
export function readPeers(members: Field, names: 'required' | 'optional'): Peer[] {
  return members.items().flatMap((member) => {
    const [name = '', host] = [member.get('name').text(), member.get('host').text()];
    const port = member.get('port');
    if (![undefined, String(CLIENT_PORT)].includes(port.peek())) {
      port.warn(`is dropped: the formula serves clients on ${CLIENT_PORT}, whatever this says`);
    }
    const isNamed = name === '' ? names === 'optional' : NAME_PATTERN.test(name);
    if (isNamed && host && !/[,=]/.test(host)) return { name, host, at: member.at };
    member.fail('needs a `name` and a `host`', 'Write it as in `- { name: etcd01, host: 10.0.0.1 }`.');
    return [];
  });
}

export function sameHost(a: string | undefined, b: string | undefined): boolean {
  return a !== undefined && b !== undefined && canonicalAddress(a) === canonicalAddress(b);
}

export function initialCluster(peers: Peer[], secure: boolean): string {
  return peers.map(({ name, host }) => `${name}=${url(secure, host, PEER_PORT)}`).join();
}

/** The flags that both formulas give the member `own`, bound to its `host`. Loopback is always served in the plain. */
export function memberFlags(own: Peer, peers: Peer[], secure: boolean, listedAt: Place): Flags {
  const [peer, client] = [url(secure, own.host, PEER_PORT), url(secure, own.host, CLIENT_PORT)];
  const listeners = isLoopback(own.host) ? client : `${client},${url(false, '127.0.0.1', CLIENT_PORT)}`;
  return new Map([
    ...flagsAt(listedAt, { 'initial-cluster': initialCluster(peers, secure) }),
    ...flagsAt(own.at, {
      name: own.name,
      'initial-advertise-peer-urls': peer,
      'listen-peer-urls': peer,
      'advertise-client-urls': client,
      'listen-client-urls': listeners,
    }),
  ]);
}

function url(secure: boolean, host: string, port: number): string {
  // A placeholder keeps its case, because it is asked for by that name.
  return formatUrl(secure, /[<{]/.test(host) ? host : canonicalAddress(host), port);
}
