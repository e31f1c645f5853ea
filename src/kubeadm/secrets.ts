import type { JsonObject } from '../spec/kubernetes/types.js';

const HIDDEN = '(not shown)';

/** A Secret's values as etcd would hold them, by name. */
function valuesOf({ data, stringData }: JsonObject): Record<string, string> {
  const encoded = Object.entries(stringData ?? {}).map(([name, text]) => [
    name,
    Buffer.from(String(text)).toString('base64'),
  ]);
  return { ...(typeof data === 'object' && data), ...Object.fromEntries(encoded) };
}

/** The server keeps no account of who set `stringData`, so a value that left it would stay in the Secret. */
export function withEncodedData(object: JsonObject): JsonObject {
  const isMap = (part: unknown): boolean => typeof part === 'object' && !Array.isArray(part);
  const { kind, data = {}, stringData } = object;
  const foldable =
    kind === 'Secret' &&
    isMap(data) &&
    isMap(stringData) &&
    Object.values(stringData ?? {}).every((value) => typeof value === 'string');
  return foldable ? { ...object, stringData: undefined, data: valuesOf(object) } : object;
}

/** Only the names of a Secret's values are left, and which of them differ from `before`'s. */
export function masked(object: JsonObject, before?: JsonObject): JsonObject {
  if (object.kind !== 'Secret') return object;
  const old = before && valuesOf(before);
  const data = Object.entries(valuesOf(object)).map(([name, value]) => [
    name,
    old?.[name] !== undefined && old[name] !== value ? '(changed, not shown)' : HIDDEN,
  ]);
  return { ...object, stringData: undefined, data: Object.fromEntries(data) };
}

/** The API quotes a value that it rejects. */
export function withoutSecrets(message: string, objects: JsonObject[]): string {
  const parts = objects.filter(({ kind }) => kind === 'Secret').flatMap(({ data, stringData }) => [data, stringData]);
  return parts
    .flatMap((part) => (typeof part === 'object' ? Object.values(part ?? {}) : [part ?? '']))
    .map(String)
    .filter((value) => value.length > 3)
    .flatMap((value) => [value, JSON.stringify(value).slice(1, -1)])
    .reduce((text, value) => text.replaceAll(value, HIDDEN), message);
}
