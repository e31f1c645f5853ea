import { checkOptions, findOption, hasOption, normaliseOptions } from '../../catalog/options/check.js';
import { ownerOf } from '../../catalog/options/owned.js';
import { readSwitch } from '../../catalog/options/values.js';
import { checkWorkable } from '../../catalog/options/workable.js';
import { atLeast } from '../../catalog/version.js';
import type { DataMap, Remark } from '../model.js';
import { error, warning } from '../remarks.js';
import { etcdDefault } from './defaults.js';
import { type Process, placeOf } from './process.js';

/** Flags that Quorate owns and that no key takes over. */
const DROPPED: [flags: RegExp, reason: string][] = [
  [/^force-new-cluster$/, 'it would drop the other members at every start'],
  [/^discovery(-.*)?$/, 'the file lists the members'],
  [/^initial-cluster-token$/, 'only a first start reads it'],
  [/^proxy-/, 'only a v2 proxy reads it'],
  [/^(peer-)?client-(cert|key)-file$/, 'a member shows one certificate on each side'],
  [/^config-file$/, 'Quorate passes flags'],
];

/** `options`, and `extraOptions` for an etcd newer than the table and for values that `options` refuses as unworkable. */
export function optionsOf(process: Process, version: string | undefined, remarks: Remark[]): DataMap {
  const options: Record<string, string> = {};
  const extraOptions = new Map<string, string>();
  for (const [flag, setting] of process.flags) {
    const value = normalised(flag, setting.value);
    const drop = (reason: string): void => {
      if (!process.implied.has(flag)) remarks.push(warning(setting.place, `${flag} is dropped: ${reason}`));
    };
    if (value === etcdDefault(flag, version)) continue;
    if (ownerOf(flag)) {
      const reason = DROPPED.find(([flags]) => flags.test(flag))?.[1];
      if (reason) drop(reason);
    } else if (!findOption(flag)) {
      if (version && atLeast(version, '3.8')) extraOptions.set(flag, value);
      else drop('etcd has no such option');
    } else if (!version || hasOption(flag, version)) {
      options[flag] = value;
    } else {
      const [successor, newValue] = successorOf(flag, value);
      if (!successor || !hasOption(successor, version) || process.flags.has(successor))
        drop(`etcd ${version} does not have it`);
      else
        options[successor] =
          successor === 'feature-gates' ? [options[successor] ?? [], newValue].flat().join() : newValue;
    }
  }
  // Left out, it would mean an hour, and the takeover would drop all older history.
  options['auto-compaction-retention'] ??= '0';
  for (const { option, message } of checkWorkable(options)) {
    const hint = 'Correct it after the takeover, and move it under `options`.';
    remarks.push(warning(placeOf(process, option), `${message}: it is kept as it is, under extraOptions`, hint));
    extraOptions.set(option, options[option] ?? '');
    delete options[option];
  }
  for (const { option, message, hint } of checkOptions(options, version)) {
    const place = placeOf(process, option);
    const retired = message.includes('was removed');
    remarks.push(retired ? warning(place, `${message}, and is dropped`) : error(place, message, hint));
    delete options[option];
  }
  return { options: typed(Object.entries(options)), extraOptions: typed([...extraOptions]) };
}

function normalised(flag: string, value: string): string {
  if (findOption(flag)?.type.kind === 'boolean' || flag === 'force-new-cluster')
    return String(readSwitch(value) ?? value);
  // etcd reads numbers as Go does, where the file reads decimals only.
  if (findOption(flag)?.type.kind === 'integer' && /^0([0-7]{1,20}|x[\da-f]{1,16})$/i.test(value))
    return String(BigInt(value.replace(/^0(?=\d)/, '0o')));
  return normaliseOptions({ [flag]: value })[flag] ?? value;
}

function successorOf(flag: string, value: string): [flag: string | undefined, value: string] {
  const { successor, gate } = findOption(flag) ?? {};
  if (gate) return ['feature-gates', `${gate}=${value}`];
  if (flag === 'debug') return ['log-level', 'debug'];
  return [flag === 'log-package-levels' ? undefined : successor, value];
}

/** Numbers and switches are written without quotes. */
function typed(entries: [string, string][]): DataMap {
  return Object.fromEntries(
    entries.map(([flag, text]) => {
      if (text === 'true' || text === 'false') return [flag, text === 'true'];
      return [flag, /^(0|[1-9]\d{0,14})$/.test(text) ? Number(text) : text];
    }),
  );
}
