import { isIpAddress } from '../util/address.js';

/** Safe as a file name, a unit name and an entry of etcd's initial cluster. */
export const NAME_PATTERN = /^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$/;
export const NAME_RULE = 'Use up to 63 letters, digits, ".", "_" and "-", starting with a letter or digit.';

export const VARIABLE_PATTERN = /^[A-Za-z_][A-Za-z0-9_]*$/;

const DNS_NAME = /^[a-z0-9_][a-z0-9_-]{0,62}(\.[a-z0-9_][a-z0-9_-]{0,62})*\.?$/i;

/** A name, an SSH alias or a bare IP address. It cannot be taken for an option, an SSH token or shell syntax. */
export function isHostName(text: string): boolean {
  if (isIpAddress(text)) return !text.includes('%');
  // Digits and dots alone are a mistyped address, which resolvers would read as some other one.
  return text.length <= 253 && DNS_NAME.test(text) && !/^[\d.]+$/.test(text);
}

/** A login name, as safe as a host name. Directory logins such as `alice@corp.example` pass. */
export function isUserName(text: string): boolean {
  return /^[A-Za-z0-9_][A-Za-z0-9._@-]{0,127}$/.test(text);
}

export function hasControlCharacters(text: string): boolean {
  return /\p{Cc}/u.test(text);
}
