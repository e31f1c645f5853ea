import { createReadStream } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import { unpackTar } from 'modern-tar/fs';
import { failure, messageOf, QuorateError } from '../../util/errors.js';
import { PROGRAMS } from '../program.js';
import { headOf } from './files.js';

const MAX_UNPACKED_BYTES = 2 ** 30;
const REQUIRED = ['etcd', 'etcdctl'];
const CHUNK_BYTES = 1 << 20;

interface Rules {
  /** Throws once the bytes add up to more than the limit. */
  count(bytes: number): void;
  wants(path: string): boolean;
}

/** Takes etcd's programs out of a tar.gz or a zip, wherever they are in it, and nothing else. Returns their names. */
export async function unpack(
  archive: string,
  folder: string,
  label: string,
  maxBytes: number = MAX_UNPACKED_BYTES,
): Promise<string[]> {
  const unusable = (problem: string): QuorateError =>
    failure(
      'archive-unusable',
      `${label} ${problem}`,
      "Use a complete .tar.gz or .zip that holds etcd and etcdctl, as etcd's releases do.",
    );
  const magic = (await headOf(archive)).toString('hex', 0, 4);
  const read = magic.startsWith('1f8b') ? untar : magic === '504b0304' ? unzip : undefined;
  if (read === undefined) throw unusable('is not a .tar.gz or .zip archive');

  const found: string[] = [];
  let size = 0;
  const rules: Rules = {
    count(bytes) {
      size += bytes;
      if (size > maxBytes) throw unusable(`unpacks to more than the limit of ${maxBytes / 2 ** 20} MiB`);
    },
    wants(path) {
      const program = path.slice(path.lastIndexOf('/') + 1);
      if (!PROGRAMS.includes(program)) return false;
      found.push(program);
      return found.indexOf(program) === found.length - 1;
    },
  };
  try {
    await read(archive, folder, rules);
  } catch (error) {
    if (error instanceof QuorateError || (error as NodeJS.ErrnoException).syscall) throw error;
    throw unusable(`is truncated or damaged (${messageOf(error)})`);
  }

  const missing = REQUIRED.find((name) => !found.includes(name));
  if (missing) throw unusable(`holds no ${missing}`);
  const repeated = found.find((name, index) => found.indexOf(name) !== index);
  if (repeated) throw unusable(`holds more than one ${repeated}`);
  return found.sort();
}

async function untar(archive: string, folder: string, { count, wants }: Rules): Promise<void> {
  async function* limit(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    for await (const chunk of chunks) {
      count(chunk.length);
      yield chunk;
    }
  }
  const writer = unpackTar(folder, {
    strict: true,
    fmode: 0o755,
    filter: ({ name, type }) => type === 'file' && wants(name),
    map: (header) => ({ ...header, name: posix.basename(header.name) }),
  });
  const compressed = createReadStream(archive, { highWaterMark: CHUNK_BYTES });
  await pipeline(compressed, createGunzip({ chunkSize: CHUNK_BYTES }), limit, writer);
}

/** fflate never gives more of a file than the zip declares, so the declared sizes can be held to the limit. */
async function unzip(archive: string, folder: string, { count, wants }: Rules): Promise<void> {
  const { unzipSync } = await import('fflate');
  const files = unzipSync(await readFile(archive), {
    filter({ name, size, originalSize }) {
      // Every entry costs something, which bounds a directory that claims billions of them.
      count(Math.max(size, originalSize, 1024));
      return wants(name);
    },
  });
  await mkdir(folder, { recursive: true });
  for (const [name, content] of Object.entries(files)) {
    await writeFile(join(folder, posix.basename(name)), content, { mode: 0o755 });
  }
}
