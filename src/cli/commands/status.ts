import { readStatus, watchStatus } from '../../operations/status.js';
import type { Spec } from '../../spec/types.js';
import { SECOND } from '../../util/time.js';
import { EXIT_CODES } from '../failure.js';
import { type Globals, readSpec } from '../globals.js';
import { painterFor, print, printJson } from '../output.js';
import { formatStatus } from '../status-view.js';
import { viewFor } from '../watch-view.js';

export async function status(globals: Globals, options: { watch?: boolean; interval: number }): Promise<void> {
  const spec = await readSpec(globals);
  if (options.watch) return watch(spec, globals.json === true, options.interval * SECOND);
  const found = await readStatus(spec);
  if (globals.json) printJson(found);
  else print(formatStatus(found, painterFor(process.stdout), process.stdout));
  if (!found.healthy) process.exitCode = EXIT_CODES.failed;
}

function watch(spec: Spec, json: boolean, pause: number): Promise<void> {
  const stop = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stop.abort());
  // Its reader has gone, as `head` does.
  process.stdout.once('error', () => stop.abort());
  return watchStatus(spec, viewFor(json), { pause, signal: stop.signal });
}
