// An image in a file, as `docker save` writes it or as a tar of an OCI layout.
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import * as z from 'zod';
import {
  type Blobs,
  CONFIG,
  digestOf,
  expectDigest,
  MANIFEST,
  MAX_DOCUMENT_BYTES,
  MAX_IMAGE_BYTES,
  MAX_LAYERS,
  otherPlatform,
  parse,
  type Supply,
  supplyOf,
  unusable,
} from './documents.js';
import { nameOf, parseReference, type Reference } from './reference.js';
import { bytesOf, copyOut, type Entry, entriesOf, inflate, isGzip } from './tar.js';
import { Tree } from './tree.js';

const NAME_ANNOTATIONS = ['io.containerd.image.name', 'org.opencontainers.image.ref.name'];

const DOCKER_MANIFEST = z
  .array(
    z.object({
      Config: z.string(),
      RepoTags: z.array(z.string()).nullish(),
      Layers: z.array(z.string()).max(MAX_LAYERS),
    }),
  )
  .max(1000);

export async function savedImage(
  archive: string,
  wanted: Reference | undefined,
  architecture: string,
  scratch: string,
): Promise<Supply> {
  const tar = (await isGzip(archive)) ? join(scratch, 'archive.tar') : archive;
  if (tar !== archive) await inflate(archive, tar, MAX_IMAGE_BYTES);
  const tree = new Tree();
  tree.addLayer(await entriesOf(tar));
  const isDocker = tree.file('manifest.json') && !(wanted?.digest && tree.file('index.json'));
  if (isDocker) return dockerImage(tree, wanted, architecture);
  if (tree.file('index.json')) return ociImage(tree, wanted, architecture);
  throw unusable('it holds neither manifest.json nor index.json', 'Make it with `docker save`, not `docker export`.');
}

async function dockerImage(tree: Tree, wanted: Reference | undefined, architecture: string): Promise<Supply> {
  if (wanted?.digest)
    throw unusable('this kind of archive has no digest to check source.ref against', 'Name the image by its tag.');
  const listed = parse(DOCKER_MANIFEST, await documentAt(tree, 'manifest.json'), 'manifest.json');
  const platforms = [];
  for (const { Config, Layers } of named(listed, wanted, (image) => image.RepoTags ?? [])) {
    const config = await documentAt(tree, Config);
    const platform = parse(CONFIG, config, 'configuration');
    if (platform.architecture === architecture)
      return { config, layers: Layers.map((path) => (to) => copyOut(fileAt(tree, path), to)) };
    platforms.push(platform);
  }
  throw otherPlatform(platforms, architecture);
}

async function ociImage(tree: Tree, wanted: Reference | undefined, architecture: string): Promise<Supply> {
  const pathOf = (digest: string): string => `blobs/${digest.replace(':', '/')}`;
  const blobs: Blobs = {
    async document(digest) {
      const content = await documentAt(tree, pathOf(digest));
      expectDigest(digestOf(content), digest);
      return content;
    },
    // The configuration's digest of the unpacked layer vouches for it.
    layer: (digest, to) => copyOut(fileAt(tree, pathOf(digest)), to),
  };
  const { manifests: listed = [] } = parse(MANIFEST, await documentAt(tree, 'index.json'), 'index.json');
  const manifests = wanted?.digest
    ? [{ digest: wanted.digest }]
    : named(listed, wanted, ({ annotations }) => NAME_ANNOTATIONS.flatMap((key) => annotations?.[key] ?? []));
  return supplyOf({ manifests }, architecture, blobs);
}

/** The images that are meant: one, or one for each architecture. An archive of one image needs no name. */
function named<T>(images: T[], wanted: Reference | undefined, namesOf: (image: T) => string[]): T[] {
  if (new Set(images.map((image) => namesOf(image).join())).size <= 1) return images;
  const isWanted = (name: string): boolean => {
    const found = parseReference(name);
    return !!wanted && (name === wanted.tag || (found?.tag === wanted.tag && nameOf(found) === nameOf(wanted)));
  };
  const chosen = images.filter((image) => namesOf(image).some(isWanted));
  if (chosen.length > 0) return chosen;
  throw unusable(
    `it holds several images: ${images.flatMap(namesOf).join(', ').slice(0, 500)}`,
    'Set source.ref to one of them.',
  );
}

function fileAt(tree: Tree, path: string): Entry {
  const entry = tree.file(path);
  if (entry === undefined) throw unusable(`it lacks ${path.slice(0, 200)}`);
  return entry;
}

function documentAt(tree: Tree, path: string): Promise<Buffer> {
  const entry = fileAt(tree, path);
  if (entry.size > MAX_DOCUMENT_BYTES) throw unusable(`its ${entry.path} is too large to describe an image`);
  return buffer(bytesOf(entry));
}
