// The operator's cache of images: a folder for each, named after the digest of its configuration.

import { mkdir, readFile, rename, stat, writeFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { xdgHome } from '../../util/xdg.js';
import type { CachedProgram } from '../download/bundle.js';
import { intactPrograms, seal } from '../download/entry.js';
import { sha256Of } from '../download/files.js';
import { remove, working } from '../download/scratch.js';
import { PROGRAMS } from '../program.js';
import { architectureOf, versionOf } from './binary.js';
import {
  CONFIG,
  type Config,
  digestOf,
  expectDigest,
  MAX_IMAGE_BYTES,
  otherPlatform,
  parse,
  type Supply,
  unusable,
} from './documents.js';
import { copyOut, entriesOf, inflate } from './tar.js';
import { Tree } from './tree.js';

const USUAL_FOLDERS = ['/usr/local/bin', '/usr/bin', '/bin', '/opt/bitnami/etcd/bin', '/'];
const MAX_PROGRAM_BYTES = 512 * 2 ** 20;
const NOTES = 'image.json';

interface Notes {
  /** The path of etcd in the image. */
  program: string;
  /** Absent if the program's bytes do not tell. */
  version?: string;
  /** The configuration, then the layers as plain tars, with the time at which each was verified. */
  parts: { name: string; size: number; mtimeMs: number }[];
}

export interface StoredImage extends Notes {
  /** The digest of its configuration, in hex. */
  id: string;
  folder: string;
  programs: CachedProgram[];
}

export function imageCache(): string {
  return join(xdgHome('CACHE'), 'quorate', 'images');
}

/** Nothing, if it is missing or damaged. */
export async function storedImage(id: string): Promise<StoredImage | undefined> {
  const folder = join(imageCache(), id);
  try {
    const notes: Notes = JSON.parse(await readFile(join(folder, NOTES), 'utf8'));
    for (const { name, size, mtimeMs } of notes.parts) {
      const stats = await stat(join(folder, name));
      if (stats.size !== size || (stats.mtimeMs !== mtimeMs && !(await hasDigest(join(folder, name), name))))
        return undefined;
    }
    const programs = await intactPrograms(folder);
    return programs && { ...notes, id, folder, programs };
  } catch {
    return undefined;
  }
}

/** A copied cache has other times, and is as good as the first. */
async function hasDigest(path: string, name: string): Promise<boolean> {
  return name.startsWith(await sha256Of(path));
}

export async function store(supply: Supply, architecture: string): Promise<StoredImage> {
  const config = parse(CONFIG, supply.config, 'configuration');
  if (config.os !== 'linux' || config.architecture !== architecture) throw otherPlatform([config], architecture);
  const id = hexOf(digestOf(supply.config));
  const entry = join(imageCache(), id);
  return working(entry, async (scratch) => {
    const known = await storedImage(id);
    if (known) return known;
    const folder = join(scratch, 'image');
    await mkdir(folder);
    await writeFile(join(folder, `${id}.json`), supply.config);
    const { tree, names } = await addLayers(supply, config, folder);
    const etcd = await addPrograms(tree, config, folder);
    const parts = [`${id}.json`, ...names].map(async (name) => {
      const { size, mtimeMs } = await stat(join(folder, name));
      return { name, size, mtimeMs };
    });
    await writeFile(join(folder, NOTES), JSON.stringify({ ...etcd, parts: await Promise.all(parts) } satisfies Notes));
    await remove(entry);
    await rename(folder, entry);
    const stored = await storedImage(id);
    if (!stored) throw new Error('what was written there has changed');
    return stored;
  });
}

function hexOf(digest: string): string {
  return digest.slice('sha256:'.length);
}

async function addLayers(
  { layers }: Supply,
  { rootfs }: Config,
  folder: string,
): Promise<{ tree: Tree; names: string[] }> {
  if (layers.length !== rootfs.diff_ids.length)
    throw unusable('its manifest and its configuration list different layers');
  const tree = new Tree();
  const names: string[] = [];
  const packed = `${folder}.layer`;
  let room = MAX_IMAGE_BYTES;
  for (const [i, promised] of rootfs.diff_ids.entries()) {
    const name = `${hexOf(promised)}.tar`;
    if (!names.includes(name)) {
      await layers[i]?.(packed);
      const { digest, size } = await inflate(packed, join(folder, name), room);
      expectDigest(digest, promised);
      room -= size;
    }
    names.push(name);
    tree.addLayer(await entriesOf(join(folder, name)));
  }
  return { tree, names };
}

async function addPrograms(
  tree: Tree,
  { config, architecture }: Config,
  folder: string,
): Promise<Omit<Notes, 'parts'>> {
  const commands = [config?.Entrypoint?.[0] ?? '', config?.Cmd?.[0] ?? ''].filter((path) => path.endsWith('/etcd'));
  const searchPath =
    config?.Env?.findLast((line) => line.startsWith('PATH='))
      ?.slice(5)
      .split(':') ?? [];
  const folders = [...commands.map(posix.dirname), ...searchPath, ...USUAL_FOLDERS].filter((it) =>
    /^\/[\w./+-]*$/.test(it),
  );
  const pathOf = (name: string): string | undefined =>
    folders.map((it) => posix.join(it, name)).find((path) => tree.file(path));

  const program = pathOf('etcd');
  if (!program || !pathOf('etcdctl')) {
    throw unusable(
      `it holds no ${program ? 'etcdctl' : 'etcd'}`,
      'Name an image that has etcd and etcdctl on its PATH.',
    );
  }
  const found: string[] = [];
  for (const name of PROGRAMS) {
    const file = tree.file(pathOf(name) ?? '');
    if (!file) continue;
    if (file.size > MAX_PROGRAM_BYTES) throw unusable(`its ${name} is larger than ${MAX_PROGRAM_BYTES / 2 ** 20} MiB`);
    await copyOut(file, join(folder, name));
    found.push(name);
  }
  await seal(folder, found);

  const bytes = await readFile(join(folder, 'etcd'));
  const builtFor = architectureOf(bytes) ?? architecture;
  if (builtFor !== architecture) throw otherPlatform([{ os: 'linux', architecture: builtFor }], architecture);
  return { program, version: versionOf(bytes) };
}
