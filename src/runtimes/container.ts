import { posix } from 'node:path';
import type { HostReader } from '../host/host.js';
import { DEFINE_ALIVE, DESCRIBE_PROCESS, parseProcess, type RunningProcess } from '../host/processes.js';
import type { Image, Service, ServiceRef } from '../model/service.js';
import type { Volume } from '../spec/types.js';
import { lines, type Script, sh } from '../util/shell.js';
import { STOP_TIMEOUT_SECONDS } from './runtime.js';

const TAG_VARIABLE = 'QUORATE_CONTAINER';

/** Marks a container's process, which can then be found even while its engine does not answer. */
const tagOf = (runtime: string, { folder }: ServiceRef): string => `${runtime}:${folder}`;

export function environmentOf(runtime: string, service: Service): [name: string, value: string][] {
  return Object.entries({ ...service.env, [TAG_VARIABLE]: tagOf(runtime, service) });
}

/** A service that names no image is a description of one whose source has not been asked yet. */
export function imageOf({ image, program }: Service): Image {
  return image ?? { name: 'etcd', program };
}

/** Defines `find_process`, which sets `$pid`. Commands run in a container share its environment, but are not its process 1. */
export function defineFindProcess(runtime: string, service: ServiceRef): Script {
  return sh`find_process() {
  for pid in $(grep -slzxF -e ${`${TAG_VARIABLE}=${tagOf(runtime, service)}`} /proc/[0-9]*/environ | cut -d/ -f3); do
    case $(sed -n 's/^NSpid:.*[[:space:]]//p' "/proc/$pid/status" 2>/dev/null) in 1 | '') return 0 ;; esac
  done
  pid=; return 1
}`;
}

export async function readProcess(
  runtime: string,
  service: ServiceRef,
  host: HostReader,
): Promise<RunningProcess | undefined> {
  return parseProcess(await host.ask(lines(defineFindProcess(runtime, service), sh`find_process`, DESCRIBE_PROCESS)));
}

/** Waits while the condition holds, and goes on when the time is up. */
export function waitWhile(condition: Script, seconds: number): Script {
  return sh`deadline=$(($(date +%s) + ${seconds}))
while ${condition} && [ "$(date +%s)" -lt $deadline ]; do sleep 0.1; done`;
}

/** Ends the process that a dead engine or kubelet has left running. Needs `find_process`. */
export const END_PROCESS: Script = sh`${DEFINE_ALIVE}
if find_process; then
  kill "$pid" 2>/dev/null || :
  ${waitWhile(sh`alive "$pid"`, STOP_TIMEOUT_SECONDS)}
  ! alive "$pid" || kill -KILL "$pid" 2>/dev/null || :
  ${waitWhile(sh`alive "$pid"`, STOP_TIMEOUT_SECONDS)}
  ! alive "$pid" || { echo "process $pid does not end, even when killed: see to its disk, or reboot" >&2; exit 1; }
fi`;

/** Sets `$uid`, `$gid` and `$groups`. An image does not know the host's accounts by name. */
export function findIds({ user, group }: Service): Script {
  return sh`uid=$(id -u ${user}); groups=$(id -G ${user})
gid=$(${group === undefined ? sh`id -g ${user}` : sh`getent group ${group} | cut -d: -f3`})
[ -n "$gid" ] || { echo ${`the group ${group ?? user} does not exist: apply again to create it`} >&2; exit 1; }`;
}

/** Folders, not files: a mounted file would go on showing a certificate that has been replaced. */
export function mountsOf({ readable, writable }: Service, volumes: Volume[]): Volume[] {
  const inPlace = (readOnly: boolean) => (path: string) => ({ source: path, target: path, readOnly });
  const mounts = [...volumes, ...writable.map(inPlace(false)), ...readable.map(inPlace(true))];
  return mounts.filter((mount) => mount === mounts.find(({ target }) => target === mount.target));
}

/**
 * Prints the further folders that symbolic links among the service's files lead to, a line each: the path on the host,
 * a tab, and the path at which the container will look for it.
 */
export function listLinkedFolders(service: Service, mounts: Volume[]): Script {
  const files = service.args
    .map((arg) => arg.slice(arg.indexOf('=') + 1))
    .filter((path) => service.readable.includes(posix.dirname(path)) && !path.startsWith(`${service.folder}/`));
  if (files.length === 0) return sh`:`;
  return sh`for real in ${[...new Set(files)]}; do
  seen=$real
  while [ -L "$real" ] && [ -e "$real" ]; do
    link=$(readlink "$real")
    case $link in
      /*) real=$link; seen=$link ;;
      *) real=\${real%/*}/$link; seen=$(realpath -sm "\${seen%/*}/$link") ;;
    esac
    for mounted in ${mounts.map(({ target }) => target)}; do case $seen in "$mounted"/*) continue 2 ;; esac; done
    printf '%s\t%s\n' "$(realpath "\${real%/*}")" "\${seen%/*}"
  done
done | sort -u`;
}
