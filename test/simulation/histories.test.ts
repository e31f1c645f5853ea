import { describe, expect, test } from 'vitest';
import { judge } from '../../src/plan/quorum.js';
import { testHistories } from './batches.js';
import { tell } from './history.js';
import { Violation } from './world.js';

testHistories(1, 250);

describe('the simulation notices a broken quorum rule', () => {
  test.each(['restart', 'stop', 'remove-member'])('that lets every %s pass', async (action) => {
    const lenient = (step, facts) => (step.action === action ? { kind: 'safe' } : judge(step, facts));
    const search = async () => {
      for (let seed = 0; seed < 1000; seed++) await tell(seed, lenient);
    };
    const error = await search().catch((thrown) => thrown);
    expect(error).toBeInstanceOf(Violation);
    expect(error.message).toMatch(new RegExp(`^${action} of \\S+ cost the quorum`));
  });
});
