import { findOption } from '../etcd/options.js';
import { ownerOf } from '../etcd/options-owned.js';
import { readBoolean } from '../spec/words.js';

export function isEtcdFlag(flag: string): boolean {
  return findOption(flag) !== undefined || ownerOf(flag) !== undefined;
}

/** As Go reads a boolean, and as YAML does. */
export function readSwitch(text: string): boolean | undefined {
  return readBoolean(text) ?? (/^[1t]$/i.test(text) ? true : /^[0f]$/i.test(text) ? false : undefined);
}

export function isSwitchedOn(text: string | undefined): boolean {
  return readSwitch(text ?? '') === true;
}

export function isPathFlag(flag: string): boolean {
  return /-(dir|file)$/.test(flag);
}
