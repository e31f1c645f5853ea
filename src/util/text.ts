import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';

export const NOT_UTF8 = { problem: 'is not valid UTF-8 text', hint: 'Save the file as UTF-8.' };

/** UTF-8, or UTF-16 by its byte order mark. Any other byte becomes U+FFFD, which does no harm in a comment. */
export function decodeText(bytes: Uint8Array): string {
  return legacyHookDecode(bytes, 'utf-8');
}

/** Whether `decodeText` lost bytes in this part of a text. */
export function isGarbled(text: string, [start, end]: readonly number[] = []): boolean {
  return text.slice(start, end).includes('\uFFFD');
}
