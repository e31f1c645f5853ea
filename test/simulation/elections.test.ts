import { expect, test } from 'vitest';
import { preview } from '../../src/operations/command.js';
import { converge } from '../../src/plan/converge.js';
import { type File, specOf } from './files.js';
import { Story } from './history.js';
import { SimulatedWorld } from './world.js';

const members = [1, 2, 3].map((i) => ({ name: `m${i}`, host: `h${i}`, stopped: false }));
const FILE: File = { version: '3.5.16', source: 'release', peer: 'none', client: 'none', options: {}, members };

/** Plans a roll, while m2 has no leader for so many looks and the given hosts are off. */
async function planDuring(leaderless: number, off: string[] = []) {
  const story = new Story();
  await story.finish(FILE);
  for (const host of off) story.model.powerOff(story.model.host(host));
  const spec = specOf({ ...FILE, options: { 'enable-pprof': 'true' } });
  const world = new SimulatedWorld(story.model, spec, []);
  const observe = world.observe.bind(world);
  let looks = 0;
  world.observe = async () => {
    const facts = await observe();
    if (++looks > leaderless) return facts;
    const nodes = facts.nodes.map((node) => (node.name === 'm2' ? { ...node, healthy: false } : node));
    return { ...facts, nodes };
  };
  const plan = await preview(world, spec, converge, {}).catch(() => undefined);
  return { looks, restarts: plan?.steps.filter(({ action }) => action === 'restart').map(({ member }) => member) };
}

// After seed 24, round 1 of the fault campaign.
test('a plan is made once an election is over', async () => {
  const calm = await planDuring(0);
  expect(calm).toMatchObject({ looks: 1, restarts: { length: 3 } });
  expect(await planDuring(3)).toEqual({ ...calm, looks: 4 });
});

test('the wait for an election has an end, and does not begin without a majority', async () => {
  expect(await planDuring(Number.POSITIVE_INFINITY)).toMatchObject({ looks: 10 });
  expect(await planDuring(Number.POSITIVE_INFINITY, ['h1', 'h3'])).toMatchObject({ looks: 1 });
});
