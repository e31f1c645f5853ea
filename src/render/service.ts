import { posix } from 'node:path';
import { atLeast } from '../catalog/version.js';
import type { HostFile } from '../model/host.js';
import type { Service } from '../model/service.js';
import {
  advertisedUrls,
  type Bootstrap,
  listenUrls,
  localAddressOf,
  pairOf,
  type Settings,
  SIDES,
  type Side,
  trustPath,
  urlOf,
} from '../model/settings.js';
import { runtimeOf } from '../runtimes/index.js';
import { stamped } from '../runtimes/stamp.js';
import { union } from '../util/data.js';

/** Left on a host by an earlier set-up, each of these stops etcd or makes it another member. */
const HARMFUL_VARIABLES = [
  'ETCD_NAME',
  'ETCD_DATA_DIR',
  'ETCD_WAL_DIR',
  'ETCD_CONFIG_FILE',
  'ETCD_FORCE_NEW_CLUSTER',
  'ETCD_VERSION',
];

/**
 * A member as a service. Its settings are flags, not a configuration file: etcd rejects a flag that it does not know
 * but ignores such a key, and flags can be read back from the running process.
 */
export function serviceOf(settings: Settings): Service {
  const { name, version, dataDir, folder, options, runtime } = settings;
  const logFiles = (options['log-outputs'] ?? '').split(',').filter((output) => output.startsWith('/'));
  const pairs = SIDES.flatMap((side) => pairOf(settings[side]) ?? []).flatMap(({ cert, key }) => [cert, key]);
  const files = [
    ...pairs,
    ...Object.entries(options).flatMap(([flag, value]) => (flag.endsWith('-file') ? [value] : [])),
  ];
  const service: Service = {
    name: settings.service,
    folder,
    description: `etcd ${version}, member ${name}`,
    program: settings.program,
    image: settings.image,
    args: flagsOf(settings).map(([flag, value]) => `--${flag}=${value}`),
    env: { ...archEnvironment(version), ...runtime.env },
    environmentFile: bootstrapFile(folder).path,
    unset: HARMFUL_VARIABLES,
    user: settings.user,
    group: settings.group,
    port: { address: localAddressOf(settings.client), number: settings.client.port },
    steadyPort: { address: localAddressOf(settings.peer), number: settings.peer.port },
    readable: union([folder], files.map(posix.dirname)),
    writable: union([dataDir, options['wal-dir'] ?? dataDir], logFiles.map(posix.dirname)),
  };
  return stamped(service, runtime);
}

/** Before 3.5, etcd starts on arm64 only if it is told to. Elsewhere the variable does nothing. */
export function archEnvironment(version: string): Record<string, string> {
  return atLeast(version, '3.5') ? {} : { ETCD_UNSUPPORTED_ARCH: 'arm64' };
}

/** The files that tell the runtime how to run the member. */
export function definitionOf(settings: Settings): HostFile[] {
  return runtimeOf(settings.runtime).definition(serviceOf(settings), settings.runtime);
}

/**
 * Kept apart from the definition, so that it can change without a restart. With no bootstrap it makes a member that has
 * lost its data fail, where etcd's default would have it found a new, empty cluster.
 */
export function bootstrapFile(folder: string, bootstrap?: Bootstrap): HostFile {
  const variables = {
    ETCD_INITIAL_CLUSTER_STATE: bootstrap?.state ?? 'existing',
    ETCD_INITIAL_CLUSTER_TOKEN: bootstrap?.token,
    ETCD_INITIAL_CLUSTER: bootstrap?.cluster.map(({ name, peerUrl }) => `${name}=${peerUrl}`).join(','),
  };
  const content = Object.entries(variables).flatMap(([key, value]) => (value ? [`${key}=${value}\n`] : []));
  return { path: `${folder}/bootstrap.env`, content: content.join(''), mode: '644' };
}

type Flag = [name: string, value: string];

export function flagsOf({ name, dataDir, folder, peer, client, options }: Settings): Flag[] {
  return [
    ['name', name],
    ['data-dir', dataDir],
    ['listen-peer-urls', listenUrls(peer).join()],
    ['initial-advertise-peer-urls', urlOf(peer)],
    ['listen-client-urls', listenUrls(client).join()],
    ['advertise-client-urls', advertisedUrls(client).join()],
    ...tlsFlags(client, folder),
    ...tlsFlags(peer, folder).map(([flag, value]): Flag => [`peer-${flag}`, value]),
    ...Object.entries(options).sort(([a], [b]) => (a < b ? -1 : 1)),
  ];
}

function tlsFlags({ tls }: Side, folder: string): Flag[] {
  if (tls.mode === 'none') return [];
  if (tls.mode === 'auto') return [['auto-tls', 'true']];
  const flags: Flag[] = [
    ['cert-file', tls.pair.cert],
    ['key-file', tls.pair.key],
  ];
  // From 3.4 a trusted CA alone makes etcd demand client certificates.
  if (tls.clientAuth) flags.push(['trusted-ca-file', trustPath(folder, tls.trust)], ['client-cert-auth', 'true']);
  if (tls.allowedName) flags.push(['cert-allowed-cn', tls.allowedName]);
  if (tls.allowedHosts) flags.push(['cert-allowed-hostname', tls.allowedHosts.join()]);
  return flags;
}
