import { type Side, urlOf } from '../model/settings.js';
import type { KeyPairPaths, ProxyMode, SideSpec } from '../spec/types.js';
import { formatUrl, hostPort } from '../util/address.js';

/** How a proxy meets one side of the cluster: in plain, unverified, or with a certificate and the CAs in these files. */
export type ProxyTls = 'none' | 'auto' | { pair: KeyPairPaths; servers: string; clients?: string };

export interface ProxySettings {
  mode: ProxyMode;
  name: string;
  own: SideSpec;
  dataDir: string;
  members: Record<'client' | 'peer', Pick<Side, 'secure' | 'address' | 'port'>>[];
  client: ProxyTls;
  peer: ProxyTls;
}

type Flags = Record<string, string | false | undefined>;

export function proxyArguments(proxy: ProxySettings, extra: Record<string, string>): string[] {
  const [command, flags] = proxy.mode === 'gateway' ? gateway(proxy) : proxy.mode === 'grpc' ? grpc(proxy) : v2(proxy);
  return [
    ...command,
    ...Object.entries({ ...extra, ...flags }).flatMap(([name, value]) => (value ? [`--${name}=${value}`] : [])),
  ];
}

/** The gateway and the gRPC proxy bind one address only. */
export function proxyListen(mode: ProxyMode, { listen }: SideSpec): string[] {
  return mode.startsWith('v2') ? listen : listen.slice(0, 1);
}

function gateway({ mode, own, members }: ProxySettings): [string[], Flags] {
  const endpoints = members.map(({ client }) => hostPort(client.address, client.port)).join();
  const [listen = ''] = proxyListen(mode, own);
  // By default a member that once failed is passed over for a minute, longer than a whole rolling restart takes.
  return [['gateway', 'start'], { endpoints, 'listen-addr': hostPort(listen, own.port), 'retry-delay': '500ms' }];
}

function grpc({ mode, own, members, client, dataDir }: ProxySettings): [string[], Flags] {
  const [listen = ''] = proxyListen(mode, own);
  const flags: Flags = {
    endpoints: members.map((member) => urlOf(member.client)).join(),
    'listen-addr': hostPort(listen, own.port),
    'advertise-client-url': hostPort(own.address, own.port),
    'data-dir': dataDir,
  };
  const secured: Flags =
    typeof client === 'object'
      ? { ...identity(client, ''), cert: client.pair.cert, key: client.pair.key, cacert: client.servers }
      : { 'auto-tls': client === 'auto' && 'true', 'insecure-skip-tls-verify': client === 'auto' && 'true' };
  return [['grpc-proxy', 'start'], { ...flags, ...secured }];
}

function v2({ mode, name, own, members, client, peer, dataDir }: ProxySettings): [string[], Flags] {
  const side = (tls: ProxyTls, prefix: string): Flags =>
    typeof tls === 'object'
      ? { ...identity(tls, prefix), [`${prefix}client-cert-auth`]: tls.clients && 'true' }
      : { [`${prefix}auto-tls`]: tls === 'auto' && 'true' };
  const flags: Flags = {
    proxy: mode === 'v2' ? 'on' : 'readonly',
    name,
    'data-dir': dataDir,
    'listen-client-urls': own.listen.map((address) => formatUrl(client !== 'none', address, own.port)).join(),
    'initial-cluster': members.map((member, i) => `member${i + 1}=${urlOf(member.peer)}`).join(),
  };
  return [[], { ...flags, ...side(client, ''), ...side(peer, 'peer-') }];
}

function identity({ pair, clients }: Exclude<ProxyTls, string>, prefix: string): Flags {
  return { [`${prefix}cert-file`]: pair.cert, [`${prefix}key-file`]: pair.key, [`${prefix}trusted-ca-file`]: clients };
}
