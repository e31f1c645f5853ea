import { isIPv4 } from 'node:net';

/** The length of the prefix of an IPv4 range such as `10.244.0.0/16`, or nothing for any other text. */
export function prefixOf(range: string): number | undefined {
  const [, address = '', digits] = /^([\d.]+)\/(\d\d?)$/.exec(range) ?? [];
  const prefix = Number(digits);
  return isIPv4(address) && prefix <= 32 && numberOf(address) % 2 ** (32 - prefix) === 0 ? prefix : undefined;
}

/** Either may be a single address. */
export function overlap(a: string, b: string): boolean {
  const [[from, to], [otherFrom, otherTo]] = [boundsOf(a), boundsOf(b)];
  return from < otherTo && otherFrom < to;
}

function boundsOf(range: string): [from: number, to: number] {
  const [address = '', prefix = '32'] = range.split('/');
  return [numberOf(address), numberOf(address) + 2 ** (32 - Number(prefix))];
}

function numberOf(address: string): number {
  return address.split('.').reduce((sum, part) => sum * 256 + Number(part), 0);
}

/** Whether the address is in the subnet of a host that has `own`. */
export function isWithin(address: string, own: string, prefix: number): boolean {
  const size = 2 ** (32 - prefix);
  return Math.floor(numberOf(address) / size) === Math.floor(numberOf(own) / size);
}
