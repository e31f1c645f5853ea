import type { RoleSpec } from '../spec/types.js';

/** In the order of their numbers in auth.proto. */
export const ACCESS = ['read', 'write', 'readwrite'] as const;

/** `key` and `end` are bytes, held as Latin-1 so that they compare and print. A single key has no end. */
export interface Permission {
  access: (typeof ACCESS)[number];
  key: string;
  end: string;
}

export const bytesOf = (latin1: string): Buffer => Buffer.from(latin1, 'latin1');
export const latin1Of = (bytes: Uint8Array): string => Buffer.from(bytes).toString('latin1');

/** UTF-8 has no byte 0xff, so the last byte of a prefix can always be raised. */
function endOf(prefix: string): string {
  return prefix.slice(0, -1) + String.fromCharCode(prefix.charCodeAt(prefix.length - 1) + 1);
}

export function permissionsOf({ read, write }: RoleSpec): Permission[] {
  const [readable, writable] = [new Set(read), new Set(write)];
  return [...new Set([...read, ...write])].map((pattern) => {
    const access = readable.has(pattern) ? (writable.has(pattern) ? 'readwrite' : 'read') : 'write';
    const key = latin1Of(Buffer.from(pattern.replace(/\*$/, '')));
    if (key === '') return { access, key: '\0', end: '\0' };
    return { access, key, end: pattern.endsWith('*') ? endOf(key) : '' };
  });
}

/** As the file would spell it, where it can. Different permissions are spelt differently. */
export function spell({ access, key, end }: Permission): string {
  const shown = (bytes: string, suffix = ''): string => JSON.stringify(bytesOf(bytes).toString() + suffix);
  if (end === '\0' && (key === '\0' || key === '')) return `${access} "*"`;
  if (end === '') return `${access} ${key.endsWith('*') ? 'the key ' : ''}${shown(key)}`;
  return `${access} ${end === endOf(key) ? shown(key, '*') : `from ${shown(key)} to ${shown(end)}`}`;
}
