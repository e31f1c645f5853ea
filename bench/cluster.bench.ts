import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { useLab } from '../test/support/lab.js';
import { useWorkspace } from '../test/support/workspace.js';
import { Writer } from '../test/support/writer.js';
import { connectionTo, expectHealthy, expectQuota, metric } from './checks.js';
import { options, record, type Side, timed, wanted } from './measure.js';
import { FOUNDERS, NEWCOMERS, prepareTools, QUOTA, type Tool } from './tools.js';

/** etcd admits a member only when the others have been connected for five seconds, as those of a real cluster are. */
const SETTLE_MS = 5500;
const WRITE_EVERY_MS = 10;

// Ansible needs Python on the hosts.
const lab = useLab(3, { packages: ['python3'] });
const workspace = useWorkspace();
const wipe = (hosts: number[]) => Promise.all(hosts.map((i) => lab.reset(i)));

/** One cluster's life, from bare hosts. */
async function live(side: Side, tool: Tool) {
  async function job(name: string, work: () => Promise<unknown>) {
    const seconds = await timed(work);
    await tool.hangUp?.();
    if (wanted(name)) record(name, side, seconds);
  }

  await wipe(FOUNDERS);
  await job('create', tool.create);
  const connection = await connectionTo(lab, tool, FOUNDERS);
  await expectHealthy(connection);

  if (wanted('noop')) {
    const starts = () => metric('process_start_time_seconds', connection);
    const before = await starts();
    await job('noop', tool.noop);
    expect(await starts()).toEqual(before);
  }

  if (wanted('roll')) {
    const writer = new Writer([connection], WRITE_EVERY_MS);
    try {
      await writer.progress();
      await job('roll', tool.roll);
      record('pause', side, (await writer.verify()).longestPauseMs);
    } finally {
      writer.stop();
    }
    await expectHealthy(connection);
    await expectQuota(connection, QUOTA);
  }

  const { grow } = tool;
  if (wanted('grow') && grow) {
    await Promise.all([wipe(NEWCOMERS), sleep(SETTLE_MS)]);
    await job('grow', () => grow(wanted('roll')));
    await expectHealthy(await connectionTo(lab, tool, [...FOUNDERS, ...NEWCOMERS]));
    // Left running, they would call on the next cluster.
    await Promise.all(NEWCOMERS.map((i) => lab.crash(i)));
  }
}

test('three members', { timeout: options.rounds * 600_000 }, async () => {
  const tools = await prepareTools(lab, workspace);
  // Fills the download cache: the others have their binaries at hand too.
  await tools.quorate.create();
  const sides = options.sides.filter((side) => tools[side].grow || ['create', 'noop', 'roll'].some(wanted));
  for (let round = 0; round < options.rounds; round++) for (const side of sides) await live(side, tools[side]);
});
