import type { Permission } from '../etcd/permissions.js';
import type { KeySpec } from '../spec/types.js';

/** How the cluster's keys and auth compare with the file. Only what the file names is looked at. */
export interface Store {
  /** Whether auth is on, as last seen. Unset if it never was. */
  enabled?: boolean;
  /** Why the rest could not be read. Unknown is not empty. */
  unknown?: { cause: 'no-quorum' | 'denied' | 'failed'; reason: string };
  /** The file's keys that are not as it says. */
  drift: Drift[];
  /** Those that exist, of the roles and users that the file names, and root. */
  roles: Role[];
  users: User[];
}

export interface Drift extends KeySpec {
  /** The key's last change; 0 while it is missing. */
  revision: number;
  /** Its revision at this command's first look, from which the plan is made. Unset if that look could not tell. */
  planned?: number;
  /** The stored value, cut short and escaped. Only where the file's own value is there for all to read. */
  old?: string;
  directory?: boolean;
}

export interface Role {
  name: string;
  permissions: Permission[];
}

export interface User {
  name: string;
  roles: string[];
  /** Whether it has the file's password. While auth is off etcd does not tell. */
  hasPassword?: boolean;
}

const EXCERPT_BYTES = 60;

export function excerptOf(value: Uint8Array | string): string {
  const bytes = typeof value === 'string' ? Buffer.from(value) : value;
  const start = JSON.stringify(Buffer.from(bytes.subarray(0, EXCERPT_BYTES)).toString());
  const escaped = start.replace(/[\p{Cc}\p{Cf}]/gu, (odd) => `\\u{${odd.codePointAt(0)?.toString(16)}}`);
  return bytes.length > EXCERPT_BYTES ? `${escaped}… (${bytes.length} bytes)` : escaped;
}
