import { join } from 'node:path';
import { chunksOf } from '../../host/input.js';
import type { StoredImage } from './store.js';
import { BLOCK, checksumOf, padded } from './tar.js';

/** The image under one name, as `docker save` would write it. */
export function dockerArchive(
  { folder, parts }: StoredImage,
  name: string,
): { size: number; chunks: AsyncIterable<Buffer> } {
  const [Config, ...Layers] = parts.map((part) => part.name);
  const manifest = Buffer.from(JSON.stringify([{ Config, RepoTags: [name], Layers }]));
  const files = [
    { name: 'manifest.json', size: manifest.length },
    ...new Map(parts.map((part) => [part.name, part])).values(),
  ];

  async function* chunks(): AsyncGenerator<Buffer> {
    for (const [i, file] of files.entries()) {
      yield headerOf(file.name, file.size);
      yield* i === 0 ? [manifest] : chunksOf(join(folder, file.name));
      if (file.size % BLOCK) yield Buffer.alloc(padded(file.size) - file.size);
    }
    yield Buffer.alloc(2 * BLOCK);
  }
  return { size: files.reduce((sum, { size }) => sum + BLOCK + padded(size), 2 * BLOCK), chunks: chunks() };
}

function headerOf(name: string, size: number): Buffer {
  const header = Buffer.alloc(BLOCK);
  const octal = (value: number, at: number, digits: number): number =>
    header.write(value.toString(8).padStart(digits, '0'), at);
  header.write(name);
  octal(0o644, 100, 7);
  octal(0, 108, 7);
  octal(0, 116, 7);
  octal(size, 124, 11);
  octal(0, 136, 11);
  header.write('0', 156);
  header.write('ustar\x0000', 257);
  octal(checksumOf(header), 148, 7);
  return header;
}
