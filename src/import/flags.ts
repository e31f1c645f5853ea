import { findOption } from '../catalog/options/check.js';
import { ownerOf } from '../catalog/options/owned.js';

export function isEtcdFlag(flag: string): boolean {
  return findOption(flag) !== undefined || ownerOf(flag) !== undefined;
}

export function isPathFlag(flag: string): boolean {
  return /-(dir|file)$/.test(flag);
}
