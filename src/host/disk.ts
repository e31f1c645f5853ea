import { type Disk, liesIn } from '../model/host.js';
import { type Script, sh } from '../util/shell.js';
import type { HostReader } from './host.js';

const MOUNT_POINTS = sh`sed -nE 's/^[[:space:]]*[^#[:space:]]+[[:space:]]+(\/[^[:space:]]*).*/\1/p' /etc/fstab
sed -n 's/^Where=//p' /etc/systemd/system/*.mount`;

/** `knownMounts` are expected besides those in the host's own configuration. */
export async function readDisk(host: HostReader, path: string, knownMounts: string[] = []): Promise<Disk | undefined> {
  const [found, configured] = await Promise.all([host.ask(locate(path)), host.ask(MOUNT_POINTS)]);
  return parseDisk(found, [...configured.split('\n').map(unescaped), ...knownMounts]);
}

/** Goes up to the nearest folder that exists. A link is followed even if it dangles, as one to an absent disk does. */
function locate(path: string): Script {
  return sh`path=${path} rest='' links=0
until [ -d "$path" ]; do
  if [ -L "$path" ] && [ $((links += 1)) -lt 40 ]; then
    target=$(readlink "$path")
    case $target in /*) path=\${target%/} ;; *) path=\${path%/*}/\${target%/} ;; esac
  else
    rest=/\${path##*/}$rest path=\${path%/*}
  fi
  path=\${path:-/}
done
cd -P "$path" || exit 0
printf '%s\n' "\${PWD%/}$rest" "$(stat -c %d:%i . || stat -f %d:%i .)$rest" "$(stat -f -c %T . | head -n 1)"
exec df -Pk .`;
}

export function parseDisk(output: string, expectedMounts: string[]): Disk | undefined {
  const [realPath = '', folderId = '', type = '', ...df] = output.split('\n');
  const [, free, mount] = / (-?\d+) +(?:\d+%|-) +(\/.*)$/m.exec(df.join('\n')) ?? [];
  if (mount === undefined) return undefined;
  return {
    realPath,
    folderId,
    mount,
    freeBytes: Math.max(0, Number(free)) * 1024,
    inMemory: type === 'tmpfs' || type === 'ramfs',
    missingMount: expectedMounts.find((point) => point && liesIn(realPath, point) && !liesIn(mount, point)),
  };
}

/** fstab writes a space as \040. */
function unescaped(point: string): string {
  return point.replace(/\\(\d{3})/g, (_, octal) => String.fromCharCode(Number.parseInt(octal, 8))).replace(/\/+$/, '');
}
