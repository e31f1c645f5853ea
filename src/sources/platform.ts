import type { HostReader } from '../host/host.js';
import { sh } from '../util/shell.js';

/** From `uname -m` to Go's name, which releases and images use. */
const ARCHITECTURES = new Map([
  ['x86_64', 'amd64'],
  ['aarch64', 'arm64'],
  ['arm64', 'arm64'],
  ['ppc64le', 'ppc64le'],
  ['s390x', 's390x'],
]);

export interface Platform {
  system: string;
  machine: string;
  /** Absent for a processor that etcd is not built for. */
  architecture: string | undefined;
}

export async function platformOf(host: HostReader): Promise<Platform> {
  const [system = '', machine = ''] = (await host.ask(sh`uname -sm`)).trim().split(' ');
  return { system, machine, architecture: ARCHITECTURES.get(machine) };
}
