import { clientEnvironment } from '../../operations/env.js';
import { type Globals, readSpec } from '../globals.js';
import { print, printJson, warn } from '../output.js';

export async function env(globals: Globals): Promise<void> {
  const { variables, commands } = await clientEnvironment(await readSpec(globals), process.env, warn);
  if (globals.json) printJson(variables);
  else for (const line of commands) print(line);
}
