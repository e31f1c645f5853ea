// Random clusters as etcd's flags, and those flags in each format. Nothing here uses the importer.
import fc from 'fast-check';
import { stringify } from 'yaml';

export type Flags = Record<string, string>;

export interface SourceMember {
  name: string;
  /** What it binds for peers, and the address at which clients find it. */
  address: string;
  clientAddress: string;
  flags: Flags;
}

const tls = fc.constantFrom('none', 'none', 'auto', 'shared', 'by name', 'by machine');
export const shape = fc.record({
  size: fc.constantFrom(1, 3, 3, 5),
  knownBy: fc.constantFrom('address', 'name', 'outer address'),
  ipv6: fc.boolean(),
  peerListens: fc.constantFrom('own', 'everywhere', 'own and loopback'),
  clientNetwork: fc.boolean(),
  clientListens: fc.constantFrom('own', 'everywhere', 'own and loopback', 'loopback', 'own and a third'),
  tellsLoopback: fc.constantFrom(false, false, false, true),
  oldPort: fc.boolean(),
  peerPort: fc.constantFrom(2380, 7001),
  peerTls: tls,
  clientTls: tls,
  clientAuth: fc.boolean(),
});
export type Shape = typeof shape extends fc.Arbitrary<infer Value> ? Value : never;

const url = (tlsKind: string, host: string, port: number) =>
  `${tlsKind === 'none' ? 'http' : 'https'}://${host.includes(':') ? `[${host}]` : host}:${port}`;

export function clusterOf(shape: Shape): SourceMember[] {
  const numbers = Array.from({ length: shape.size }, (_, index) => index + 1);
  const on = (network: number, n: number) => (shape.ipv6 ? `fd00:${network}::${n}` : `10.${network}.0.${n}`);
  const known = (n: number) =>
    ({ address: on(1, n), name: `store${n}.example`, 'outer address': `192.0.2.${n}` })[shape.knownBy];
  const peerUrl = (n: number) => url(shape.peerTls, known(n), shape.peerPort);
  const bound = (how: string, own: string, n: number) =>
    ({
      own: [own],
      everywhere: ['0.0.0.0'],
      loopback: ['127.0.0.1'],
      'own and loopback': [own, '127.0.0.1'],
      'own and a third': [own, on(3, n)],
    })[how] ?? [];
  const clientUrls = (hosts: string[]) =>
    (shape.oldPort ? [2379, 4001] : [2379]).flatMap((port) => hosts.map((host) => url(shape.clientTls, host, port)));
  const isLocal =
    shape.clientListens === 'loopback' || (shape.tellsLoopback && /loopback|every/.test(shape.clientListens));
  return numbers.map((n) => {
    const name = `m${n}`;
    const clientAddress = shape.clientNetwork ? on(2, n) : known(n);
    const tlsFlags = (prefix: string, kind: string, checks: boolean): Flags => {
      if (kind === 'none' || kind === 'auto') return kind === 'auto' ? { [`${prefix}auto-tls`]: 'true' } : {};
      const stem = `/tls/${prefix}${{ shared: 'server', 'by name': name, 'by machine': `rack${n + 6}` }[kind]}`;
      const trust = { [`${prefix}trusted-ca-file`]: `/tls/${prefix}ca.pem`, [`${prefix}client-cert-auth`]: 'true' };
      return { [`${prefix}cert-file`]: `${stem}.crt`, [`${prefix}key-file`]: `${stem}.key`, ...(checks && trust) };
    };
    const flags = {
      name,
      'data-dir': '/srv/store',
      'initial-cluster': numbers.map((each) => `m${each}=${peerUrl(each)}`).join(),
      'initial-advertise-peer-urls': peerUrl(n),
      'listen-peer-urls': bound(shape.peerListens, on(1, n), n)
        .map((host) => url(shape.peerTls, host, shape.peerPort))
        .join(),
      'advertise-client-urls': clientUrls([isLocal ? '127.0.0.1' : clientAddress]).join(),
      'listen-client-urls': clientUrls(bound(shape.clientListens, on(shape.clientNetwork ? 2 : 1, n), n)).join(),
      ...tlsFlags('', shape.clientTls, shape.clientAuth),
      ...tlsFlags('peer-', shape.peerTls, true),
    };
    return { name, address: on(1, n), clientAddress, flags };
  });
}

const renamed = (flags: Flags, rename: (flag: string) => string) =>
  Object.entries(flags).map(([flag, value]) => [rename(flag), value]);
const underscored = (flag: string) => flag.replaceAll('-', '_');
const parameters = (flags: Flags) =>
  renamed({ ...flags, proxy: 'off' }, (flag) => (flag === 'name' ? 'etcd_name' : underscored(flag)));
const words = (flags: Flags) => Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);

function configuration(flags: Flags): string {
  const entries = Object.entries(flags);
  const isTls = ([flag]: string[]) => /-(file|auth|tls)$/.test(flag);
  const section = (ofPeers: boolean) =>
    Object.fromEntries(
      entries
        .filter((entry) => isTls(entry) && entry[0].startsWith('peer-') === ofPeers)
        .map(([flag, value]) => [flag.replace('peer-', ''), value]),
    );
  return stringify({
    ...Object.fromEntries(entries.filter((entry) => !isTls(entry))),
    'client-transport-security': section(false),
    'peer-transport-security': section(true),
  });
}

/** One member's files, by name. */
export const WRITERS: Record<string, (flags: Flags) => Record<string, string>> = {
  'environment files': (flags) => ({
    etcd: renamed(flags, (flag) => underscored(flag).toUpperCase())
      .map(([name, value]) => `ETCD_${name}="${value}"\n`)
      .join(''),
  }),
  'configuration files': (flags) => ({ 'etcd.conf.yml': configuration(flags) }),
  "units beside a package's defaults": (flags) => ({
    'etcd.service': `[Service]\nEnvironmentFile=-/etc/default/store\nExecStart=/usr/bin/etcd ${words(flags).join(' ')}\n`,
    store: 'ETCD_NAME=default\nETCD_LISTEN_CLIENT_URLS=http://localhost:2379\n',
  }),
  'Puppet manifests': (flags) => ({
    'etcd.pp': `class { 'etcd':\n${parameters(flags)
      .map(([name, value]) => `  ${name} => '${value}',\n`)
      .join('')}}\n`,
  }),
  'Hiera layers': (flags) => ({
    'etcd.yaml': stringify(Object.fromEntries(parameters(flags).map(([name, value]) => [`etcd::${name}`, value]))),
  }),
  'Salt pillars': (flags) => ({
    'etcd.sls': stringify({ etcd: { version: '3.5.16', service: Object.fromEntries(renamed(flags, underscored)) } }),
  }),
};
