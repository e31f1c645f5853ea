import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { REMOTE_STATE_HOME } from '../catalog/layout.js';
import { isUrl } from '../util/address.js';
import { xdgHome } from '../util/xdg.js';
import type { MemberInput } from './schema/etcd.js';
import type { TlsKindInput } from './schema/tls.js';
import type { HostSpec, RuntimeSpec, SecretSource, SideName, SourceSpec, SshSpec, TlsSpec } from './types.js';

export function expandHome(path: string): string {
  return path === '~' || path.startsWith('~/') ? join(homedir(), path.slice(2)) : path;
}

/** Under which a login without root keeps its files. */
export function stateHomeOf(host: HostSpec): string {
  return host.name === 'localhost' ? xdgHome('STATE') : REMOTE_STATE_HOME;
}

export function operatorPath(path: string, folder: string): string {
  return resolve(folder, expandHome(path));
}

export function urlOrPath(location: string, folder: string): string {
  return isUrl(location) ? location : operatorPath(location, folder);
}

export function secretSource({ file, env }: { file?: string; env?: string }, folder: string): SecretSource | undefined {
  if (file !== undefined) return { file: operatorPath(file, folder) };
  return env === undefined ? undefined : { env };
}

export function resolveSsh(input: MemberInput['ssh'], folder: string): SshSpec {
  const { identity, config, sudo = true, ...login } = input ?? {};
  return {
    ...login,
    ...(identity && { identity: operatorPath(identity, folder) }),
    ...(config && { config: operatorPath(config, folder) }),
    sudo,
  };
}

export function resolveSource(input: MemberInput['source'], folder: string): SourceSpec {
  if (input?.type === 'release' && input.mirror)
    return { ...input, mirror: urlOrPath(input.mirror, folder).replace(/(?<=.)\/+$/, '') };
  if (input?.type === 'archive') return { ...input, url: urlOrPath(input.url, folder) };
  if (input?.type === 'image') {
    return { insecure: false, ...input, ...(input.archive && { archive: operatorPath(input.archive, folder) }) };
  }
  if (input?.type === 'package' && !input.names?.length) return { type: 'package' };
  return input ?? { type: 'release' };
}

export function resolveRuntime(input: NonNullable<MemberInput['runtime']>): RuntimeSpec {
  switch (input.type) {
    case 'systemd':
      return { env: {}, after: [], directives: {}, ...input };
    case 'docker':
    case 'podman':
    case 'static-pod':
      return { env: {}, volumes: [], ...input };
    case 'launchd':
    case 'upstart':
    case 'process':
      return { env: {}, ...input };
    case 'external':
      return input;
  }
}

/** The kind that a `tls` setting gives one side, if it speaks of that side. */
export function tlsKindOf(input: MemberInput['tls'], side: SideName): TlsKindInput | undefined {
  return input && ('type' in input ? input : input[side]);
}

export function resolveTls(input: TlsKindInput | undefined, side: SideName, folder: string): TlsSpec {
  const kind = input ?? { type: 'managed' };
  switch (kind.type) {
    case 'managed': {
      const { ca, trust = [] } = kind;
      return {
        type: 'managed',
        ...(ca && { ca: { cert: operatorPath(ca.cert, folder), key: operatorPath(ca.key, folder) } }),
        trust: trust.map((path) => operatorPath(path, folder)),
      };
    }
    case 'files': {
      const { admin, clientAuth = true, ...paths } = kind;
      return side === 'peer' ? { ...paths, clientAuth: true } : { ...paths, clientAuth, ...(admin && { admin }) };
    }
    default:
      return kind;
  }
}
