import type { Facts } from '../model/facts.js';
import { spell } from '../model/permissions.js';
import type { PlannedStep } from '../model/planned.js';
import { type Drift, type Edit, excerptOf, keyName, type RoleEdit, type Store, type UserEdit } from '../model/store.js';
import { counted, firstFew } from '../util/data.js';
import { shortHash } from '../util/hash.js';
import type { Placed } from './place.js';
import type { Step } from './step.js';

/** The steps that change keys and auth. They concern no one host. */
export type StoreStep = Placed & {
  /** Stands for the secrets that it writes, so that a plan's digest covers them. */
  seal?: string;
} & (
    | { action: 'put-keys' | 'delete-keys'; keys: Drift[] }
    | { action: 'set-roles'; roles: RoleEdit[] }
    | { action: 'set-users'; users: UserEdit[] }
    | { action: 'switch-auth'; enabled: boolean }
    /** Holds the place of the others in a plan that was made while the store could not be read. */
    | { action: 'compare-store'; subject: string }
  );

const ACTIONS: Record<StoreStep['action'], true> = {
  'put-keys': true,
  'delete-keys': true,
  'set-roles': true,
  'set-users': true,
  'switch-auth': true,
  'compare-store': true,
};
const MOST_LINES = 60;

export function isStoreStep(step: Step): step is StoreStep {
  return Object.hasOwn(ACTIONS, step.action);
}

export function describeStoreStep(step: StoreStep): PlannedStep {
  const lines = linesOf(step);
  const rest = lines.length - MOST_LINES;
  const shown = rest > 0 ? [...lines.slice(0, MOST_LINES), ` … and ${counted(rest, 'more line')}`] : lines;
  // The paths of files differ between checkouts, and are left out.
  const essence =
    'keys' in step
      ? step.keys.map(({ key, api, revision, source }) => [key, api, revision, source && 'value' in source && source])
      : lines;
  const sealed = step.seal === undefined ? essence : [essence, step.seal];
  return {
    host: step.host,
    action: step.action,
    summary: summaryOf(step),
    disruptive: false,
    irreversible: discards(step),
    diff: shown.map((line) => `${line}\n`).join('') || undefined,
    fingerprint: shortHash(JSON.stringify(sealed), 16),
  };
}

/** Whether it does away with something that the file could not bring back. */
function discards(step: StoreStep): boolean {
  if ('keys' in step) return step.keys.some(({ revision }) => revision > 0);
  if ('users' in step) return step.users.some(({ before, after, setsPassword }) => before && (!after || setsPassword));
  return 'roles' in step && step.roles.some(({ before, after }) => before && !after);
}

function summaryOf(step: StoreStep): string {
  switch (step.action) {
    case 'put-keys':
      return keysSummary('write', step.keys);
    case 'delete-keys':
      return keysSummary('delete', step.keys);
    case 'set-roles':
      return editsSummary('role', step.roles);
    case 'set-users':
      return editsSummary('user', step.users);
    case 'switch-auth':
      return `turn auth ${step.enabled ? 'on' : 'off'}`;
    case 'compare-store':
      return `compare the ${step.subject} with the file, and stop if they differ`;
  }
}

function verbOf({ before, after }: Edit<unknown>): string {
  return after ? (before ? 'update' : 'create') : 'delete';
}

function editsSummary(noun: string, edits: Edit<unknown>[]): string {
  const parts = ['create', 'update', 'delete'].flatMap((verb) => {
    const names = edits.filter((edit) => verbOf(edit) === verb).map(({ name }) => name);
    return names.length > 0 ? [`${verb} the ${noun}${names.length > 1 ? 's' : ''} ${firstFew(names)}`] : [];
  });
  return parts.join('; ');
}

function linesOf(step: StoreStep): string[] {
  if ('keys' in step) return step.keys.flatMap(keyLines);
  if ('roles' in step) return step.roles.flatMap((edit) => editLines(edit, spell));
  if (!('users' in step)) return [];
  return step.users.flatMap((edit) => [
    ...editLines(edit, (role) => `role ${role}`),
    ...(edit.setsPassword ? [`+${edit.name}: password (not shown)`] : []),
  ]);
}

function editLines<T>({ name, before, after }: Edit<T>, word: (item: T) => string): string[] {
  const [old, fresh] = [new Set(before?.map(word)), new Set(after?.map(word))];
  if (old.size + fresh.size === 0 && !(before && after)) return [`${after ? '+' : '-'}${name}`];
  return [
    ...[...old].filter((item) => !fresh.has(item)).map((item) => `-${name}: ${item}`),
    ...[...fresh].filter((item) => !old.has(item)).map((item) => `+${name}: ${item}`),
  ];
}

export function predictStore(facts: Facts, step: StoreStep): Facts {
  return facts.store ? { ...facts, store: storeAfter(facts.store, step) } : facts;
}

function storeAfter(store: Store, step: StoreStep): Store | undefined {
  const others = <T extends { name: string }>(items: T[], edits: Edit<unknown>[]): T[] => {
    const edited = new Set(edits.map(({ name }) => name));
    return items.filter(({ name }) => !edited.has(name));
  };
  switch (step.action) {
    case 'put-keys':
      return { ...store, drift: store.drift.filter(({ source }) => !source) };
    case 'delete-keys':
      return { ...store, drift: store.drift.filter(({ source }) => source) };
    case 'set-roles': {
      const set = step.roles.flatMap(({ name, after }) => (after ? [{ name, permissions: after }] : []));
      const gone = new Set(step.roles.filter(({ after }) => !after).map(({ name }) => name));
      const users = store.users.map((user) => ({ ...user, roles: user.roles.filter((role) => !gone.has(role)) }));
      return { ...store, users, roles: [...others(store.roles, step.roles), ...set] };
    }
    case 'set-users': {
      const set = step.users.flatMap(({ name, after }) => (after ? [{ name, roles: after, hasPassword: true }] : []));
      return { ...store, users: [...others(store.users, step.users), ...set] };
    }
    case 'switch-auth':
      return { ...store, enabled: step.enabled };
    case 'compare-store':
      return undefined;
  }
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
