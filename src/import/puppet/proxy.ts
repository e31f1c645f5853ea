import { canonicalAddress, isIpAddress, isLoopback } from '../../util/address.js';
import type { Flags } from '../model.js';
import { warning } from '../remarks.js';
import { PEER_URLS, peersOf, sameUrl, urlsOf } from '../urls.js';
import type { EtcdClass } from './module.js';
import type { Reading } from './reading.js';
import { unknownIn } from './values.js';

/**
 * The module makes a proxy of a host whose FQDN and IP address are both missing from `initial_cluster`. It searches the
 * list as one text, so that 10.0.0.1 is found in 10.0.0.11. This compares whole addresses, and also knows a member by
 * its name or its peer URL. Gives the flag `proxy`, if it is one.
 */
export function guessProxy(
  flags: Flags,
  { facts, renderedProxy }: EtcdClass,
  { outside, remarks }: Reading,
): string | undefined {
  const list = flags.get('initial-cluster');
  const peers = peersOf(list, []);
  const urls = peers.flatMap((peer) => peer.urls);
  if (!list || urls.every(({ address }) => isLoopback(address))) return undefined;
  const kinds = new Set(urls.map(({ address }) => (isIpAddress(address) ? 'networking.ip' : 'networking.fqdn')));
  const own = [...kinds].map((fact) => facts.known(fact));
  if (urls.some(({ address }) => own.some((known) => known && canonicalAddress(known) === address))) return undefined;

  const isNamed = peers.some(({ name }) => name === flags.get('name')?.value);
  const isListed = urlsOf(PEER_URLS, flags.get(PEER_URLS), []).some((url) => urls.some((other) => sameUrl(url, other)));
  const isDecided = own.every((known) => known !== undefined);
  if (isNamed || isListed) {
    if (isDecided || (renderedProxy ?? 'off') !== 'off')
      remarks.push(
        warning(
          list.place,
          'the module would guess that this host is a proxy, but the list names it, so it is a member',
          'Set `proxy` if it is one.',
        ),
      );
    return undefined;
  }
  if (!isDecided && renderedProxy === undefined) {
    for (const fact of kinds)
      for (const cause of unknownIn(facts.value(fact, list.place))?.causes ?? []) outside.need(String(cause));
    return undefined;
  }
  remarks.push(warning(list.place, 'this host is not in initial_cluster, so it is a proxy'));
  return 'on';
}
