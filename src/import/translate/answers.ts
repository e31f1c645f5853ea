import { isHostName } from '../../spec/names.js';
import { addressOf, isWildcard } from '../../util/address.js';
import { quote } from '../../util/shell.js';
import { quoted } from '../../util/words.js';
import { isEtcdFlag } from '../flags.js';
import type { Flags } from '../model.js';
import type { Outside } from '../outside.js';
import { fatal } from '../remarks.js';
import type { Process } from './process.js';

/** These say who the members are, so no member has its own. */
const OF_THE_ROSTER = /^(version|name|initial-cluster|proxy)$/;

/** The name under which `--set` answers for one member. */
export function memberKey(member: string, key: string): string {
  return `etcd.members.${member}.${key}`;
}

/** As it is typed into a shell. */
export function setOption(name: string, value: string): string {
  return `--set ${quote(name)}=${quote(value)}`;
}

export function givenAddress(name: string, outside: Outside): string | undefined {
  const given = outside.find(name);
  if (given === undefined) return undefined;
  const address = addressOf(given.trim());
  if (isHostName(address) && !isWildcard(address)) return address;
  const hint = 'Give one address or host name, without a scheme or a port.';
  throw fatal({ file: `--set ${name}` }, `${quoted(given)} is not the address of a host`, hint);
}

/** The flags that are given as `--set PREFIXflag=…`. */
export function givenFlags(prefix: string, outside: Outside, except: RegExp): Flags {
  const flags: Flags = new Map();
  for (const name of outside.names().filter((each) => each.startsWith(prefix))) {
    const flag = name.slice(prefix.length);
    if (isEtcdFlag(flag) && !except.test(flag))
      flags.set(flag, { value: outside.find(name)?.trim() ?? '', place: { file: `--set ${name}` } });
  }
  return flags;
}

export function memberFlags(member: string, outside: Outside): Flags {
  return givenFlags(memberKey(member, ''), outside, OF_THE_ROSTER);
}

/** An empty value takes a flag back. */
export function withFlags(process: Process, given: Flags): Process {
  return {
    ...process,
    flags: new Map([...process.flags, ...given].filter(([, { value }]) => value !== '')),
    implied: new Set([...process.implied].filter((flag) => !given.has(flag))),
  };
}
