import { extraListeners } from '../catalog/options/check.js';
import { listenerOf } from '../catalog/options/values.js';
import type { SideName } from '../spec/types.js';
import { addressesOverlap } from '../util/address.js';
import type { Listener } from './host.js';
import { SIDES } from './settings.js';

type Listening = Record<SideName, { port: number; listen: string[]; alsoListen?: string[] }> & {
  options: Record<string, string>;
};

/** Every socket that a member binds, with the key of the file that says so. */
export function listenersOf(member: Listening): (Listener & { key: string })[] {
  return [
    ...SIDES.flatMap((side) =>
      member[side].listen.map((address) => ({ address, port: member[side].port, key: `${side}Port` })),
    ),
    ...SIDES.flatMap((side) => member[side].alsoListen ?? [])
      .flatMap((url) => listenerOf(url) ?? [])
      .map((listener) => ({ ...listener, key: 'extraUrls' })),
    ...extraListeners(member.options).map(({ option, ...listener }) => ({ ...listener, key: option })),
  ];
}

export function clash(a: Listener, b: Listener): boolean {
  return a.port === b.port && addressesOverlap(a.address, b.address);
}
