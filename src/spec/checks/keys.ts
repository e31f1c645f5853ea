import { limitsOf, roomFor, servesV2 } from '../../catalog/store-limits.js';
import { quoted } from '../../util/words.js';
import type { DiagnosticCollector } from '../diagnostic-collector.js';
import { KEYS } from '../keys.js';
import type { KeySpec, MemberSpec } from '../types.js';

export function checkKeys(
  keys: KeySpec[],
  members: MemberSpec[],
  version: string | undefined,
  report: DiagnosticCollector,
): void {
  const limits = limitsOf(members);
  for (const { key, source } of keys) {
    const room = roomFor(key, limits);
    if (source && 'value' in source && Buffer.byteLength(source.value) > room) {
      const message = `the value of ${quoted(key)} is over the ${room} bytes that fit in a request to etcd`;
      report.error([...KEYS, key], message, 'Shorten it, or raise the option max-request-bytes.');
    }
  }
  const old = keys.filter(({ api }) => api === 'v2');
  checkV2Paths(old, report);
  const [first] = old;
  const fault = first && members.map((member) => servesV2(member, version)).find((found) => found !== true);
  if (first && fault) report.error([...KEYS, first.key, 'api'], fault.problem, fault.hint);
}

/** The v2 store is a tree, in which a path is a key or a directory and never both. */
function checkV2Paths(keys: KeySpec[], report: DiagnosticCollector): void {
  const named = new Set(keys.map(({ key }) => key));
  for (const { key } of keys) {
    const [root, ...parts] = key.split('/');
    if (root !== '' || parts.some((part) => ['', '.', '..'].includes(part))) {
      const hint = 'Start it with "/", and leave out "//", ".", ".." and a "/" at the end.';
      report.keyError([...KEYS, key], `${quoted(key)} is not a path in the v2 store`, hint);
      continue;
    }
    const above = [...key.matchAll(/\//g)].map(({ index }) => key.slice(0, index)).find((path) => named.has(path));
    if (above)
      report.keyError([...KEYS, key], `the v2 key ${quoted(key)} lies within ${quoted(above)}`, 'Keep one of them.');
  }
}
