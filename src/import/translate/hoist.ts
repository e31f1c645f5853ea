import { same } from '../../util/data.js';
import { type Data, type DataMap, isDataMap } from '../model.js';

const OWN = ['host', 'address', 'peerAddress', 'clientAddress', 'state'];
/** A member's entries in these merge over the shared ones. */
const MERGED = ['options', 'extraOptions', 'listen', 'extraUrls', 'ssh'];

/** What all members have in common, and what is left of each. */
export function hoist(members: DataMap[]): { shared: DataMap; own: DataMap[] } {
  const shared: DataMap = {};
  const own = members.map((member) => ({ ...member }));
  for (const key of Object.keys(members[0] ?? {}).filter((each) => !OWN.includes(each))) {
    const values = members.map((member) => member[key]);
    if (values.every((value) => same(value, values[0]))) {
      shared[key] = values[0];
      for (const member of own) member[key] = undefined;
    } else if (MERGED.includes(key) && values.every(isDataMap)) {
      const inner = hoist(values);
      shared[key] = inner.shared;
      for (const [index, member] of own.entries()) member[key] = inner.own[index];
    }
  }
  return { shared, own };
}

/** Without undefined values, and without the maps and lists that are empty. */
export function pruned(map: DataMap): DataMap {
  const entries = Object.entries(map).flatMap(([key, value]): [string, Data][] => {
    const kept = isDataMap(value) ? pruned(value) : value;
    return kept === undefined || (typeof kept === 'object' && Object.keys(kept).length === 0) ? [] : [[key, kept]];
  });
  return Object.fromEntries(entries);
}

/** `{ host: db1 }` is written `db1`. */
export function shortened(placed: DataMap): Data {
  const kept = pruned(placed);
  return Object.keys(kept).length === 1 && kept.host !== undefined ? kept.host : kept;
}
