import { createReadStream } from 'node:fs';
import { join } from 'node:path';
import { Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createTarPacker } from 'modern-tar';
import type { StoredImage } from './store.js';
import { BLOCK, padded } from './tar.js';

/** The image under one name, as `docker save` would write it. */
export function dockerArchive(
  { folder, parts }: StoredImage,
  name: string,
): { size: number; chunks: AsyncIterable<Uint8Array> } {
  const [Config, ...Layers] = parts.map((part) => part.name);
  const manifest = Buffer.from(JSON.stringify([{ Config, RepoTags: [name], Layers }]));
  const files = [
    { name: 'manifest.json', size: manifest.length },
    ...new Map(parts.map((part) => [part.name, part])).values(),
  ];

  async function* chunks(): AsyncGenerator<Uint8Array> {
    const { readable, controller } = createTarPacker();
    const pack = async (): Promise<void> => {
      for (const [i, { name, size }] of files.entries()) {
        const entry = controller.add({ name, size, mode: 0o644, mtime: new Date(0) });
        await pipeline(i === 0 ? [manifest] : createReadStream(join(folder, name)), Writable.fromWeb(entry));
      }
      controller.finalize();
    };
    pack().catch((error: unknown) => controller.error(error));
    yield* readable;
  }
  // A host is told the size first: a header for each file, and two empty blocks at the end.
  return { size: files.reduce((sum, { size }) => sum + BLOCK + padded(size), 2 * BLOCK), chunks: chunks() };
}
