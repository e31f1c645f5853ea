import type { DeclaredKey } from './model.js';

const SECRET_WORD =
  '(pass(wd|word|phrase)|(?<![a-z])(pass|pwd?)|secret|token|credentials?|(private|api|access|secret|encryption)[-_]?key)';

const SECRET_NAME = new RegExp(`${SECRET_WORD}$|/(secrets?|passwords|tokens|credentials)/`, 'i');

const SECRET_VALUE = new RegExp(`PRIVATE KEY-----|://[^\\s/:@]{0,200}:[^\\s/@]{1,200}@|${SECRET_WORD}["']? ?[:=]`, 'i');

export function isSecretKey({ key, value, secret }: Pick<DeclaredKey, 'key' | 'value' | 'secret'>): boolean {
  return value !== undefined && (secret === true || SECRET_NAME.test(key) || SECRET_VALUE.test(value));
}
