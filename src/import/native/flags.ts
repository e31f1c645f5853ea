import { findOption, flagOfVariable } from '../../catalog/options/check.js';
import { readBoolean } from '../../util/words.js';
import type { Flags, Instance, Remark, Setting } from '../model.js';
import { error } from '../remarks.js';

/** The switches that Quorate owns, and so are not in the table of options. */
const OWNED_SWITCH = /^((peer-)?(auto-tls|client-cert-auth)|force-new-cluster|insecure-.*|discovery-insecure-.*)$/;
const SUBCOMMANDS = new Map<string, Instance['role']>([
  ['grpc-proxy', 'grpc'],
  ['gateway', 'gateway'],
]);

/** What etcd makes of the words after its own name. */
export function flagsOfArguments(words: Setting[], remarks: Remark[] = []): { flags: Flags; role?: Instance['role'] } {
  const role = words[1]?.value === 'start' ? SUBCOMMANDS.get(words[0]?.value ?? '') : undefined;
  const flags: Flags = new Map();
  let at = role ? 2 : 0;
  const take = (fits: (next: string) => boolean): string | undefined => {
    const next = words[at]?.value;
    return next !== undefined && fits(next) ? words[at++]?.value : undefined;
  };
  const isValue = (next: string): boolean => !/^--?[a-z]/i.test(next);
  for (let word = words[at++]; word; word = words[at++]) {
    const [, flag, attached] = /^--?([a-z][\w.-]*)(?:=(.*))?$/is.exec(word.value) ?? [];
    if (!flag) {
      const hint = 'etcd takes flags only, as --name=value or --name value. Look for a stray space or backslash.';
      if (word.value !== '')
        remarks.push(error(word.place, "a word here is neither one of etcd's flags nor its value", hint));
      continue;
    }
    let value =
      attached ?? (isSwitch(flag) ? (take((next) => readBoolean(next) !== undefined) ?? 'true') : take(isValue));
    // A space after a comma splits a list into several words.
    while (value?.endsWith(',') && isValue(words[at]?.value ?? '--end')) value += take(isValue);
    if (value === undefined && findOption(flag))
      remarks.push(error(word.place, `--${flag} has no value`, 'Give it one, or remove it.'));
    flags.set(flag, { value: value ?? (findOption(flag) || role ? 'true' : ''), place: word.place });
  }
  return { flags, role };
}

/** The `ETCD_*` variables among these, as flags. */
export function flagsOfEnvironment(variables: Map<string, Setting>): Flags {
  const flags: Flags = new Map();
  for (const [name, setting] of variables) {
    const flag = flagOfVariable(name);
    if (flag && flag !== 'unsupported-arch') flags.set(flag, setting);
  }
  return flags;
}

function isSwitch(flag: string): boolean {
  return findOption(flag)?.type.kind === 'boolean' || OWNED_SWITCH.test(flag);
}
