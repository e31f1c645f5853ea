import { DAY, MINUTE, SECOND } from './time.js';

export const MIB = 1024 ** 2;
export const GIB = 1024 ** 3;

export function formatBytes(bytes: number): string {
  const units = ['B', 'KiB', 'MiB', 'GiB'];
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  return `${(bytes / 1024 ** power).toFixed(power > 1 ? 1 : 0)} ${units[power]}`;
}

const SPANS = [
  ['d', DAY],
  ['h', 60 * MINUTE],
  ['m', MINUTE],
] as const;

/** In the largest unit of which there are two. */
export function formatSpan(ms: number): string {
  const [unit, size] = SPANS.find(([, length]) => ms >= 2 * length) ?? ['s', SECOND];
  return `${Math.max(0, Math.floor(ms / size))} ${unit}`;
}
