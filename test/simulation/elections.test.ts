import { expect, test } from 'vitest';
import { preview } from '../../src/operations/command.js';
import { converge } from '../../src/plan/converge.js';
import { type File, specOf } from './files.js';
import { Story } from './history.js';
import { SimulatedWorld } from './world.js';

const members = [1, 2, 3].map((i) => ({ name: `m${i}`, host: `h${i}`, stopped: false }));
const FILE: File = { version: '3.5.16', source: 'release', peer: 'none', client: 'none', options: {}, members };

const restartsIn = (steps) => steps.filter(({ action }) => action === 'restart').map(({ member }) => member);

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
  const { steps, blocked } = await preview(world, spec, converge, {});
  return { looks, restarts: restartsIn(steps), blocked: restartsIn(blocked) };
}

// A member that comes back can force an election, and a plan made meanwhile would take a sound member for a sick one.
test('a plan is made once an election is over', async () => {
  const calm = await planDuring(0);
  expect(calm).toMatchObject({ looks: 1, restarts: { length: 3 }, blocked: [] });
  expect(await planDuring(3)).toEqual({ ...calm, looks: 4 });
});

test('the wait for an election has an end, and does not begin without a majority', async () => {
  expect(await planDuring(Number.POSITIVE_INFINITY)).toEqual({ looks: 10, restarts: ['m2', 'm3', 'm1'], blocked: [] });
  expect(await planDuring(Number.POSITIVE_INFINITY, ['h1', 'h3'])).toEqual({ looks: 1, restarts: [], blocked: ['m2'] });
});
