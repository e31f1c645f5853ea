import { counted, listed } from '../data.js';
import { refusal } from '../errors.js';
import { servesV2 } from '../etcd/store-limits.js';
import type { Facts } from '../observe/facts.js';
import { type Drift, excerptOf } from '../observe/store-facts.js';
import type { Spec } from '../spec/types.js';
import { type Change, changeOf, type Step } from './step.js';
import { CLUSTER, declaredNodes, hasQuorum, isParked, whyNoQuorum } from './view.js';

const MOST_NAMED = 3;

/** A key as plans and errors show it: bare where that is unmistakable. */
export function keyName(key: string): string {
  return /^[\w/.:@=+-]{1,120}$/.test(key) ? key : excerptOf(key);
}

/** `a, b, c and 7 more`. */
export function firstFew(names: string[]): string {
  const rest = names.length - MOST_NAMED;
  return listed(rest > 1 ? [...names.slice(0, MOST_NAMED), `${rest} more`] : names);
}

export function checkKeys({ etcd }: Spec, facts: Facts): void {
  if (!facts.store || !etcd.keys?.some(({ api }) => api === 'v2')) return;
  for (const { declared } of declaredNodes(facts)) {
    const served = servesV2(declared.member, declared.offer.version);
    if (served !== true) throw refusal('no-v2', served.problem, served.hint);
  }
  const directory = facts.store.drift.find((key) => key.directory && key.source);
  if (directory) {
    const hint = 'Name a key within it, or delete it first with `absent: true`.';
    throw refusal('v2-directory', `${keyName(directory.key)} is a directory in the v2 store`, hint);
  }
}

/** Stands for whatever the store turns out to need, so that one that cannot be read never looks converged. */
export function compareStore({ etcd }: Spec, facts: Facts): Change[] {
  const unknown = facts.store?.unknown;
  const subject = listed([...(etcd.keys?.length ? ['keys'] : []), ...(etcd.auth ? ['auth'] : [])]);
  if (!unknown || !subject || declaredNodes(facts).every(isParked)) return [];
  const mended = unknown.cause === 'no-quorum' && hasQuorum(facts);
  return changeOf([{ action: 'compare-store', host: CLUSTER, subject }], mended ? undefined : unknown.reason);
}

export function writeKeys(_: Spec, facts: Facts): Change[] {
  const drift = facts.store?.drift ?? [];
  const step = (action: 'put-keys' | 'delete-keys', keys: Drift[], seal?: string): Step[] =>
    keys.length > 0 ? [{ action, host: CLUSTER, keys, seal }] : [];
  const [puts, deletions] = [drift.filter(({ source }) => source), drift.filter(({ source }) => !source)];
  return changeOf(
    [...step('put-keys', puts, facts.store?.seals?.values), ...step('delete-keys', deletions)],
    whyNoQuorum(facts),
  );
}

export function keysSummary(verb: string, keys: Drift[]): string {
  const names = firstFew(keys.map(({ key }) => keyName(key)));
  return keys.length === 1 ? `${verb} the key ${names}` : `${verb} ${counted(keys.length, 'key')}: ${names}`;
}

export function keyLines({ key, api, source, revision, directory }: Drift): string[] {
  const name = `${keyName(key)}${api === 'v2' ? ' (v2)' : ''}`;
  if (!source) return [`-${name}${directory ? ', a directory, with all that is in it' : ''}`];
  const value =
    'value' in source ? excerptOf(source.value) : `(from ${'env' in source ? `$${source.env}` : source.file})`;
  return [...(revision > 0 ? [`-${name} = (another value, not shown)`] : []), `+${name} = ${value}`];
}
