import { stringify } from 'yaml';
import { issueKubeconfig } from '../../operations/kubeconfig.js';
import { type Globals, readSpec } from '../globals.js';
import { printable, printJson, warn } from '../output.js';

export async function kubeconfig(
  globals: Globals,
  { user, group, valid }: { user?: string; group?: string[]; valid?: number },
): Promise<void> {
  const config = await issueKubeconfig(await readSpec(globals), globals.file, {
    user,
    groups: group,
    lifetime: valid,
    warn,
  });
  if (globals.json) printJson(config);
  else process.stdout.write(printable(stringify(config, { lineWidth: 0 })));
}
