import { nearest } from '../../util/nearest.js';
import { quoted } from '../../util/words.js';
import { atLeast, exactVersion, seriesOf } from '../version.js';
import { ownerOf } from './owned.js';
import { checkRules, type OptionProblem } from './rules.js';
import { FEATURE_GATES, OPTIONS, type Option } from './table.js';
import { checkValue, itemsOf, listenerOf, normaliseValue } from './values.js';
import { checkWorkable } from './workable.js';

export type { OptionProblem };

const WAY_THROUGH = 'An option of a newer etcd goes under `extraOptions`, unchecked.';

export function findOption(name: string): Option | undefined {
  return OPTIONS.get(name);
}

/** Whether that release of etcd has the flag. */
export function hasOption(name: string, version: string): boolean {
  const option = OPTIONS.get(name);
  return option !== undefined && !isRemoved(option, version) && !arrivalAfter(option, version);
}

/** The flag that etcd would read from an environment variable: `ETCD_DATA_DIR` gives `data-dir`. */
export function flagOfVariable(variable: string): string | undefined {
  return /^ETCD_([A-Z0-9_]+)$/.exec(variable)?.[1]?.toLowerCase().replaceAll('_', '-');
}

/** Turns values as typed (`yes`, `8GiB`, `0100`) into the text of etcd's flags. */
export function normaliseOptions(options: Record<string, string>): Record<string, string> {
  return Object.fromEntries(
    Object.entries(options).map(([name, text]) => {
      const type = OPTIONS.get(name)?.type;
      return [name, type ? normaliseValue(type, text) : text];
    }),
  );
}

/** The ports that options open, beside those for peers and clients. */
export function extraListeners(options: Record<string, string>): { option: string; address: string; port: number }[] {
  return Object.entries(options)
    .filter(([option]) => OPTIONS.get(option)?.type.kind === 'urls')
    .flatMap(([option, urls]) =>
      itemsOf(urls)
        .flatMap((url) => listenerOf(url) ?? [])
        .map((bound) => ({ option, ...bound })),
    );
}

/** What etcd would refuse, or could not serve with, in these normalised options. Without a version, only what every version would. */
export function checkOptions(options: Record<string, string>, version: string | undefined): OptionProblem[] {
  const release = exactVersion(version);
  const problems = Object.entries(options).flatMap(([name, text]) => checkOption(name, text, release) ?? []);
  const faulty = new Set(problems.flatMap(({ option }) => [option, flagSpelling(option)]));
  const unworkable = checkWorkable(options).filter(({ option }) => !faulty.has(option));
  return [...problems, ...unworkable, ...checkRules(options, release, faulty)];
}

/** `extra` is passed on unchecked, as long as it holds flags that are the operator's to set, once. */
export function checkExtraOptions(extra: Record<string, string>, options: Record<string, string>): OptionProblem[] {
  return Object.keys(extra).flatMap((option) => {
    const owned = ownedProblem(option);
    if (owned) return owned;
    if (!/^[a-z0-9][a-z0-9.-]*$/.test(option)) {
      const hint = 'Write it in lower case, with dashes between words and none in front.';
      return { option, message: `${quoted(option)} is not the name of a flag`, hint };
    }
    if (!Object.hasOwn(options, option)) return [];
    return { option, message: `${option} is set under both options and extraOptions`, hint: 'Keep one of the two.' };
  });
}

function checkOption(name: string, text: string, version: string | undefined): OptionProblem | undefined {
  const option = OPTIONS.get(name);
  if (!option) return ownedProblem(name) ?? unknownProblem(name, version);
  const absent = version && versionProblem(name, option, version);
  if (absent) return absent;
  const mismatch = checkValue(option.type, text);
  if (!mismatch) return version ? lateValueProblem(name, option, text, version) : undefined;
  return { option: name, message: `${name} must be ${mismatch.expected}, not ${quoted(text)}`, hint: mismatch.hint };
}

/** A value or a gate that this release does not know yet, though it has the option. */
function lateValueProblem(name: string, option: Option, text: string, version: string): OptionProblem | undefined {
  const gates = option.type.kind === 'gates';
  const values = gates ? itemsOf(text).map((entry) => entry.replace(/=.*/, '')) : [text];
  for (const value of values) {
    const since = gates ? [FEATURE_GATES.get(value) ?? []].flat() : option.valuesSince?.[value];
    const arrival = arrivalAfter({ since }, version);
    if (!arrival) continue;
    const message = `${name}: ${value} needs etcd ${arrival} or later, not ${version}`;
    return { option: name, message, hint: 'Remove it, or upgrade etcd first.' };
  }
  return undefined;
}

/** `--snapshot-count`, `snapshot_count`, `snapshotCount` and `ETCD_SNAPSHOT_COUNT` all mean one flag. */
function flagSpelling(name: string): string {
  return name
    .replace(/^(-+|ETCD_)/, '')
    .replace(/(?<=[a-z])(?=[A-Z])|_/g, '-')
    .toLowerCase();
}

function ownedProblem(option: string): OptionProblem | undefined {
  const hint = ownerOf(flagSpelling(option));
  return hint ? { option, message: `${quoted(option)} is Quorate's to set, and cannot be an option`, hint } : undefined;
}

function unknownProblem(option: string, version: string | undefined): OptionProblem {
  const names = [...OPTIONS.keys()];
  const usable = names.filter((name) => !version || hasOption(name, version));
  const meant = nearest(flagSpelling(option), usable) ?? nearest(flagSpelling(option), names);
  return {
    option,
    message: `unknown etcd option ${quoted(option)}`,
    hint: `${meant ? `Did you mean "${meant}"?` : 'Options are named as `etcd --help` lists them.'} ${WAY_THROUGH}`,
  };
}

function versionProblem(name: string, option: Option, version: string): OptionProblem | undefined {
  if (isRemoved(option, version)) {
    const hint = option.successor ? `Use \`${option.successor}\` instead.` : 'Remove it: nothing replaces it.';
    return {
      option: name,
      message: `${name} was removed in etcd ${option.removed}, so ${version} would not start`,
      hint,
    };
  }
  const arrival = arrivalAfter(option, version);
  if (!arrival) return undefined;
  const older = [...OPTIONS].find(([other, { successor }]) => successor === name && hasOption(other, version))?.[0];
  return {
    option: name,
    message: `${name} needs etcd ${arrival} or later, not ${version}`,
    hint: older ? `Use \`${older}\` with this version.` : 'Remove it, or upgrade etcd first.',
  };
}

function isRemoved({ removed }: Option, version: string): boolean {
  return removed !== undefined && atLeast(version, removed);
}

/** The release to wait for, if this one is too old. A backport to one series says nothing of the next. */
function arrivalAfter({ since = [] }: Pick<Option, 'since'>, version: string): string | undefined {
  const first = since.findLast((release) => atLeast(version, seriesOf(release))) ?? since[0];
  return first && !atLeast(version, first) ? first : undefined;
}
