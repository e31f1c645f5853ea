import { isSwitchedOn } from '../../catalog/options/values.js';
import { isEtcdFlag } from '../flags.js';
import type { Flags, Instance, Place, Remark } from '../model.js';
import type { Outside } from '../outside.js';
import { givenFlags } from './answers.js';

/** Only a first start reads these, or only a mode that is gone, so nobody is asked for their values. */
const IRRELEVANT = /^(initial-cluster-(token|state)|discovery(-.*)?|proxy-.*|force-new-cluster)$/;
/** `<PRIVATE_IP>`, `{{ ip }}` and `{PRIVATE_IPV4}`, as tutorials and templates leave them. */
const PLACEHOLDER = /<([A-Za-z][\w .-]{0,60})>|\{\{ *([A-Za-z][\w.-]{0,60}) *\}\}|\{([A-Z][A-Z0-9_]{0,60})\}/g;

/** An instance with its defaults and `--set etcd.FLAG=…` applied, and no empty flag. */
export interface Process extends Omit<Instance, 'defaults'> {
  /** The flags that only a module's defaults set. */
  implied: Set<string>;
}

/** What every step of the translation needs. */
export interface Context {
  version: string | undefined;
  outside: Outside;
  remarks: Remark[];
}

export function processOf({ defaults = new Map(), ...instance }: Instance, outside: Outside): Process {
  const flags: Flags = new Map([...defaults, ...instance.flags, ...givenFlags('etcd.', outside, /^version$/)]);
  const implied = new Set([...defaults.keys()].filter((flag) => flags.get(flag) === defaults.get(flag)));
  for (const [flag, { value, place }] of flags) {
    const filled = value.trim().replace(PLACEHOLDER, (_, a, b, c) => outside.value(a ?? b ?? c, place));
    if (filled === '') flags.delete(flag);
    else flags.set(flag, { value: filled, place });
  }
  const process = { ...instance, flags, implied };
  const matters = (flag: string): boolean =>
    !IRRELEVANT.test(flag) &&
    (isEtcdFlag(flag) || (instance.role !== undefined && /^(listen-addr|endpoints)$/.test(flag)));
  for (const [flag, { value }] of flags) if (matters(flag)) outside.need(value);
  outside.need(JSON.stringify([instance.host, instance.settings]));
  return process;
}

export function placeOf({ flags, place }: Process, ...candidates: string[]): Place {
  return candidates.map((flag) => flags.get(flag)?.place).find(Boolean) ?? place;
}

export function isOn({ flags }: Process, flag: string): boolean {
  return isSwitchedOn(flags.get(flag)?.value);
}

export function proxyModeOf({ role, flags }: Process): string | undefined {
  if (role) return role === 'client' ? undefined : role;
  const value = flags.get('proxy')?.value ?? 'off';
  return value === 'readonly' ? 'v2-readonly' : isSwitchedOn(value) ? 'v2' : undefined;
}
