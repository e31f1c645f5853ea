import type { HostReader } from '../host/host.js';
import type { RuntimeSpec } from '../spec/types.js';
import { sh } from '../util/shell.js';
import { docker } from './docker.js';
import { external } from './external.js';
import { HAS_LAUNCHD, launchd } from './launchd.js';
import { podman } from './podman.js';
import { plainProcess } from './process.js';
import type { Runtime } from './runtime.js';
import { staticPod } from './static-pod.js';
import { systemd } from './systemd.js';
import { HAS_UPSTART, upstart } from './upstart.js';

const RUNTIMES: { [R in RuntimeSpec as R['type']]: Runtime<R> } = {
  systemd,
  launchd,
  upstart,
  docker,
  podman,
  'static-pod': staticPod,
  process: plainProcess,
  external,
};

export function runtimeOf({ type }: Pick<RuntimeSpec, 'type'>): Runtime {
  return RUNTIMES[type];
}

/** What most hosts have, and so what is assumed until a host has been asked. */
export const USUAL_RUNTIME: RuntimeSpec = { type: 'systemd', env: {}, after: [], directives: {} };

/** The host's init system, if Quorate knows it. */
export async function detectRuntime(host: HostReader): Promise<RuntimeSpec | undefined> {
  const answer = await host.ask(sh`if [ -d /run/systemd/system ]; then echo systemd
elif ${HAS_LAUNCHD}; then echo launchd
elif ${HAS_UPSTART}; then echo upstart; fi`);
  const type = answer.trim();
  if (type === 'launchd' || type === 'upstart') return { type, env: {} };
  return type === 'systemd' ? USUAL_RUNTIME : undefined;
}
