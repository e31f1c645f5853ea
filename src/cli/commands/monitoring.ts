import { writeMonitoring } from '../../operations/monitoring.js';
import { type Globals, readSpec } from '../globals.js';
import { print, printable, printJson, warn } from '../output.js';

export async function monitoring(globals: Globals, dir: string): Promise<void> {
  const { files, targets } = await writeMonitoring(await readSpec(globals), dir, warn);
  if (globals.json) printJson({ files, targets });
  else print(printable(files.join('\n')));
}
