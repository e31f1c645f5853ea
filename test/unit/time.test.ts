import { expect, test } from 'vitest';
import { pauseAfter, retry } from '../../src/util/time.js';

test.for([
  [0, 20, 20],
  [800, 20, 20],
  [8000, 20, 200],
  [600_000, 20, 1000],
  [600_000, 2000, 2000],
] as const)('after %i ms, a pace of %i ms becomes one of %i ms', ([waitedMs, everyMs, pause]) => {
  expect(pauseAfter(waitedMs, everyMs)).toBe(pause);
});

test('a retry ends with the first success, or with the last error once its time is up', async () => {
  let attempts = 0;
  const third = async () => (++attempts < 3 ? Promise.reject(new Error(`attempt ${attempts}`)) : attempts);
  await expect(retry(third, { forMs: -1, everyMs: 1 })).rejects.toThrow('attempt 1');
  expect(await retry(third, { forMs: 60_000, everyMs: 1 })).toBe(3);
});
