import { posix } from 'node:path';
import { atLeast } from '../catalog/version.js';
import type { AvailableBinary } from '../model/binary.js';
import { quote } from '../util/shell.js';
import type { ProxyTls } from './proxy.js';

/** How etcdctl on a host finds the cluster. */
export interface Reach {
  endpoints: string[];
  tls: ProxyTls;
}

export const TLS_VARIABLES = ['CACERT', 'CERT', 'KEY', 'INSECURE_SKIP_TLS_VERIFY', 'INSECURE_TRANSPORT'].map(
  (name) => `ETCDCTL_${name}`,
);

export const UNVERIFIED = { ETCDCTL_INSECURE_SKIP_TLS_VERIFY: 'true', ETCDCTL_INSECURE_TRANSPORT: 'false' };

/** Up to 3.3, etcdctl speaks v2 unless told otherwise. From 3.6 it warns of the variable. */
export function apiVariable(version: string): Record<string, string> {
  return atLeast(version, '3.4') ? {} : { ETCDCTL_API: '3' };
}

export function exportsOf(variables: Record<string, string>): string[] {
  return Object.entries(variables).map(([name, value]) => `export ${name}=${quote(value)}`);
}

/** A script for any POSIX shell to source, after which plain `etcdctl` works. */
export function environmentOf(
  { program, version }: Pick<AvailableBinary, 'program' | 'version'>,
  reach?: Reach,
  home = posix.dirname(program),
): string {
  const tls = reach?.tls;
  const script = [
    '# Written by Quorate. Edits here are undone.',
    ...exportsOf({ ETCD_HOME: home }),
    'case ":$PATH:" in *":$ETCD_HOME:"*) ;; *) export PATH="$ETCD_HOME:$PATH" ;; esac',
    ...(reach
      ? [
          `unset ${TLS_VARIABLES.join(' ')}`,
          ...exportsOf({ ...apiVariable(version), ETCDCTL_ENDPOINTS: reach.endpoints.join() }),
        ]
      : []),
    ...(tls === 'auto' ? exportsOf(UNVERIFIED) : []),
    ...(typeof tls === 'object'
      ? [
          ...exportsOf({ ETCDCTL_CACERT: tls.servers }),
          `if [ -r ${quote(tls.pair.key)} ]; then`,
          ...exportsOf({ ETCDCTL_CERT: tls.pair.cert, ETCDCTL_KEY: tls.pair.key }).map((line) => `  ${line}`),
          'fi',
        ]
      : []),
  ];
  return `${script.join('\n')}\n`;
}
