import type { Place, Remark } from '../model.js';
import { error } from '../remarks.js';

export const CATALOG_ROUTE =
  "Import the node's catalog instead. On the node: puppet catalog find NODE --terminus json --render-as json > NODE.json";

export function outsideSubset(construct: string, place: Place): Remark {
  return error(place, `${construct} is outside the subset of Puppet that import reads`, CATALOG_ROUTE);
}

const PROVISO = ', and etcd may depend on it';
/** One for each error, so that an unknown holds it once however many branches it has passed through. */
const PROVISIONAL = new WeakMap<Remark, Remark>();

/** The error, for a construct that matters only if a value that is not known says so. */
export function possibly(remark: Remark): Remark {
  if (remark.message.endsWith(PROVISO)) return remark;
  const provisional = PROVISIONAL.get(remark) ?? { ...remark, message: remark.message + PROVISO };
  PROVISIONAL.set(remark, provisional);
  return provisional;
}
