import { posix } from 'node:path';
import { atLeast } from '../../catalog/version.js';
import { quoted } from '../../util/words.js';
import type { Data, DataMap, DeclaredKey, Remark } from '../model.js';
import { warning } from '../remarks.js';
import { isSecretKey } from '../secrets.js';

export function hasV2(version: string | undefined): boolean {
  return !version || !atLeast(version, '3.6');
}

export function keysOf(keys: DeclaredKey[], version: string | undefined, remarks: Remark[]): DataMap {
  const variableFor = variableNamer();
  return Object.fromEntries(
    keys.map((declared): [string, Data] => {
      const { api, place } = declared;
      const key = api === 'v2' ? posix.resolve('/', declared.key) : declared.key;
      const form = formOf({ ...declared, key }, variableFor, remarks);
      if (api === 'v2' && hasV2(version)) return [key, { ...form, api }];
      if (api === 'v2') remarks.push(warning(place, `${quoted(key)} moves to the v3 store: etcd ${version} has no v2`));
      return [key, form.value ?? form];
    }),
  );
}

function formOf(declared: DeclaredKey, variableFor: (key: string) => string, remarks: Remark[]): DataMap {
  const { key, value, place } = declared;
  if (value === undefined) return { absent: true };
  if (!isSecretKey(declared)) return { value };
  const env = variableFor(key);
  remarks.push(
    warning(place, `the value of ${quoted(key)} is taken for a secret, and left out`, `Export it as ${env}.`),
  );
  return { env };
}

/** Keys that differ only in case or punctuation get a number, or `apply` would write one secret to both. */
function variableNamer(): (key: string) => string {
  const owners = new Map<string, string>();
  return (key) => {
    const words = key.toUpperCase().match(/[A-Z0-9]+/g) ?? [];
    const stem = `KEY_${words.join('_')}`;
    let name = stem;
    for (let number = 2; (owners.get(name) ?? key) !== key; number++) name = `${stem}_${number}`;
    owners.set(name, key);
    return name;
  };
}
