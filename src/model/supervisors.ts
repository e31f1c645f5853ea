import { posix } from 'node:path';
import type { Supervisor } from './predecessor.js';

export function hasUnmountedData(supervisor: Supervisor): boolean {
  return supervisor.type === 'container' && supervisor.unmounted !== undefined;
}

/** Whether retiring it frees the name of our service, or this file. */
export function clears(supervisor: Supervisor, service: string, path: string | undefined): boolean {
  if (supervisor.type === 'static-pod') return supervisor.manifest === path;
  return supervisor.type !== 'shell' && supervisor.name === service;
}

export function nameOfSupervisor(supervisor: Supervisor): string {
  switch (supervisor.type) {
    case 'unit':
      return `the unit ${supervisor.name}.service`;
    case 'container':
      return `the container ${supervisor.name}`;
    case 'static-pod':
      return `the static pod ${supervisor.manifest}`;
    case 'shell':
      return 'a process that no service runs';
  }
}

export function agentWarning(agent: string, host = 'this host'): string {
  const rules = agent === 'Salt' ? 'states' : 'manifests';
  return `${agent} is on ${host}, and would put the old service back. Take etcd out of its ${rules} before the takeover.`;
}

export type Of<Type> = Extract<Supervisor, { type: Type }>;

/** What is in the way of our service gets this after its name, which neither systemd nor the kubelet reads. */
export const ASIDE = '.before-quorate';

/** Above the kubelet's folder, where it would run a file of any name. */
export function asideOf({ manifest }: Of<'static-pod'>): string {
  return posix.join(manifest, '../..', posix.basename(manifest) + ASIDE);
}
