import type { HostReader } from '../host/host.js';
import { sh } from '../util/shell.js';

const KEY = 'consistent_index';

/**
 * The raft index up to which a member's database is written, for one that cannot be asked. The value follows its key on
 * a page of the file. Older copies of that page may still lie about, and hold lower values.
 */
export async function readAppliedIndex(host: HostReader, dataDir: string): Promise<number | undefined> {
  const database = `${dataDir}/member/snap/db`;
  const output = await host.ask(sh`grep -abo ${KEY} ${database} | head -n 10000 | while IFS=: read -r at _; do
  od -An -v -tx1 -j $((at + ${KEY.length})) -N 8 ${database} | tr -d ' \n'; echo
done`);
  // Any key or value may hold the same word, followed by text. No real index needs the first three bytes.
  const indexes = (output.match(/^000000[\da-f]{10}$/gm) ?? []).map((hex) => Number.parseInt(hex, 16));
  return indexes.length > 0 ? Math.max(...indexes) : undefined;
}
