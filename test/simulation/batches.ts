import { describe, expect, test } from 'vitest';
import { tell } from './history.js';

/** Few enough to end well within a test's timeout on a busy machine. */
const BATCH = 25;
/** Enough for the share that converges to say something. */
const SAMPLE = 250;

/** Declares the tests of so many histories. */
export function testHistories(first: number, count: number) {
  describe.each(ranges(first, first + count - 1, SAMPLE))('histories $from to $to', (sample) => {
    const endings: string[] = [];

    test.each(ranges(sample.from, sample.to, BATCH))('$from to $to keep every promise', async ({ from, to }) => {
      for (let seed = from; seed <= to; seed++) endings.push(await tell(seed));
    });

    // Refusing everything would keep the promises too.
    test('most converge', () => {
      const size = sample.to - sample.from + 1;
      expect(endings.filter((ending) => ending === 'converged').length).toBeGreaterThan(size * 0.7);
    });
  });
}

function ranges(first: number, last: number, size: number) {
  return Array.from({ length: Math.ceil((last - first + 1) / size) }, (_, i) => ({
    from: first + i * size,
    to: Math.min(first + (i + 1) * size - 1, last),
  }));
}
