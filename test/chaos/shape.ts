import { VERSIONS } from '../support/builds.js';

export const TLS_KINDS = ['managed', 'files', 'auto', 'none'] as const;
export const RUNTIMES = ['systemd', 'docker', 'podman'] as const;

/** Each host has a mount of its own there. */
export const DATA_DIRS = ['/data/one', '/data/two'] as const;

export type TlsKind = (typeof TLS_KINDS)[number];

/** All that the campaign varies in a cluster's file. */
export interface Shape {
  hosts: number[];
  version: string;
  runtime: (typeof RUNTIMES)[number];
  clientTls: TlsKind;
  peerTls: TlsKind;
  peerPort: number;
  snapshotCount: number;
  dataDir: string;
  /** Has a setting with which etcd does not start. */
  broken?: boolean;
}

export const PLAIN: Shape = {
  hosts: [1, 2, 3],
  version: VERSIONS.v35,
  runtime: 'systemd',
  clientTls: 'managed',
  peerTls: 'managed',
  peerPort: 2380,
  snapshotCount: 1000,
  dataDir: DATA_DIRS[0],
};

export function schemeOf(kind: TlsKind): string {
  return kind === 'none' ? 'http' : 'https';
}

export function differences(from: Shape, to: Shape): string[] {
  const keys = (Object.keys(to) as (keyof Shape)[]).filter((key) => String(from[key]) !== String(to[key]));
  return keys.map((key) => (key in from ? `${key} ${from[key]} → ${to[key]}` : key));
}
