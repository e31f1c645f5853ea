import { describe, expect, test } from 'vitest';
import { edit, randomFile } from './files.js';
import { Story } from './history.js';
import { Random } from './random.js';

describe('an edit that converges also does when its run is killed, at whichever step', () => {
  let kills = 0;

  test.each([...Array(10).keys()])('from seed %i', async (seed) => {
    const random = new Random(seed);
    const first = randomFile(random);
    const origin = new Story();
    for (const file of [first, edit(first, random)]) {
      const before = origin.model.copy();
      if ((await origin.finish(file)) !== 'converged') continue;
      for (let killAfter = 1; killAfter < origin.stepsOfLastRun; killAfter++, kills++) {
        const story = new Story(before.copy());
        expect(await story.run(file, { killAfter })).toBe('killed');
        expect(await story.finish(file), story.log.join('\n')).toBe('converged');
      }
    }
  });

  test('and those seeds have many steps to be killed at', () => {
    expect(kills).toBeGreaterThan(200);
  });
});
