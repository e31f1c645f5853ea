import type { Host } from '../../host/host.js';
import type { AvailableBinary } from '../../model/binary.js';
import { failure } from '../../util/errors.js';
import { type Catalog, pinsFor } from './apt-lists.js';

export const DEBIAN_NAMES: string[] = ['etcd-server', 'etcd-client'];

/** The sets of packages that may hold etcd, the likeliest first. Each starts with its server. */
export function nameSets(names: string[] | undefined): string[][] {
  if (names === undefined || names.length === 0) return [DEBIAN_NAMES, ['etcd']];
  return [names.includes('etcd-server') ? [...new Set(['etcd-server', ...names])] : names];
}

export function hasClient(names: string[]): boolean {
  return names.some((name) => name !== 'etcd-server');
}

export function variantOf(names: string[]): string {
  return ['apt', ...names].join(' ');
}

export function namesOf(offer: AvailableBinary): string[] {
  return offer.variant.split(' ').slice(1);
}

/** Arguments for apt-get that fetch some of an offer's packages. */
export function expectPins(catalog: Catalog, wanted: string[], offer: AvailableBinary, host: Host): string[] {
  const pins = pinsFor(catalog, wanted, namesOf(offer)[0] ?? '', offer.version);
  if (pins) return pins;
  throw failure(
    'package-unavailable',
    `apt on ${host.name} cannot get ${wanted.join(' and ')} ${offer.version}: ${catalog.complaint ?? 'its repositories no longer have that version'}`,
    "Check the host's apt sources, then plan again to see what they offer.",
  );
}
