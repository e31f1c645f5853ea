import type { Snapshot } from '../../model/backups.js';
import {
  checkSnapshot,
  listSnapshots,
  type RestoreOptions,
  restoreSnapshot,
  saveSnapshot,
} from '../../operations/snapshot.js';
import { listed } from '../../util/data.js';
import { formatBytes } from '../../util/units.js';
import { execute } from '../execute.js';
import { type Globals, readSpec } from '../globals.js';
import { interruption } from '../interruption.js';
import { showListing } from '../listing.js';
import { Meter } from '../meter.js';
import { printJson, show, tell, warn } from '../output.js';
import { pipeFor } from '../piped.js';

export async function save(globals: Globals, file: string, { from }: { from?: string }): Promise<void> {
  const spec = await readSpec(globals);
  const [pipe, interrupted] = [pipeFor(globals, file), new AbortController()];
  let meter: Meter | undefined;
  const saved = await saveSnapshot(spec, file, {
    from,
    pipe,
    warn,
    signal: interrupted.signal,
    onStart(member) {
      meter = new Meter(`saving from ${member}`);
      interruption(interrupted, () => {});
    },
    onProgress: (received, total) => meter?.show(received, total),
  }).finally(() => meter?.close());
  if (pipe) tell(`Saved ${summaryOf(saved)}.`);
  else if (globals.json) printJson(saved);
  else show(`Saved ${file}: ${summaryOf(saved)}.`);
}

function summaryOf({ size, sha256 }: Snapshot): string {
  return `${formatBytes(size)}, SHA-256 ${sha256}`;
}

export async function verify({ json }: Globals, file: string): Promise<void> {
  const snapshot = await checkSnapshot(file);
  if (json) printJson(snapshot);
  else show(`${file} is whole: ${summaryOf(snapshot)}.`);
}

export async function list(globals: Globals): Promise<void> {
  const { snapshots, absent } = await listSnapshots(await readSpec(globals));
  const rows = snapshots.map(({ time, size, host, path }) => [
    time.replace('.000', ''),
    formatBytes(size),
    `${host}:${path}`,
  ]);
  showListing(globals, 'snapshots', { items: snapshots, head: ['TIME', 'SIZE', 'FILE'], rows, absent });
}

export async function restore(
  globals: Globals,
  file: string,
  { certs, newCa, skipHashCheck, lost = [] }: RestoreOptions,
): Promise<void> {
  const spec = await readSpec(globals);
  await execute(globals, (supervision) =>
    restoreSnapshot(spec, file, { certs, newCa, skipHashCheck, lost, ...supervision }),
  );
  if (!process.exitCode)
    tell(
      `Next, run \`quorate apply\`${lost.length > 0 ? ` once ${listed(lost)} can be reached or replaced` : ', which brings the rest in line with the file'}.`,
    );
}
