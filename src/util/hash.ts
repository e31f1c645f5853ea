import { createHash } from 'node:crypto';

export function shortHash(data: string | Uint8Array, length: number): string {
  return createHash('sha256').update(data).digest('hex').slice(0, length);
}
