import { urlOf } from '../../model/settings.js';
import type { SideName } from '../../spec/types.js';
import { bindable, isIpAddress, isLoopback, isWildcard, type Url } from '../../util/address.js';
import { same, union } from '../../util/data.js';
import type { Remark } from '../model.js';
import { warning } from '../remarks.js';
import { type Process, placeOf } from './process.js';

export interface Listening {
  /** The addresses bound on the advertised port, unless they are the default. */
  listen?: string[];
  /** The listeners with another port or scheme. */
  extra: string[];
}

export function listeningOf(url: Url, written: Url[], side: SideName, process: Process, remarks: Remark[]): Listening {
  const flag = `listen-${side}-urls`;
  const say = (message: string): void => void remarks.push(warning(placeOf(process, flag), message));
  const listeners = written.map((listener) => ({ ...listener, address: bindable(listener.address) }));
  const onPort = listeners.filter(({ port }) => port === url.port);
  const matching = onPort.filter(({ secure }) => secure === url.secure);
  const main = matching.length > 0 ? matching : onPort;
  const isUnused =
    process.implied.has(flag) && !isLoopback(url.address) && main.every(({ address }) => isLoopback(address));
  if (!isUnused && listeners.length > 0 && matching.length === 0)
    say(`nothing in ${flag} serves ${urlOf(url)}, which is advertised, so etcd will serve that itself`);
  const others = listeners.filter((listener) => !main.includes(listener));
  const servable = others.filter(({ secure }) => url.secure || !secure);
  for (const listener of others.filter((each) => !servable.includes(each)))
    say(`${urlOf(listener)} is dropped: the advertised URL is plain http, so this side has no certificate`);

  const addresses = [...new Set(main.map(({ address }) => address))];
  const bound = addresses.some(isWildcard) ? addresses.filter(isWildcard).slice(0, 1) : addresses;
  const isDefault = isUnused || bound.length === 0 || same(union(bound), union(defaultListen(url.address, side)));
  return { listen: isDefault ? undefined : bound, extra: [...new Set(servable.map(urlOf))] };
}

function defaultListen(address: string, side: SideName): string[] {
  return side === 'client' && isIpAddress(address) && !isLoopback(address)
    ? [address, '127.0.0.1']
    : [bindable(address)];
}
