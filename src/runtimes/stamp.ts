import { type RunningProcess, STAMP_VARIABLE } from '../host/processes.js';
import type { Service } from '../model/service.js';
import type { RuntimeSpec } from '../spec/types.js';
import { shortHash } from '../util/hash.js';
import { runtimeOf } from './index.js';
import { unshielded } from './shield.js';

/** Puts a hash of its definition into a service's environment, where the running process shows it. */
export function stamped(service: Service, runtime: RuntimeSpec): Service {
  const stamp = shortHash(JSON.stringify(runtimeOf(runtime).definition(service, runtime).map(unshielded)), 12);
  return { ...service, env: { ...service.env, [STAMP_VARIABLE]: stamp } };
}

export function startedFrom(process: RunningProcess, { program, image, args, env }: Service): boolean {
  const commandLine = [image?.program ?? program, ...args].join(' ');
  return process.stamp === env[STAMP_VARIABLE] && process.commandLine.endsWith(commandLine);
}
