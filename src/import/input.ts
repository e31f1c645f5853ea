import { createReadStream } from 'node:fs';
import { encodingOf } from '../spec/read.js';
import { messageOf } from '../util/errors.js';
import { IMPORT_LIMITS } from './limits.js';
import type { Place } from './model.js';
import { fatal } from './remarks.js';

/** A file's text, without a byte order mark and with `\n` line ends. */
export class InputFile {
  readonly text: string;
  private lineStarts?: number[];

  constructor(
    readonly name: string,
    text: string,
  ) {
    // The two noncharacters mark values from outside.
    if (/[\0\uFDD0\uFDD1]/.test(text)) throw fatal({ file: name }, 'the file holds binary data', 'Name a text file.');
    this.text = text.replace(/^\uFEFF+/, '').replace(/\r+\n?/g, '\n');
  }

  placeAt(offset: number): Place {
    this.lineStarts ??= [0, ...Array.from(this.text.matchAll(/\n/g), ({ index }) => index + 1)];
    let [low, high] = [0, this.lineStarts.length];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if ((this.lineStarts[middle] ?? 0) <= offset) low = middle;
      else high = middle;
    }
    return { file: this.name, line: low + 1 };
  }
}

/** `-` is standard input. */
export async function readInput(path: string): Promise<InputFile> {
  const file = path === '-' ? 'stdin' : path;
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of path === '-' ? process.stdin : createReadStream(path)) {
      chunks.push(chunk);
      size += chunk.length;
      if (size > IMPORT_LIMITS.bytes) break;
    }
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'ENOENT' || code === 'ENOTDIR') throw fatal({ file }, 'there is no such file', 'Check its path.');
    if (code === 'EISDIR') throw fatal({ file }, 'this is a folder, not a file', 'Name the files in it.');
    throw fatal({ file }, `the file cannot be read: ${messageOf(error)}`, 'Check its path and permissions.');
  }
  if (size > IMPORT_LIMITS.bytes) {
    const message = `the file is larger than the limit of ${IMPORT_LIMITS.bytes / 1024 / 1024} MiB`;
    throw fatal({ file }, message, 'Keep only what concerns etcd.');
  }
  return new InputFile(file, decode(Buffer.concat(chunks)));
}

export function decode(bytes: Buffer): string {
  try {
    return new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes);
  } catch {
    // Old files have names in Latin-1 in their comments, which etcd and the shell never minded.
    return bytes.toString('latin1');
  }
}
