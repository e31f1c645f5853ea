import type { HostReader } from '../host/host.js';
import { TIME_PATTERN } from '../model/backups.js';
import { sh } from '../util/shell.js';

/** A snapshot on a host. Only one that passed its check gets such a name. */
export interface StoredSnapshot {
  path: string;
  size: number;
  time: number;
}

/** Oldest first. With `anyName`, more may stand between the prefix and the time. */
export async function readSnapshots(host: HostReader, prefix: string, anyName = false): Promise<StoredSnapshot[]> {
  const output = await host.ask(sh`exec ls -ln ${prefix}${anyName ? sh`*` : sh``}${TIME_PATTERN}.db`);
  const rows = [
    ...output.matchAll(/^-\S+ +\d+ +\d+ +\d+ +(\d+) [^/]*(\/.*(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)Z\.db)$/gm),
  ];
  return rows
    .map(([, size, path = '', y, mo, d, h, mi, s]) => ({
      path,
      size: Number(size),
      time: Date.parse(`${y}-${mo}-${d}T${h}:${mi}:${s}Z`),
    }))
    .filter(({ time }) => !Number.isNaN(time))
    .sort((a, b) => a.time - b.time);
}
