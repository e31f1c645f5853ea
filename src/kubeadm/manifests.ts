import { readdir, readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { type Document, parseAllDocuments, visit } from 'yaml';
import type { JsonObject } from '../spec/kubernetes/types.js';
import { invalid, messageOf } from '../util/errors.js';
import { decodeText, isGarbled, NOT_UTF8 } from '../util/text.js';

export const MOST_BYTES = 32 * 1024 * 1024;
const MOST_FILES = 2000;

/** A file of objects, as it is handed to kubectl. It may hold secrets. */
export interface Manifest {
  origin: string;
  objects: JsonObject[];
}

/** A folder stands for its YAML and JSON files at any depth, in the order of their paths. */
export async function readManifests(paths: string[]): Promise<Manifest[]> {
  const manifests: Manifest[] = [];
  let bytes = 0;
  for (const path of paths) {
    for (const file of await filesAt(path).catch(unreadable(path))) {
      const found = await stat(file).catch(unreadable(file));
      bytes += found.size;
      if (!found.isFile()) throw bad(file, 'is not a plain file', 'Name a file or a folder.');
      if (bytes > MOST_BYTES || manifests.length >= MOST_FILES)
        throw bad(
          file,
          `takes the manifests past the limit of 32 MiB or ${MOST_FILES} files`,
          'Apply the rest with kubectl.',
        );
      manifests.push(parseManifest(file, await readFile(file).catch(unreadable(file))));
    }
  }
  return manifests;
}

async function filesAt(path: string): Promise<string[]> {
  if (!(await stat(path)).isDirectory()) return [path];
  const names = await readdir(path, { recursive: true });
  const wanted = names.filter((name) => /\.(ya?ml|json)$/i.test(name) && !/(^|\/)\./.test(name));
  return wanted.sort().map((name) => join(path, name));
}

/** Makes the error for a place in a file. Lines are counted only then, since a file may have thousands of documents. */
type Slip = (problem: string, hint?: string) => Error;

/** Parsed here so that a slip is found before anything is changed. No message quotes the text, which may be a secret. */
export function parseManifest(origin: string, bytes: Buffer): Manifest {
  const text = decodeText(bytes).replace(/\r\n?/g, '\n');
  const documents = parseAllDocuments(text, { version: '1.1', customTags: asKubernetesReads, prettyErrors: false });
  const slipAt =
    (offset: number): Slip =>
    (problem, hint = 'Correct it.') =>
      bad(`${origin}:${text.slice(0, offset).split('\n').length}`, problem, hint);
  const objects = documents.flatMap((document): JsonObject[] => {
    const [flaw] = document.errors;
    if (flaw) throw slipAt(flaw.pos[0])(`is not valid YAML (${flaw.code.toLowerCase().replaceAll('_', ' ')})`);
    visit(document, {
      Scalar(_, { range }) {
        if (range && isGarbled(text, range)) throw slipAt(range[0])(NOT_UTF8.problem, NOT_UTF8.hint);
      },
    });
    const slip = slipAt(document.contents?.range[0] ?? 0);
    return objectsIn(dataOf(document, slip), slip);
  });
  return { origin, objects };
}

/** Kubernetes has YAML 1.1's booleans and octal numbers, but takes a date or `1:30` for text. */
function asKubernetesReads<Tag>(tags: Tag[]): Tag[] {
  return tags.filter((tag) => {
    const { tag: name, format } = tag as { tag?: string; format?: string };
    return format !== 'TIME' && !name?.endsWith(':timestamp');
  });
}

function dataOf(document: Document, slip: Slip): unknown {
  try {
    return JSON.parse(JSON.stringify(document.toJS({ maxAliasCount: 10_000 }) ?? null));
  } catch {
    throw slip('has an alias without an anchor, or too many');
  }
}

function objectsIn(data: unknown, slip: Slip): JsonObject[] {
  if (data === null) return [];
  const { apiVersion, kind, items, metadata } = data as JsonObject;
  if (typeof apiVersion !== 'string' || typeof kind !== 'string' || kind === 'Kustomization') {
    const hint = 'Each document needs apiVersion and kind. Render Helm charts and Kustomize folders first.';
    throw slip('is not a Kubernetes object', hint);
  }
  if (kind.endsWith('List') && Array.isArray(items)) return items.flatMap((item) => objectsIn(item, slip));
  if (typeof (metadata as JsonObject | null | undefined)?.name !== 'string')
    throw slip(`has a ${kind} without a name`, 'Set metadata.name, in quotes if it looks like a number.');
  return [data as JsonObject];
}

function unreadable(path: string): (error: unknown) => never {
  return (error) => {
    throw bad(path, `cannot be read: ${messageOf(error).split(',')[0]}`, 'Correct the path under `kubernetes`.');
  };
}

export function bad(place: string, problem: string, hint: string): Error {
  return invalid('bad-manifest', `${place} ${problem}`, hint);
}
