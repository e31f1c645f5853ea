// What a member has taken in. Until it has caught up it answers no call, so only its host can tell.
import type { HostReader } from '../host/host.js';
import { sh } from '../util/shell.js';

/** Each in bytes. Network traffic is no measure: a member that its peers turn away has plenty. */
export interface Intake {
  /** The part of the leader's database that has arrived. */
  snapshot: number;
  /** How far it has read or written the open segments of its write-ahead log. */
  log: number;
  database: number;
  /** What its process has read from disk. */
  loaded: number;
}

/** Without /proc, as on macOS, `log` and `loaded` are 0. */
export async function readIntake(host: HostReader, dataDir: string, pid: string): Promise<Intake> {
  const output = await host.ask(sh`cd ${dataDir}/member/snap || exit 0
for file in tmp*; do [ ! -f "$file" ] || echo "snapshot $(wc -c <"$file")"; done
echo "database $(wc -c <db)"
cd /proc/${pid} || exit 0
sed -n 's/^read_bytes:/loaded/p' io
for fd in fd/*; do [ -f "$fd" ] || continue; case $(readlink "$fd") in *.wal) sed -n 's/^pos:/log/p' "fdinfo/\${fd#fd/}" ;; esac; done`);
  const sum = (name: keyof Intake): number =>
    [...output.matchAll(new RegExp(`^${name}[ \\t]+(\\d+)$`, 'gm'))].reduce((total, [, n]) => total + Number(n), 0);
  return { snapshot: sum('snapshot'), log: sum('log'), database: sum('database'), loaded: sum('loaded') };
}
