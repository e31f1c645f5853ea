import { stringify } from 'yaml';
import { readKubeconfig } from '../../operations/kubeconfig.js';
import { type Globals, readSpec } from '../globals.js';
import { printable, printJson } from '../output.js';

export async function kubeconfig(globals: Globals): Promise<void> {
  const config = await readKubeconfig(await readSpec(globals), globals.file);
  if (globals.json) printJson(config);
  else process.stdout.write(printable(stringify(config, { lineWidth: 0 })));
}
