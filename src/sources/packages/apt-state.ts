import type { Layout } from '../../catalog/layout.js';
import { type Script, sh } from '../../util/shell.js';
import { guardIsUp } from './apt-guard.js';
import { upstreamOf } from './apt-lists.js';
import { markersLike } from './manager.js';

const MARKER = 'apt-packages';

export interface PackageState {
  version: string | undefined;
  /** False if dpkg stopped half way. */
  configured: boolean;
  held: boolean;
}

/** What dpkg and earlier runs have left on a host. */
export interface SystemState {
  packages: Map<string, PackageState>;
  programPresent: boolean;
  /** Whether a run died while dpkg was at work. */
  interrupted: boolean;
  /** The clusters that use the packages. */
  users: string[];
}

/** Says that a cluster uses the packages, and lists what Quorate did to them. */
export function markerOf(layout: Layout): string {
  return `${layout.state}/${MARKER}`;
}

/** A pattern for the markers of all clusters. */
export function allMarkers(layout: Layout): Script {
  return markersLike(markerOf(layout));
}

export function printSystemState(names: string[], layout: Layout): Script {
  return sh`
    dpkg-query -W -f 'package \${Package} \${Status} \${Version}\n' ${names} 2>/dev/null || true
    if [ -x /usr/bin/etcd ]; then echo program; fi
    if ${guardIsUp}; then echo interrupted; fi
    for marker in ${allMarkers(layout)}; do
      if [ -f "$marker" ]; then marker=\${marker%/*}; printf 'user %s\n' "\${marker##*/}"; fi
    done`;
}

export function parseSystemState(output: string): SystemState {
  const packages = new Map<string, PackageState>();
  for (const [, name = '', want, flag, status = '', version] of output.matchAll(
    /^package (\S+) (\S+) (\S+) (\S+) (\S+)$/gm,
  )) {
    if (status === 'not-installed' || status === 'config-files') continue;
    const configured = flag === 'ok' && /^(installed|triggers-)/.test(status);
    packages.set(name, { version: upstreamOf(version), configured, held: want === 'hold' });
  }
  return {
    packages,
    programPresent: /^program$/m.test(output),
    interrupted: /^interrupted$/m.test(output),
    users: [...output.matchAll(/^user (.+)$/gm)].map(([, cluster = '']) => cluster),
  };
}

/** The packages that apt must install for the host to have this version. The server is the first of `names`. */
export function lacking(state: SystemState, names: string[], version: string): string[] {
  const server = state.packages.get(names[0] ?? '');
  if (!server?.configured || server.version !== version || !state.programPresent) return names;
  return names.filter((name) => !state.packages.get(name)?.configured);
}
