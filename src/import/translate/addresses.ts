import { isWildcard, type Url } from '../../util/address.js';
import { quoted } from '../../util/words.js';
import type { Flags, Place } from '../model.js';
import type { Outside } from '../outside.js';
import { error, question } from '../remarks.js';
import { canBind, isAddress, PEER_URLS, URL_FLAG, urlsOf, withUrls } from '../urls.js';
import { givenAddress, memberKey, setOption } from './answers.js';
import { type Context, placeOf } from './process.js';
import type { Member } from './roster.js';

/** A word in a URL that stands where an address has to be. */
interface Blank {
  word: string;
  binds: boolean;
  place: Place;
}

/**
 * Fills in what etcd cannot advertise or bind: a placeholder, an advertised wildcard, a bound name. One such word is
 * the member's `address`. Several may be several addresses, so each is asked for by itself.
 */
export function withAddresses(member: Member, { outside, remarks }: Context): Member {
  const { name, process, entry } = member;
  const blanks = blanksOf(member);
  const key = memberKey(name, 'address');
  const given = givenAddress(key, outside);
  const words = new Set(blanks.map(({ word }) => word).filter((word) => !isWildcard(word)));
  const isAddressKey = (word: string): boolean => words.size === 1 || isWildcard(word);
  const listed = entry?.urls.find(({ address }) => isAddress(address))?.address;
  const answerTo = (word: string): string | undefined =>
    namedAnswer(word, outside) ?? (isAddressKey(word) ? given : undefined);

  const asked = new Set<string>();
  for (const { word, binds, place } of blanks) {
    const answer = answerTo(word);
    if (asked.has(word) || (answer !== undefined && (!binds || canBind(answer)))) continue;
    asked.add(word);
    const mustBind = blanks.some((other) => other.word === word && other.binds);
    const likely =
      isAddressKey(word) && listed && (!mustBind || canBind(listed)) ? listed : mustBind ? 'IP' : 'ADDRESS';
    const hint = `Give its address with ${setOption(isAddressKey(word) ? key : word, likely)}`;
    if (binds) {
      const message = `${name} listens on ${quoted(answer ?? word)}, and etcd binds IP addresses only`;
      remarks.push(question(place, message, hint, 'it will listen on every address'));
      continue;
    }
    const why = isWildcard(word) ? 'which nobody can connect to' : 'which is no address';
    const message = `${name} advertises ${quoted(word)}, ${why}`;
    remarks.push(listed ? question(place, message, hint, `it will advertise ${listed}`) : error(place, message, hint));
  }

  const filled = (url: Url, binds: boolean): Url => {
    if (!isBlank(url, binds)) return url;
    const isAdvertised = blanks.some((blank) => blank.word === url.address && !blank.binds);
    const address = answerTo(url.address) ?? (isAdvertised || !binds ? listed : undefined);
    return address && (!binds || canBind(address)) ? { ...url, address } : url;
  };
  const flags: Flags = new Map(process.flags);
  for (const [flag, setting] of flags)
    if (URL_FLAG.test(flag))
      flags.set(
        flag,
        withUrls(setting, (url) => filled(url, flag.startsWith('listen'))),
      );
  return {
    ...member,
    address: blanks.some(({ word }) => isAddressKey(word)) ? undefined : given,
    entry: entry && { ...entry, urls: entry.urls.map((url) => filled(url, false)) },
    process: { ...process, flags, machine: given ?? process.machine },
  };
}

function isBlank({ address }: Url, binds: boolean): boolean {
  return binds ? !canBind(address) : !isAddress(address);
}

/** Those in advertised URLs come first. */
function blanksOf({ process, entry }: Member): Blank[] {
  const among = (urls: Url[], binds: boolean, place: Place): Blank[] =>
    urls.filter((url) => isBlank(url, binds)).map(({ address }) => ({ word: address, binds, place }));
  const statesPeerUrl = process.flags.has(PEER_URLS) && !process.implied.has(PEER_URLS);
  return [
    ...among(statesPeerUrl ? [] : (entry?.urls ?? []), false, placeOf(process, 'initial-cluster')),
    ...[...process.flags].flatMap(([flag, setting]) =>
      URL_FLAG.test(flag) ? among(urlsOf(flag, setting, []), flag.startsWith('listen'), setting.place) : [],
    ),
  ].sort((a, b) => Number(a.binds) - Number(b.binds));
}

/** `--set NODE_IP=…`. Case does not count in a URL's host. */
function namedAnswer(word: string, outside: Outside): string | undefined {
  const name = outside.names().find((each) => each.toLowerCase() === word);
  return name === undefined ? undefined : givenAddress(name, outside);
}
