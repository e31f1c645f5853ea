import { createReadStream } from 'node:fs';
import { messageOf } from '../util/errors.js';
import { SourceText, type SpecError } from './diagnostics.js';
import { LIMITS, SIZE_LIMIT_TEXT } from './limits.js';

const INIT_HINT = 'Write a starting file with `quorate init`, or name another file with -f.';

/** The text of a file in UTF-8 or UTF-16. */
export async function readText(file: string): Promise<string> {
  const bytes = await readBytes(file);
  if (bytes.length > LIMITS.bytes) throw tooLarge(file);
  const encoding = encodingOf(bytes);
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    const source = normalise(new TextDecoder(encoding).decode(bytes), file);
    throw source.fatal(
      Math.max(0, source.text.indexOf('\uFFFD')),
      `the file is not valid ${encoding.toUpperCase()} text`,
      'Save it as UTF-8. If it is not a Quorate file, write one with `quorate init`.',
    );
  }
}

/** Drops a byte order mark, unifies line ends, and refuses what is too large or not text. */
export function normalise(text: string, file: string): SourceText {
  if (text.length > LIMITS.bytes) throw tooLarge(file);
  if (text.includes('\0')) throw unreadable(file, 'the file holds binary data, not YAML', INIT_HINT);
  return new SourceText(file, text.replace(/^\uFEFF+/, '').replace(/\r+\n|\r+/g, '\n'));
}

/** Reads one byte past the limit at most, so that a pipe works and an endless one ends. */
async function readBytes(file: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  try {
    for await (const chunk of createReadStream(file, { end: LIMITS.bytes })) chunks.push(chunk);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'ENOENT' || code === 'ENOTDIR') throw unreadable(file, 'there is no such file', INIT_HINT);
    if (code === 'EISDIR') throw unreadable(file, 'this is a folder, not a file', INIT_HINT);
    throw unreadable(file, `the file cannot be read: ${messageOf(error)}`, 'Check its path and permissions.');
  }
  return Buffer.concat(chunks);
}

/** Without a byte order mark, UTF-16 shows by the zero half of its first character, which YAML keeps ASCII. */
export function encodingOf([first, second]: Buffer): string {
  if ((first === 0xfe && second === 0xff) || (first === 0 && second)) return 'utf-16be';
  if ((first === 0xff && second === 0xfe) || (first && second === 0)) return 'utf-16le';
  return 'utf-8';
}

function tooLarge(file: string): SpecError {
  return unreadable(
    file,
    `the file is larger than the limit of ${SIZE_LIMIT_TEXT}`,
    'Check that -f names the right file.',
  );
}

function unreadable(file: string, message: string, hint: string): SpecError {
  return new SourceText(file, '').fatal(0, message, hint);
}
