import type { SideName } from '../spec/types.js';
import { isWildcard, parseUrl } from '../util/address.js';
import { union } from '../util/data.js';
import type { MemberInstance } from './facts.js';

/** The addresses that a managed certificate for this side has to be good for. */
export function namesOf({ settings, declared }: MemberInstance, side: SideName): string[] {
  const sides = [settings?.[side], declared?.member[side]].filter((known) => known !== undefined);
  return union(
    ['localhost', '127.0.0.1', '::1'],
    sides.flatMap(({ address, listen }) => [address, ...listen]).filter((own) => !isWildcard(own)),
    sides
      .flatMap(({ alsoListen = [], alsoAdvertise = [] }) => [...alsoListen, ...alsoAdvertise])
      .flatMap((url) => parseUrl(url) ?? [])
      .flatMap(({ secure, address }) => (secure && !isWildcard(address) ? [address] : [])),
    declared?.member.sans ?? [],
    (side === 'peer' && declared?.sourceAddresses) || [],
  );
}
