import { expect, test } from 'vitest';
import { DEAF_OPTION, edit, FATAL_OPTION, type File, randomFile } from './files.js';
import { Story } from './history.js';
import { Random } from './random.js';

const KINDS = ['none', 'auto', 'files'] as const;

async function foreignCluster(random: Random): Promise<[Story, File]> {
  const file = { ...randomFile(random), peer: random.pick(KINDS), client: random.pick(KINDS) };
  const story = new Story();
  expect(await story.finish(file)).toBe('converged');
  story.model.disown();
  return [story, { ...file, existing: true }];
}

const identities = ({ model }: Story) => model.slots.map(({ data }) => data);

test('a takeover that is killed at whichever step is finished with the same members', async () => {
  for (let seed = 0; seed < 4; seed++) {
    const [origin, file] = await foreignCluster(new Random(seed));
    const [before, members] = [origin.model.copy(), identities(origin)];
    expect(await origin.finish(file)).toBe('converged');
    for (let killAfter = 1; killAfter < origin.stepsOfLastRun; killAfter++) {
      const story = new Story(before.copy());
      expect(await story.run(file, { killAfter })).toBe('killed');
      expect(await story.finish(file), story.log.join('\n')).toBe('converged');
      expect(identities(story)).toEqual(members);
    }
  }
});

test('a takeover together with any edit converges, refuses, or leaves every member serving', async () => {
  const endings: string[] = [];
  for (let seed = 0; seed < 150; seed++) {
    const random = new Random(seed);
    const [story, first] = await foreignCluster(random);
    const file = edit(first, random);
    const told = () => `history ${seed}:\n${story.log.join('\n')}`;
    const ending = await (async () => {
      if (random.chance(0.5)) await story.run(file, { killAfter: random.below(25) });
      return story.finish(file);
    })().catch((error: Error) => expect.fail(`${error.message}\n${told()}`));
    const earned = ['converged', 'unsafe', 'upgrade-path', 'downgrade', 'not-described', 'foreign-data', 'not-found'];
    const broken = [FATAL_OPTION, DEAF_OPTION].some((option) => option in file.options);
    expect([...earned, ...(broken ? ['member-failed'] : [])], told()).toContain(ending);
    story.model.settle();
    if (ending !== 'converged' && !file.members.some(({ stopped }) => stopped))
      expect(story.model.serving.length, told()).toBe(story.model.raft?.entries.length);
    endings.push(ending);
  }
  expect(endings.filter((ending) => ending === 'converged').length).toBeGreaterThan(endings.length / 3);
  expect(endings).toContain('member-failed');
});
