import { isHostName, isUserName } from '../spec/names.js';
import { canonicalAddress } from '../util/address.js';
import { invalid } from '../util/errors.js';

/** `HOST` or `USER@HOST`, as typed on the command line. */
export function parseLogin(login: string): { user?: string; host: string } {
  const [, user, written = ''] = /^(?:(.*)@)?(.*)$/s.exec(login) ?? [];
  const host = written.startsWith('[') ? canonicalAddress(written) : written;
  if (!isHostName(host) || (user !== undefined && !isUserName(user))) {
    throw invalid('usage', `${JSON.stringify(login)} is not a host`, 'Give a name, an address or user@host.');
  }
  return { user, host };
}
