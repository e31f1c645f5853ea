import { readBoolean } from '../../util/words.js';
import { isValueMap } from '../tree.js';
import { converted, either, listOf, optional, required, scalar, section } from './build.js';
import { hostPath, matching, text } from './values.js';

const UNITS: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400 };

const interval = scalar({
  expected: 'a time from 10s to 31d',
  hint: 'Write it as in 30m, 6h, 1h30m or 1d.',
  read: (value) => {
    const parts = /^(\d{1,7}[smhd])+$/.test(value) ? [...value.matchAll(/(\d+)(.)/g)] : [];
    const seconds = parts.reduce((sum, [, count, unit = '']) => sum + Number(count) * (UNITS[unit] ?? 0), 0);
    return seconds >= 10 && seconds <= 31 * 86_400 ? seconds : undefined;
  },
});

const count = converted(matching(/^[1-9]\d{0,4}$/, 'a number', 'Write a whole number from 1 to 99999.'), Number);

const schedule = section({
  every: required(interval, 'How often each member saves a snapshot, as in `6h` or `1h30m`.'),
  keep: optional(count, 'How many snapshots each member keeps.', '`28`'),
  dir: optional(hostPath, 'Where the snapshots go.', '`/var/backups/etcd/<name>`'),
  after: optional(listOf(text), 'A command, as a list of words, to run on each good snapshot. `{file}` stands for it.'),
});

const none = scalar({
  expected: 'a map, or false',
  label: '`false`',
  hint: 'Write `backup: { every: 6h }`, or `backup: false` for none.',
  read: (value) => (readBoolean(value) === false ? (false as const) : undefined),
  editor: { const: false },
});

export const backup = either(isValueMap, schedule, none);
