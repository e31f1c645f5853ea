import type { Pipe } from '../operations/files.js';
import { invalid } from '../util/errors.js';
import type { Globals } from './globals.js';

/** Standard output, where a file's name is `-`. What goes there is not for a screen. */
export function pipeFor({ json }: Globals, file: string): Pipe | undefined {
  if (file !== '-') return undefined;
  return () => {
    if (json) throw invalid('usage', '- and --json both need standard output', 'Leave one of them out.');
    if (process.stdout.isTTY) throw invalid('usage', 'standard output is a terminal', 'Redirect it, or name a file.');
    return process.stdout;
  };
}
