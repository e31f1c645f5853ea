import type { RuntimeSpec } from '../spec/types.js';
import type { HostFile, Listener } from './host.js';
import type { Schedule, Service } from './service.js';

/**
 * What Quorate puts on a host besides a member: a client, a proxy, a backup or the host's tools. None of it has a vote, so it is
 * simply made as the file says. The host's record holds it as it is, which is how it can be removed again.
 */
export interface HostComponent {
  /** Unique on its host, and the name of its record and its folder. */
  id: string;
  /** As in "set up the client app01". */
  title: string;
  files: HostFile[];
  /** Files of CA certificates, by ID. */
  bundles: { path: string; trust: string[] }[];
  link?: { path: string; target: string };
  alternatives?: { home: string; priority: number };
  daemon?: { service: Service; runtime: RuntimeSpec; listeners: Listener[] };
  schedule?: Schedule;
  /** The etcd that it uses. */
  program?: string;
  /** Set in the host's record until its daemon has been seen to serve, with the component to go back to. */
  trial?: { fallback?: HostComponent };
  /** Folders that go when it does. */
  folders: string[];
}

export interface InstalledComponent {
  component: HostComponent;
  /** Whether the host has all its files and links as recorded. */
  intact: boolean;
  /** Of its daemon. `stale` runs with something other than what is recorded. */
  state?: 'running' | 'stale' | 'down';
}

export function emptyComponent(id: string, title: string): HostComponent {
  return { id, title, files: [], bundles: [], folders: [] };
}
