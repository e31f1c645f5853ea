import type { DeclaredKey } from '../model.js';
import { error, warning } from '../remarks.js';
import type { Resource } from './declarations.js';
import { insist, type Reading } from './reading.js';
import { textOf, unknownIn } from './values.js';

/** An `etcd_key`. Its other parameters say how to reach etcd, which Quorate knows. */
export function keyOf({ title, attributes, place }: Resource, reading: Reading): DeclaredKey {
  const text = (name: string): string | undefined => {
    const value = attributes.get(name)?.value ?? null;
    insist(unknownIn(value)?.causes ?? [], reading);
    return value === null ? undefined : textOf(value);
  };
  text('*');
  const key = { key: text('name') ?? title, api: 'v2', place } as const;
  const login = attributes.get('username') ?? attributes.get('password');
  if (login)
    reading.remarks.push(
      warning(login.place, 'the login of etcd_key is dropped: Quorate writes keys as the administrator'),
    );
  if (text('ensure') === 'absent') return key;
  if (unknownIn(attributes.get('value')?.value ?? null)?.traits.secret) return { ...key, value: '', secret: true };
  const value = text('value');
  if (value === undefined && !attributes.has('*'))
    reading.remarks.push(error(place, 'this etcd_key has no value', 'Give it one, or `ensure => absent`.'));
  return { ...key, value: value?.replace(/\n$/, '') ?? '' };
}
