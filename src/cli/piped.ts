import { invalid } from '../util/errors.js';
import type { Globals } from './globals.js';

/** Whether a file's name is `-`, for standard output. What goes there is not for a screen. */
export function isPiped({ json }: Globals, file: string): boolean {
  if (file !== '-') return false;
  if (json) throw invalid('usage', '- and --json both need standard output', 'Leave one of them out.');
  if (process.stdout.isTTY) throw invalid('usage', 'standard output is a terminal', 'Redirect it, or name a file.');
  return true;
}
