import { itemsOf } from '../../catalog/options/values.js';
import { urlOf } from '../../model/settings.js';
import { listensOnAdvertised } from '../../spec/checks/reach.js';
import type { SideName } from '../../spec/types.js';
import { bindable, isIpAddress, isLoopback, isWildcard, type Url } from '../../util/address.js';
import { same, union } from '../../util/data.js';
import type { Remark, Setting } from '../model.js';
import { question, warning } from '../remarks.js';
import { isSocket, urlsOf } from '../urls.js';
import { setOption } from './answers.js';
import { type Process, placeOf } from './process.js';

const DEFAULT_PORTS = { peer: 2380, client: 2379 };

export interface Listening {
  /** The addresses bound on the advertised port, unless they are the default. */
  listen?: string[];
  /** The listeners with another port or scheme. */
  extra: string[];
}

/** What etcd binds, which without the flag is loopback. `key` is the name under which `--set` gives the flag. */
export function listenersOf({ flags }: Process, side: SideName, key: string, remarks: Remark[]): Url[] {
  const flag = `listen-${side}-urls`;
  const setting = flags.get(flag);
  const urls = urlsOf(flag, setting, remarks);
  if (urls.length > 0) return urls;
  const usual = { secure: false, address: '127.0.0.1', port: DEFAULT_PORTS[side] };
  const socket = soleSocket(setting);
  if (setting && socket) {
    const message = `${flag} has only the unix socket ${socket}, and Quorate serves over TCP`;
    const hint = `Say where it is to listen with ${setOption(key, 'URL')}`;
    remarks.push(question(setting.place, message, hint, `it will listen on ${urlOf(usual)}`));
  }
  return [usual];
}

/** The first of the URLs, if all are unix sockets. */
export function soleSocket(setting: Setting | undefined): string | undefined {
  const urls = itemsOf(setting?.value ?? '');
  return urls.every(isSocket) ? urls[0] : undefined;
}

/** Whether a connection to the URL can arrive at one of them. */
export function serves(listeners: Url[], url: Url): boolean {
  const listen = listeners.filter((each) => isLike(each, url)).map(({ address }) => bindable(address));
  return listen.length > 0 && listensOnAdvertised({ ...url, listen });
}

/** The listeners in the file's terms. One of them has the URL's scheme and port. */
export function listeningOf(url: Url, written: Url[], side: SideName, process: Process, remarks: Remark[]): Listening {
  const listeners = written.map((listener) => ({ ...listener, address: bindable(listener.address) }));
  const others = listeners.filter((listener) => !isLike(listener, url));
  const servable = others.filter(({ secure }) => url.secure || !secure);
  for (const listener of others.filter((each) => !servable.includes(each))) {
    const message = `${urlOf(listener)} is dropped: the advertised URL is plain http, so this side has no certificate`;
    remarks.push(warning(placeOf(process, `listen-${side}-urls`), message));
  }
  const addresses = [...new Set(listeners.filter((each) => isLike(each, url)).map(({ address }) => address))];
  const bound = addresses.some(isWildcard) ? addresses.filter(isWildcard).slice(0, 1) : addresses;
  const isDefault = same(union(bound), union(defaultListen(url.address, side)));
  return { listen: isDefault ? undefined : bound, extra: [...new Set(servable.map(urlOf))] };
}

function isLike(a: Url, b: Url): boolean {
  return a.port === b.port && a.secure === b.secure;
}

function defaultListen(address: string, side: SideName): string[] {
  return side === 'client' && isIpAddress(address) && !isLoopback(address)
    ? [address, '127.0.0.1']
    : [bindable(address)];
}
