import type { NodeLog } from '../../model/kubernetes/logs.js';
import { readLog } from '../../operations/logs.js';
import { type Globals, readSpec } from '../globals.js';
import { printable, printJson, say } from '../output.js';

export async function logs(
  globals: Globals,
  member: string,
  { lines, component }: { lines: number; component?: NodeLog },
): Promise<void> {
  const { text, file } = await readLog(await readSpec(globals), member, lines, component);
  if (globals.json) return printJson({ member, file, lines: text.split('\n').slice(0, -1) });
  if (file) say(printable(`${member} logs to ${file} on its host.`));
  process.stdout.write(printable(text));
}
