import { expect, test } from 'vitest';
import { useLab } from '../test/support/lab.js';
import { useWorkspace } from '../test/support/workspace.js';
import { compare, logInToAll, record, timed, withPeak } from './measure.js';

const MEMBERS = 5;

const lab = useLab(MEMBERS);
const workspace = useWorkspace();

// The fleet only grows, so that each host boots and is installed once.
test.each([5, 20, 50])('plan on %i hosts', async (count) => {
  const hosts = Array.from({ length: count }, (_, index) => index + 1);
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
