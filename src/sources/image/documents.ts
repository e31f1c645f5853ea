// The JSON documents that describe an image, and the way from an index to the one image that a host can run.

import { createHash } from 'node:crypto';
import * as z from 'zod';
import { failure, type QuorateError } from '../../util/errors.js';

export const MAX_DOCUMENT_BYTES: number = 4 * 2 ** 20;
export const MAX_IMAGE_BYTES: number = 4 * 2 ** 30;
export const MAX_LAYERS = 256;
const MAX_INDEX_DEPTH = 4;

const PULL_AGAIN = 'The image is damaged or altered. Push or save it again.';

/** An image as its registry or archive has it. */
export interface Supply {
  config: Buffer;
  /** Each writes one layer to a file, compressed or not. */
  layers: ((to: string) => Promise<void>)[];
}

export interface Blobs {
  /** Both check what they get against the digest. */
  document(digest: string, kind: 'manifests' | 'blobs'): Promise<Buffer>;
  layer(digest: string, to: string): Promise<void>;
}

export interface Config {
  os: string;
  architecture: string;
  config?: { Env?: string[] | null; Entrypoint?: string[] | null; Cmd?: string[] | null } | null;
  rootfs: { diff_ids: string[] };
}

export interface Descriptor {
  digest: string;
  platform?: { os: string; architecture: string };
  annotations?: Record<string, string> | null;
}

export interface Manifest {
  manifests?: Descriptor[];
  config?: Descriptor;
  layers?: Descriptor[];
}

const digest = z.string().regex(/^sha256:[0-9a-f]{64}$/);
const words = z.array(z.string()).nullish();
const platform = { os: z.string().max(64), architecture: z.string().max(64) };
const descriptor = z.object({
  digest,
  platform: z.object(platform).optional(),
  annotations: z.record(z.string(), z.string()).nullish(),
});

export const MANIFEST: z.ZodType<Manifest> = z.object({
  manifests: z.array(descriptor).max(1000).optional(),
  config: descriptor.optional(),
  layers: z.array(descriptor).max(MAX_LAYERS).optional(),
});

export const CONFIG: z.ZodType<Config> = z.object({
  ...platform,
  config: z.object({ Env: words, Entrypoint: words, Cmd: words }).nullish(),
  rootfs: z.object({ diff_ids: z.array(digest).max(MAX_LAYERS) }),
});

/** The message is completed with the image's name by `resolveImage`. */
export function unusable(problem: string, hint: string = PULL_AGAIN): QuorateError {
  return failure('image-unusable', problem, hint);
}

export function digestOf(data: Buffer | string): string {
  return `sha256:${createHash('sha256').update(data).digest('hex')}`;
}

export function expectDigest(actual: string, promised: string): void {
  if (actual !== promised) throw unusable(`what should have the digest ${promised} has ${actual}`);
}

/** Nothing, unless the text is JSON of this shape. A parser's own complaint could quote a secret. */
export function tryParse<T>(shape: z.ZodType<T>, text: Buffer | string): T | undefined {
  try {
    return shape.parse(JSON.parse(text.toString()));
  } catch {
    return undefined;
  }
}

export function parse<T>(shape: z.ZodType<T>, text: Buffer, what: string): T {
  const parsed = tryParse(shape, text);
  if (parsed === undefined) throw unusable(`its ${what} is not that of a Docker or OCI image`);
  return parsed;
}

export function otherPlatform(found: { os: string; architecture: string }[], wanted: string): QuorateError {
  const names = new Set(found.filter(({ os }) => os !== 'unknown').map((it) => `${it.os}/${it.architecture}`));
  return unusable(
    `it is built for ${[...names].join(', ') || 'no platform'}, and the host is linux/${wanted}`,
    "Name an image for the host's architecture.",
  );
}

export async function supplyOf(top: Manifest, architecture: string, blobs: Blobs): Promise<Supply> {
  let manifest = top;
  for (let depth = 0; manifest.manifests && depth < MAX_INDEX_DEPTH; depth++) {
    const { manifests } = manifest;
    const chosen =
      manifests.find((it) => it.platform?.os === 'linux' && it.platform.architecture === architecture) ??
      manifests.find((it) => it.platform === undefined);
    if (!chosen)
      throw otherPlatform(
        manifests.flatMap((it) => it.platform ?? []),
        architecture,
      );
    manifest = parse(MANIFEST, await blobs.document(chosen.digest, 'manifests'), 'manifest');
  }
  if (!manifest.config || !manifest.layers) {
    throw unusable('its manifest is neither OCI nor Docker schema 2', 'Push it again with a current tool.');
  }
  return {
    config: await blobs.document(manifest.config.digest, 'blobs'),
    layers: manifest.layers.map((layer) => (to) => blobs.layer(layer.digest, to)),
  };
}
