// A tar file is only indexed, never unpacked: no name in one is ever used as a path on this machine.
import { createHash } from 'node:crypto';
import { createReadStream, createWriteStream } from 'node:fs';
import { type FileHandle, open } from 'node:fs/promises';
import { posix } from 'node:path';
import { PassThrough } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import { headOf } from '../download/files.js';
import { unusable } from './documents.js';

export const BLOCK = 512;
const MAX_ENTRIES = 500_000;
const MAX_EXTENSION_BYTES = 2 ** 20;
const MAX_PATH_LENGTH = 4096;
const CHUNK_BYTES = 1 << 20;

const TYPES = new Map<string, Entry['type']>([
  ['', 'file'],
  ['0', 'file'],
  ['1', 'hardlink'],
  ['2', 'symlink'],
  ['5', 'folder'],
]);

export interface Entry {
  /** Absolute and normal, with the tar's own top as the root. */
  path: string;
  type: 'file' | 'hardlink' | 'symlink' | 'folder' | 'other';
  target: string;
  tar: string;
  start: number;
  size: number;
}

export async function entriesOf(tar: string): Promise<Entry[]> {
  const file = await open(tar);
  try {
    return await scan(file, tar);
  } finally {
    await file.close();
  }
}

async function scan(file: FileHandle, tar: string): Promise<Entry[]> {
  const read = async (at: number, size: number): Promise<Buffer> =>
    (await file.read(Buffer.alloc(size), 0, size, at)).buffer;
  const end = (await file.stat()).size;
  const entries: Entry[] = [];
  let extended = new Map<string, string>();
  for (let at = 0, count = 0; at < end; count++) {
    if (count > MAX_ENTRIES) throw unusable(`it holds a tar of more than ${MAX_ENTRIES} files`, 'Use a smaller image.');
    const header = await read(at, BLOCK);
    if (header.every((byte) => byte === 0)) break;
    const text = (from: number, length: number): string => untilNul(header.subarray(from, from + length));
    const [flag, start, size] = [text(156, 1), at + BLOCK, Number.parseInt(text(124, 12), 8)];
    const sound = Number.parseInt(text(148, 8), 8) === checksumOf(header) && size >= 0 && start + size <= end;
    if (!sound) throw unusable('it is cut short, damaged or not a tar');
    at = start + padded(size);

    if (/^[xgLK]$/.test(flag)) {
      if (size > MAX_EXTENSION_BYTES) throw unusable('it holds an overlong tar header');
      const body = await read(start, size);
      if (flag === 'L' || flag === 'K') extended.set(flag === 'L' ? 'path' : 'linkpath', untilNul(body));
      if (flag !== 'x') continue;
      for (const [, key = '', value = ''] of body.toString().matchAll(/^\d+ (path|linkpath)=(.*)$/gm))
        extended.set(key, value);
      continue;
    }
    const prefix = text(257, 6) === 'ustar' ? text(345, 155) : '';
    const path = posix.resolve('/', extended.get('path') ?? `${prefix}/${text(0, 100)}`);
    const target = extended.get('linkpath') ?? text(157, 100);
    if (Math.max(path.length, target.length) > MAX_PATH_LENGTH) throw unusable('it holds an overlong path');
    entries.push({ path, type: TYPES.get(flag) ?? 'other', target, tar, start, size });
    extended = new Map();
  }
  return entries;
}

function untilNul(bytes: Buffer): string {
  return bytes.toString().split('\0', 1)[0] ?? '';
}

/** The checksum's own field counts as spaces. */
function checksumOf(header: Buffer): number {
  return header.reduce((sum, byte, i) => sum + (i >= 148 && i < 156 ? 32 : byte), 0);
}

export function padded(size: number): number {
  return Math.ceil(size / BLOCK) * BLOCK;
}

export async function* bytesOf({ tar, start, size }: Entry): AsyncGenerator<Buffer> {
  if (size > 0) yield* createReadStream(tar, { start, end: start + size - 1, highWaterMark: CHUNK_BYTES });
}

export function copyOut(entry: Entry, to: string): Promise<void> {
  return pipeline(bytesOf(entry), createWriteStream(to));
}

export async function isGzip(path: string): Promise<boolean> {
  const magic = (await headOf(path)).toString('hex', 0, 4);
  if (magic !== '28b52ffd') return magic.startsWith('1f8b');
  throw unusable('it is compressed with zstd, which Quorate cannot read', 'Push or save the image with gzip.');
}

/** Copies a tar, without its gzip if it has any. */
export async function inflate(from: string, to: string, maxBytes: number): Promise<{ digest: string; size: number }> {
  const hash = createHash('sha256');
  let size = 0;
  async function* measure(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    for await (const chunk of chunks) {
      size += chunk.length;
      if (size > maxBytes) throw unusable('it is too large once unpacked', 'Use an image that holds little but etcd.');
      hash.update(chunk);
      yield chunk;
    }
  }
  const decoder = (await isGzip(from)) ? createGunzip({ chunkSize: CHUNK_BYTES }) : new PassThrough();
  try {
    await pipeline(createReadStream(from, { highWaterMark: CHUNK_BYTES }), decoder, measure, createWriteStream(to));
  } catch (error) {
    throw (error as NodeJS.ErrnoException).code?.startsWith('Z_')
      ? unusable('its gzip is cut short or damaged')
      : error;
  }
  return { digest: `sha256:${hash.digest('hex')}`, size };
}
