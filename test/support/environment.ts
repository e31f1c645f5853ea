import { mkdirSync } from 'node:fs';
import { join } from 'node:path';

const FOLDERS = {
  XDG_STATE_HOME: 'state',
  XDG_CACHE_HOME: 'cache',
  XDG_DATA_HOME: 'data',
  XDG_CONFIG_HOME: 'config',
  XDG_RUNTIME_DIR: 'run',
};

/** Makes private XDG folders under `root`, and gives the variables that name them. */
export function privateFolders(root: string): Record<string, string> {
  const variables = Object.entries(FOLDERS).map(([variable, folder]) => [variable, join(root, folder)] as const);
  for (const [, folder] of variables) mkdirSync(folder, { recursive: true, mode: 0o700 });
  return Object.fromEntries(variables);
}
