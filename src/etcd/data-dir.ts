import { posix } from 'node:path';
import type { HostReader } from '../host/host.js';
import type { DataIdentity, DataState } from '../model/member.js';
import { lines, type Script, sh } from '../util/shell.js';
import { Fields } from './wire.js';

interface Stored {
  dataDir: string;
  options: Record<string, string>;
}

/** All that etcd puts into a data directory. */
export const ETCD_PARTS = ['member', 'fixtures', 'proxy'];

export function walDirOf({ dataDir, options }: Stored): string {
  return options['wal-dir'] ?? `${dataDir}/member/wal`;
}

/** Where a snapshot is unpacked: on the same disk, so that it can be moved into place in one step. */
export function stagingOf({ dataDir }: Pick<Stored, 'dataDir'>): string {
  return `${dataDir}/aside-restoring`;
}

export function makeDataDir(dataDir: string): Script {
  return sh`[ -d ${dataDir} ] || { mkdir -p ${posix.dirname(dataDir)}; mkdir -m 700 ${dataDir}; }`;
}

/** etcd locks its database for as long as it has it open. Gives nothing without a database, or without flock. */
export async function isInUse(host: HostReader, dataDir: string): Promise<boolean | undefined> {
  const status = await host.ask(sh`exec 9<${dataDir}/member/snap/db; flock -n -s 9; printf %s $?`);
  return status === '0' || status === '1' ? status === '1' : undefined;
}

/** Whether one copy of a member's log has every entry of another. A segment is all zeros after its last entry. */
export async function logCovers(host: HostReader, own: string, other: string): Promise<boolean> {
  const answer = await host.ask(sh`for theirs in ${other}/*.wal; do :; done
for newest in ${own}/*.wal; do :; done
ours=\${newest%/*}/\${theirs##*/}
if [ ! -f "$ours" ]; then
  [ "$(printf '%s\n' "$ours" "$newest" | sort | tail -n 1)" != "$newest" ] || echo covers
elif command -v cmp >/dev/null; then
  from=$(cmp "$ours" "$theirs" | sed -nE 's/.* differ: [a-z]+ ([0-9]+),.*/\1/p')
  rest=$(tail -c +"\${from:-$(($(wc -c <"$ours") + 1))}" "$theirs" | tr -d '\0' | head -c 1 | wc -c)
  [ "$rest" -gt 0 ] || echo covers
fi`);
  return answer !== '';
}

/** The nearest folder above a data directory that is one itself. Its cluster would take ours for its own files. */
export function findEnclosingData(dataDir: string): Script {
  return sh`folder=${dataDir}
until [ -d "\${folder%/*}/" ]; do folder=\${folder%/*}; done
folder=$(cd -P "\${folder%/*}/" && pwd)/
while folder=\${folder%/*}; [ -n "$folder" ]; do [ ! -d "$folder/member/snap" ] || { printf %s "$folder"; break; }; done`;
}

/** Every segment of etcd's write-ahead log opens by naming its member and cluster, so even stopped data can be told apart. */
export function inspectData({ dataDir, options }: Stored): Script {
  const logs = [`${dataDir}/member/wal`, walDirOf({ dataDir, options })];
  return lines(sh`if [ -d ${dataDir}/member ]; then`, ...logs.map(printLogHead), sh`fi`, printLitter(dataDir));
}

export function inspectWalDir(walDir: string): Script {
  return lines(printLogHead(walDir), printLitter(walDir));
}

/** Prints the name of one entry that is neither etcd's nor Quorate's. */
export function findStrayEntry(dataDir: string): Script {
  const known = [...ETCD_PARTS, 'lost+found', 'aside-*'].flatMap((name) => ['!', '-name', name]);
  return sh`find ${dataDir}/ -mindepth 1 -maxdepth 1 ${known} | head -n 1`;
}

function printLogHead(folder: string): Script {
  return sh`for wal in ${folder}/*.wal; do [ ! -f "$wal" ] || { echo wal; exec od -An -v -tx1 -N 128 "$wal"; }; done`;
}

function printLitter(folder: string): Script {
  return sh`[ -e ${folder} ] || exit 0
[ -d ${folder} ] && [ -r ${folder} ] && [ -x ${folder} ] || { echo litter; exit 0; }
for entry in ${folder}/* ${folder}/.[!.]*; do
  case \${entry##*/} in lost+found | aside-*) ;; *) [ -e "$entry" ] && { echo litter; exit 0; } ;; esac
done`;
}

export function parseData(output: string): DataState {
  if (!output.trim()) return 'none';
  if (!output.startsWith('wal\n')) return 'litter';
  return identityOf(Buffer.from(output.slice(4).replace(/\s/g, ''), 'hex')) ?? 'litter';
}

const METADATA_RECORD = 1n;

/** A frame is eight bytes of length, whose last byte counts the padding, then a record of type (1) and data (3). */
function identityOf(wal: Buffer): DataIdentity | undefined {
  try {
    for (let at = 0; at + 8 < wal.length; ) {
      const end = at + 8 + wal.readUInt32LE(at);
      const record = new Fields(wal.subarray(at + 8, end));
      if (record.integer(1) === METADATA_RECORD) {
        return { memberId: record.message(3).id(1), clusterId: record.message(3).id(2) };
      }
      at = end + (wal.readUInt8(at + 7) & 7);
    }
  } catch {
    // Not a log after all.
  }
  return undefined;
}
