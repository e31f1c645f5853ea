import { isLoopback, isWildcard } from '../../../util/address.js';
import { quoted } from '../../../util/words.js';
import { type DataMap, type DeclaredKey, flagsAt, type Instance } from '../../model.js';
import { isSecretKey } from '../../secrets.js';
import { reachable } from '../../urls.js';
import type { Field } from '../field.js';
import { toJson } from '../jinja/formatting.js';
import { str } from '../jinja/values.js';
import type { Minion } from '../minions.js';
import { pythonValue } from '../scalars.js';
import { initialCluster, memberFlags, type Peer, readPeers, sameHost } from './peers.js';
import { imageOrigin, mirrorOf, OFFICIAL_IMAGE, type Origin, releaseSource, type Wishes } from './sources.js';

const HOME = '/var/lib/etcd';
export const DATA_DIR = `${HOME}/default`;
const TIMING = { 'heartbeat-interval': '250', 'election-timeout': '5000' };
const CERTIFICATES = Object.fromEntries(
  ['', 'peer-'].flatMap((side) => [
    [`${side}cert-file`, `${HOME}/etcd-server.crt`],
    [`${side}key-file`, `${HOME}/etcd-server.key`],
    [`${side}trusted-ca-file`, `${HOME}/ca.pem`],
    [`${side}client-cert-auth`, 'true'],
  ]),
);

export interface Server {
  own?: Instance;
  /** A member as the pillar implies it, for when only proxies are described. */
  listed?: Instance;
  keys: DeclaredKey[];
}

interface Layout {
  peers: Peer[];
  members: Field;
  secure: boolean;
  defaults: Record<string, string>;
  rest: Pick<Instance, 'version' | 'settings'>;
}

/** salt-formula-etcd: `etcd:server`. */
export function readServer(minion: Minion, wishes: Wishes): Server {
  const server = minion.etcd.get('server');
  // Among a fleet's pillars, some have a stray key under `server` and no etcd.
  const isStray = minion.machine !== undefined && !server.get('members').present;
  if (!(server.get('enabled').truth() ?? !isStray)) {
    server.drop('it is not enabled');
    return { keys: [] };
  }
  const layout = layoutOf(server, wishes);
  const bind = server.first('bind:host', 'host');
  const address = bind.text();
  const keys = readSetup(server.get('setup'));
  server.dropAll([
    ['token', 'only a first start reads it'],
    ['bind:port', 'only the collectd check reads it, and the formula serves clients on 4001'],
  ]);
  const [first] = layout.peers;
  if (!first) {
    layout.members.fail('lists no member', 'Add the pillar that lists them, or run `quorate adopt HOST`.');
    return { keys };
  }
  if (isProxy(server.get('proxy'))) {
    return { own: proxyOf(minion, bind, layout), listed: memberOf(first, layout), keys };
  }
  const own = ownPeer(minion, bind, address, layout.peers);
  if (!own) return { keys };
  if (!isLoopback(own.host)) return { own: { ...memberOf(own, layout), machine: minion.machine }, keys };
  const host = reachable(layout.peers.find(({ name }) => name === own.name)?.host);
  return { own: { ...memberOf(own, { ...layout, peers: [own] }), host, machine: minion.machine }, keys };
}

function layoutOf(server: Field, wishes: Wishes): Layout {
  const [engine, ssl, members] = [server.get('engine'), server.get('ssl:enabled'), server.get('members')];
  const inPod = engine.text() === 'kubernetes';
  const wantsTls = ssl.truth() === true;
  if (inPod && wantsTls) ssl.warn("is dropped: the formula's pod serves plain HTTP, whatever this says");
  const secure = wantsTls && !inPod;
  const { source, version } = inPod
    ? imageOrigin(imageOf(server), server.get('image'), wishes)
    : originOf(server, wishes);
  const settings: DataMap = { source, service: server.get('services').texts()[0] };
  if (inPod) server.dropAll([['source pkgs', 'the pod runs the image']]);
  if (inPod && wishes.kubernetes) engine.warn('becomes systemd, because kubeadm stops every pod when it resets a node');
  else if (inPod)
    Object.assign(settings, { runtime: { type: 'static-pod', cpu: '200m' }, service: 'etcd-server', user: 'root' });
  const defaults = { 'data-dir': DATA_DIR, ...(!inPod && TIMING), ...(secure && CERTIFICATES) };
  return { peers: readPeers(members, 'required'), members, secure, defaults, rest: { version, settings } };
}

function memberOf(own: Peer, { peers, members, secure, defaults, rest }: Layout): Instance {
  const flags = memberFlags(own, peers, secure, members.at);
  return { place: own.at, flags, defaults: flagsAt(own.at, defaults), ...rest };
}

/** The formula names a member after `linux:system:name`, and etcd starts only if `members` agrees. */
function ownPeer(minion: Minion, bind: Field, address: string | undefined, peers: Peer[]): Peer | undefined {
  const name = minion.name.peek();
  const named = peers.find((peer) => peer.name === (name ?? minion.machine?.split('.')[0]));
  if (address === undefined) {
    bind.warn('is not set, so each member is taken to bind its `host`');
    return named ?? peers[0];
  }
  if (isLoopback(address) && peers.length > 1) {
    bind.fail('is loopback, on which several members cannot reach each other', "Set it to this host's address.");
    return undefined;
  }
  const isVague = isLoopback(address) || isWildcard(address);
  const own =
    peers.find(({ host }) => sameHost(host, address)) ??
    named ??
    (isVague || peers.length === 1 ? peers[0] : undefined);
  if (!own) {
    bind.fail(
      `is ${quoted(address)}, which no member has as its host`,
      'Say which member this is with --set linux:system:name=NAME',
    );
    return undefined;
  }
  if (name !== undefined && name !== own.name) {
    minion.name.warn(`is ${quoted(name)}, but \`members\` calls this host ${own.name}, which is taken`);
  }
  return { name: own.name, host: address, at: bind.at };
}

function isProxy(proxy: Field): boolean {
  const wanted = proxy.truth();
  if (wanted === false)
    proxy.warn('is off, so this is a member, although the formula makes a proxy of any host with this key');
  return wanted === true;
}

/** The formula gives a proxy nothing but the members, so it listens where etcd does by default. */
function proxyOf(minion: Minion, bind: Field, { peers, secure, rest }: Layout): Instance {
  const host = [bind.peek(), minion.machine, minion.name.peek()].find(reachable);
  const isMember = peers.some((peer) => sameHost(peer.host, host));
  if (isMember) bind.warn("is also a member's host, so the proxy gets a service of its own, etcd-proxy");
  return {
    place: bind.at,
    flags: flagsAt(bind.at, {
      proxy: 'on',
      'initial-cluster': initialCluster(peers, secure),
      'listen-client-urls': 'http://127.0.0.1:2379',
    }),
    host,
    machine: minion.name.peek() ?? minion.machine,
    version: rest.version,
    settings: isMember ? { ...rest.settings, service: 'etcd-proxy' } : rest.settings,
  };
}

/** Early revisions built the image's name from `registry` and `version`. */
function imageOf(server: Field): string {
  const image = server.get('image').text();
  if (image) return image;
  const registry = server.get('registry').text();
  return `${registry ? `${registry}/etcd` : OFFICIAL_IMAGE}:${server.get('version').text() ?? 'latest'}`;
}

function originOf(server: Field, wishes: Wishes): Origin {
  const engine = server.get('source:engine');
  const kind = engine.text() ?? 'pkg';
  if (kind !== 'pkg') server.get('pkgs').drop('Quorate needs no packages beside etcd');
  if (kind === 'docker_hybrid') return imageOrigin(imageOf(server), server.get('image'), wishes);
  server.dropAll([['image registry version', 'the formula reads it only for `docker_hybrid` and the pod']]);
  if (kind === 'archive') return archiveOrigin(server.get('source'));
  if (kind !== 'pkg') {
    engine.warn('installs nothing, so the binaries that the hosts have are used');
    return { source: 'path' };
  }
  // Only the formula's own states needed the Python client.
  const names = server
    .get('pkgs')
    .texts()
    .filter((name) => !/^python\d?-/.test(name));
  return { source: { type: 'package', names: names.some((name) => name !== 'etcd') ? names : undefined } };
}

/** Of the formula's later forks. */
function archiveOrigin(source: Field): Origin {
  const field = source.get('etcd_source');
  const [, base, version] = /^(.*)\/v(\d+\.\d+\.\d+)\/etcd-v[^/]*$/.exec(field.text() ?? '') ?? [];
  source.get('etcd_source_hash').drop('a release is checked against its own SHA256SUMS');
  if (version) return { source: releaseSource(mirrorOf(field, base)), version: { value: version, place: field.at } };
  field.warn('is not laid out as a release, so the binaries that the hosts have are used', 'Or use `source: archive`.');
  return { source: { type: 'path', dir: '/usr/local/bin' } };
}

function readSetup(setup: Field): DeclaredKey[] {
  return setup.entries().flatMap(([, entry]) => {
    const [key, value] = [entry.get('key').text(), entry.get('value')];
    if (key === undefined || !value.node) {
      entry.fail('needs a `key` and a `value`', 'Add them, or remove the entry.');
      return [];
    }
    const declared = { key, api: 'v2' as const, place: entry.at };
    const data = pythonValue(value.node);
    if (value.node.kind === 'unknown' && isSecretKey({ ...declared, value: '' })) {
      value.ignore();
      return { ...declared, value: '', secret: true };
    }
    if (!value.isKnown()) return [];
    if (typeof data === 'object' && data !== null) {
      value.warn('is not text, and is written as JSON');
      return { ...declared, value: toJson(data) };
    }
    return { ...declared, value: typeof data === 'number' ? value.peek() : str(data) };
  });
}
