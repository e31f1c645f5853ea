import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';

const XDG_DEFAULTS = { STATE: '.local/state', CACHE: '.cache', DATA: '.local/share' };

/** One of the operator's XDG folders. */
export function xdgHome(kind: keyof typeof XDG_DEFAULTS): string {
  const set = process.env[`XDG_${kind}_HOME`];
  return set && isAbsolute(set) ? join(set, '.') : join(homedir(), XDG_DEFAULTS[kind]);
}
