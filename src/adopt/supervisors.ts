import type { Supervisor } from './types.js';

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
