import { posix } from 'node:path';
import { isPathFlag } from '../flags.js';
import type { DataMap, Flags, Instance } from '../model.js';
import { isWrapper, type Launch } from './launch.js';
import type { Service } from './service.js';

/** The process that runs on the host itself, in no container. */
export function native(
  flags: Flags,
  service: Service | undefined,
  launch: Launch | undefined,
  runtime: DataMap,
): Omit<Instance, 'place'> {
  const program = launch && !isWrapper(launch) ? launch.program : undefined;
  const dir = posix.dirname(program?.value ?? '');
  const version = /(?<![\d.])v?3\.\d+\.\d+/.exec(dir)?.[0];
  const home = service?.last('WorkingDirectory')?.value.replace(/^-/, '') ?? (service?.isWhole() ? '/' : undefined);
  return {
    flags: home?.startsWith('/') && launch ? fromFolder(home, flags, launch) : flags,
    version: program && version ? { ...program, value: version } : undefined,
    settings: {
      source: program && { type: 'path', dir: /^\/(?!(usr\/)?bin$)/.test(dir) ? dir : undefined },
      runtime: service && { type: 'systemd', ...runtime },
      service: service?.name?.replace(/@$/, '').replace('@', '-'),
      user: service?.last('User')?.value ?? (service?.isWhole() ? 'root' : undefined),
      group: service?.last('Group')?.value,
    },
  };
}

/** Paths start at the working directory, and so does the data directory that etcd names after the member. */
function fromFolder(home: string, flags: Flags, { program }: Launch): Flags {
  const resolved: Flags = new Map(flags);
  for (const [flag, { value, place }] of flags) {
    const relative = isPathFlag(flag) && /^[\w.]/.test(value);
    if (relative) resolved.set(flag, { value: posix.resolve(home, value), place });
  }
  const named = posix.join(home, `${flags.get('name')?.value || 'default'}.etcd`);
  return flags.get('data-dir')?.value ? resolved : resolved.set('data-dir', { value: named, place: program.place });
}
