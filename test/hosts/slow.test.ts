import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { readIntake } from '../../src/etcd/intake.js';
import { MIB } from '../../src/util/units.js';
import { useLab } from '../support/lab.js';
import { useWorkspace } from '../support/workspace.js';
import { clientsOf } from '../support/writer.js';

const lab = useLab(2);
const workspace = useWorkspace();
workspace.deadlineMs = 300_000;

const VALUES = 40;
const file = (members: number) => lab.spec(members, { backup: false, options: { 'snapshot-count': 10 } });

test('a join that takes longer than a stalled one may is awaited, and shows how far it is', async () => {
  workspace.write(file(1));
  await workspace.ok('apply', '--yes');
  const [client] = clientsOf([await workspace.connection()]);
  for (let i = 0; i < VALUES; i++) await client.put(`/big/${i}`, randomBytes(128 * 1024).toString('hex'), 60_000);
  client.close();
  const pid = (await lab.on(1, 'pgrep -x etcd')).trim();
  const intake = await readIntake({ ask: ({ text }) => lab.on(1, `set +e; ${text}`) }, '/var/lib/etcd/test', pid);
  expect(intake.log, 'a member that is sent the log shows that too').toBeGreaterThan(10 * MIB);
  // It then holds no log from before its last snapshot, and has to send its database.
  await workspace.ok('restart', '--yes');
  // 10 MiB take 84 s at this rate.
  await lab.on(
    1,
    'tc qdisc add dev $(ip -o route get 10.0.175.1 | cut -d " " -f 3) root tbf rate 1mbit burst 16k latency 100ms',
  );

  workspace.write(file(2));
  const { stderr } = await workspace.ok('apply', '--yes');
  expect(stderr).toMatch(/etcd02 has received [\d.]+ MiB of a database of about [\d.]+ MiB/);
  const keys = await workspace.etcdctl(
    `--endpoints=https://${lab.address(2)}:2379`,
    'get',
    '/big/',
    '--prefix',
    '--keys-only',
    '--consistency=s',
  );
  expect(keys.match(/big/g)).toHaveLength(VALUES);
  expect(await workspace.etcdctl('member', 'list')).not.toContain('true');
}, 420_000);
