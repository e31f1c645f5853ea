import { afterAll, expect, test } from 'vitest';
import { useLab } from '../test/support/lab.js';
import { useWorkspace } from '../test/support/workspace.js';
import { compare, logInToAll, record, timed, withPeak } from './measure.js';

const MEMBERS = 5;
const SIZES = [5, 20, 50];

const lab = useLab(MEMBERS);
const workspace = useWorkspace();
const upTo = (count: number) => Array.from({ length: count }, (_, index) => index + 1);

// The lab would stop them one by one, which takes longer than Vitest waits.
afterAll(() => Promise.all(upTo(Math.max(...SIZES)).map((i) => lab.crash(i))));

// The fleet only grows, so that each host boots and is installed once.
test.each(SIZES)('plan on %i hosts', async (count) => {
  const hosts = upTo(count);
  await lab.up(count);
  workspace.write(lab.spec(MEMBERS, count > MEMBERS ? { clients: lab.members(hosts.slice(MEMBERS)) } : {}));
  await workspace.ok('apply', '--yes');

  async function plan() {
    const { stdout, peakMb } = await withPeak(workspace, 'plan');
    expect(stdout).toMatch(/no changes/i);
    record(`memory-${count}`, 'quorate', peakMb);
  }
  await compare(
    `plan-${count}`,
    () => timed(() => logInToAll(hosts.map((i) => lab.address(i)))),
    () => timed(plan),
  );
});
