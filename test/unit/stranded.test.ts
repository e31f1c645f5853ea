import { expect, test } from 'vitest';
import { Story } from '../simulation/history.js';

const fileIn = (dataDir) => ({
  ...{ version: '3.5.32', source: 'release', peer: 'managed', client: 'managed', options: {} },
  members: [1, 2, 3].map((i) => ({ name: `m${i}`, host: `h${i}`, dataDir })),
});

test('a new dataDir for a cluster that was destroyed is refused with its cause, and the way out works', async () => {
  const story = new Story();
  await story.finish(fileIn('/old'));
  // As `destroy` leaves the hosts: data and records, but no service and no binaries.
  for (const slot of story.model.slots) Object.assign(slot, { process: undefined, unit: undefined });
  for (const host of story.model.hosts) host.programs = {};
  expect(await story.run(fileIn('/new'))).toBe('unsafe');
  expect(story.log.at(-2)).toMatch(/m1 has its data in \/old on h1, .*Set dataDir back.*destroy --delete-data/);
  expect(await story.finish(fileIn('/old'))).toBe('converged');
  expect(await story.finish(fileIn('/new'))).toBe('converged');
});
