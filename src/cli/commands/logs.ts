import type { NodeLog } from '../../model/kubernetes/logs.js';
import { readLog } from '../../operations/logs.js';
import { type Globals, readSpec } from '../globals.js';
import { printable, printJson } from '../output.js';

export async function logs(
  globals: Globals,
  member: string,
  { lines, component }: { lines: number; component?: NodeLog },
): Promise<void> {
  const log = await readLog(await readSpec(globals), member, lines, component);
  if (globals.json) printJson({ member, lines: log.split('\n').slice(0, -1) });
  else process.stdout.write(printable(log));
}
