// The faults of older releases of etcd, brought about on releases that have them.
import { expect, onTestFinished, test } from 'vitest';
import { withoutSnapshot } from '../../src/apply/perform/defrag-guard.js';
import { openSocket } from '../../src/host/transport.js';
import { VERSIONS } from '../support/builds.js';
import { Client } from '../support/client.js';
import { loopback } from '../support/loopback.js';
import { until } from '../support/until.js';
import { createWorkspace, type Workspace } from '../support/workspace.js';

async function pidOf(workspace: Workspace, name: string): Promise<number> {
  const found = (await workspace.processes()).find(({ command }) => command.includes(`--name=${name}`));
  if (!found) throw new Error(`${name} does not run`);
  return found.pid;
}

test.each([VERSIONS.v34, VERSIONS.v35])(
  'a crashed survivor on %s hands its last write on to joiners',
  async (version) => {
    const [net, workspace] = [loopback(), createWorkspace()];
    const file = net.spec(2, { version, tls: 'none' });
    for (const [name, member] of Object.entries(file.etcd.members)) member.dataDir = workspace.path('data', name);
    workspace.write(file);
    await workspace.ok('apply', '--yes');
    await workspace.etcdctl('put', 'last', 'words-before-the-crash');
    const database = workspace.path('data/etcd01/member/snap/db');
    await until('the write to reach the database', () => workspace.shell(`grep -c words-before ${database}`));
    for (const name of ['etcd01', 'etcd02']) process.kill(await pidOf(workspace, name), 'SIGKILL');

    await workspace.ok('recover', '--from', 'etcd01', '--lost', 'etcd02', '--yes');
    await workspace.ok('apply', '--yes', '--allow', 'remove');
    for (const i of [1, 2]) {
      const endpoint = `--endpoints=http://${net.address(i)}:${net.clientPort}`;
      expect(await workspace.etcdctl(endpoint, 'get', 'last', '--print-value-only')).toBe('words-before-the-crash\n');
    }
  },
);

test("a recovery leaves no learner that etcd's own snapshot lists", async () => {
  const [net, workspace] = [loopback(), createWorkspace()];
  workspace.write(net.spec(2, { tls: 'none', options: { 'snapshot-count': 5 } }));
  await workspace.ok('apply', '--yes');
  const learner = ['late', '--learner', `--peer-urls=http://${net.address(9)}:${net.peerPort}`];
  await until('etcd to take a learner', () => workspace.etcdctl('member', 'add', ...learner));
  for (let i = 0; i < 8; i++) await workspace.etcdctl('put', 'key', String(i));
  await workspace.ok('stop', '--yes');
  const { stderr } = await workspace.ok('recover', '--from', 'etcd01', '--lost', 'etcd02', '--yes');
  expect(stderr).toContain(`removed the learner at http://${net.address(9)}`);
  expect((await workspace.etcdctl('member', 'list')).trim().split('\n')).toHaveLength(1);
});

test('a snapshot that reaches a member while it is defragmented is noticed', async () => {
  const [net, workspace] = [loopback(), createWorkspace()];
  workspace.write(net.spec(3, { tls: 'none', options: { 'snapshot-count': 200 } }));
  await workspace.ok('apply', '--yes');
  const members: { name: string; leader: boolean }[] = (await workspace.ok('status', '--json')).json.members;
  const [follower, leader] = [false, true].map((leads) => members.findIndex((member) => member.leader === leads) + 1);
  const [name, address] = [`etcd0${follower}`, net.address(follower)];
  const endpoint = {
    host: { connect: (host: string, port: number) => openSocket({ host, port }) },
    side: { address, port: net.clientPort, listen: [address], secure: false, tls: { mode: 'none' as const } },
    credentials: {},
  };
  expect(await withoutSnapshot({ name }, endpoint, async () => {})).toBe(true);

  const client = new Client(`http://${net.address(leader)}:${net.clientPort}`, await workspace.connection());
  onTestFinished(() => client.close());
  const pid = await pidOf(workspace, name);
  // The leader keeps 5,000 entries for a follower that lags, and has sent it 512 more.
  const fallBehind = async () => {
    process.kill(pid, 'SIGSTOP');
    const write = async () => {
      for (let i = 0; i < 130; i++) await until('a write', () => client.put('key', 'x', 30_000).then(() => true));
    };
    await Promise.all(Array.from({ length: 50 }, write)).finally(() => process.kill(pid, 'SIGCONT'));
    await until('it to catch up', () =>
      workspace.etcdctl(`--endpoints=http://${address}:${net.clientPort}`, 'get', 'key'),
    );
  };
  await expect(withoutSnapshot({ name }, endpoint, fallBehind)).rejects.toMatchObject({ code: 'data-suspect' });
});
