// What a member's options come to, once etcd's own defaults fill the gaps.
import { atLeast } from '../version.js';

type Options = Readonly<Record<string, string>>;

/** A member as the file has it, or the settings that it runs with. */
export interface Tuned {
  options: Options;
  extraOptions?: Options;
}

export const DEFAULT_HEARTBEAT_MS = 100;
export const DEFAULT_ELECTION_MS = 1000;
const DEFAULT_QUOTA_BYTES = 2 * 1024 ** 3;

/** Checked and unchecked together, as etcd gets them. */
export function optionsOf({ options, extraOptions }: Tuned): Record<string, string> {
  return { ...options, ...extraOptions };
}

/** etcd reads 0 as "the default". */
export function numberOf(member: Tuned | undefined, name: string, usual: number): number {
  return Number(member && optionsOf(member)[name]) || usual;
}

/** In bytes. A negative quota is none. */
export function quotaOf(member: Tuned | undefined): number {
  return numberOf(member, 'quota-backend-bytes', DEFAULT_QUOTA_BYTES);
}

/** Zero keeps all history, with or without a unit. */
export function compactsByItself(member: Tuned): boolean {
  return /[1-9]/.test(optionsOf(member)['auto-compaction-retention'] ?? '');
}

/** It was on by default until 3.4. An unknown version gets the benefit of the doubt. */
export function enablesV2(member: Tuned, version: string | undefined): boolean {
  const stated = optionsOf(member)['enable-v2'];
  return stated === undefined ? !version || !atLeast(version, '3.4') : stated === 'true';
}
