import { describe, expect, test } from 'vitest';
import { HAS_V33, VERSIONS } from '../support/builds.js';
import { Client } from '../support/client.js';
import { loopback } from '../support/loopback.js';
import { runbook } from '../support/runbook.js';
import { until } from '../support/until.js';
import { createWorkspace, useWorkspace } from '../support/workspace.js';

async function fillUp(workspace, keyOf) {
  const connection = await workspace.connection();
  const client = new Client(connection.endpoints[0], connection);
  const fill = async () => {
    for (let i = 0; i < 500; i++) await client.put(keyOf(i), 'x'.repeat(200_000), 30_000);
  };
  await expect(fill().finally(() => client.close())).rejects.toThrow('space exceeded');
}

async function revisionOf(workspace) {
  return JSON.parse(await workspace.etcdctl('get', 'none', '-w', 'json')).header.revision;
}

async function actionsOf(workspace, command) {
  return (await workspace.ok(command, '--yes', '--json')).json.steps.map(({ action }) => action);
}

/** Of the forty or so values that fill 8 MiB, three quarters fit well. */
async function expectRecentHistoryOnly(workspace) {
  const read = (revision) => workspace.etcdctl('get', 'churn', '--keys-only', `--rev=${revision}`);
  expect(await read((await revisionOf(workspace)) - 15)).toBe('churn\n\n');
  await expect(read(2)).rejects.toThrow('has been compacted');
  for (const { dbSize } of (await workspace.ok('status', '--json')).json.members)
    expect(dbSize).toBeLessThan(0.8 * 8 * 1024 ** 2);
  expect(await workspace.etcdctl('put', 'churn', 'again')).toBe('OK\n');
}

describe('a full database', () => {
  const net = loopback();
  const workspace = useWorkspace();
  const withQuota = (quota) => workspace.write(net.spec(3, { options: { 'quota-backend-bytes': quota } }));

  test('loses its oldest history only, is defragmented with the leader last, and is written to again', async () => {
    withQuota('8MiB');
    await workspace.ok('apply', '--yes');
    await fillUp(workspace, () => 'churn');
    const { code, json } = await workspace.quorate('status', '--json');
    expect([code, json.members[0].alarms]).toEqual([1, ['NOSPACE']]);

    const [command] = runbook('The database is full');
    const { steps } = (await workspace.ok(...command, '--json')).json;
    const order = steps.filter(({ action }) => action === 'defragment').map(({ member }) => member);
    expect(steps[0]).toMatchObject({
      action: 'compact',
      irreversible: true,
      summary: expect.stringContaining('oldest'),
    });
    expect(order).toHaveLength(3);
    expect(order[2]).toBe(json.members.find(({ leader }) => leader).name);
    expect(await workspace.etcdctl('alarm', 'list')).toBe('');
    expect(await workspace.etcdctl('get', '', '--prefix', '--keys-only')).toBe('churn\n\n');
    await expectRecentHistoryOnly(workspace);
  });

  test('keeps the rest of its history until --compact', async () => {
    const earlier = `--rev=${(await revisionOf(workspace)) - 15}`;
    expect(await actionsOf(workspace, 'defrag')).not.toContain('compact');
    await workspace.etcdctl('get', 'churn', '--keys-only', earlier);
    await workspace.ok('defrag', '--compact', '--yes');
    await expect(workspace.etcdctl('get', 'churn', earlier)).rejects.toThrow('has been compacted');
    for (const { dbSize } of (await workspace.ok('status', '--json')).json.members) expect(dbSize).toBeLessThan(1e6);
    expect((await workspace.ok('defrag', '--yes')).stderr.match(/nothing to gain/g)).toHaveLength(3);
  });

  test('loses no history if defragmenting is enough', async () => {
    await fillUp(workspace, () => 'churn');
    const oldest = (await revisionOf(workspace)) - 10;
    // Only later commits count the freed pages, and each compaction is one.
    for (const back of [3, 2, 1, 0]) await workspace.etcdctl('compact', '--physical', String(oldest - back));
    const { steps, warnings } = (await workspace.ok('defrag', '--yes', '--json')).json;
    expect(steps.map(({ action }) => action)).not.toContain('compact');
    expect(warnings).toEqual([expect.stringContaining('All history is kept')]);
    expect(await workspace.etcdctl('get', 'churn', '--keys-only', `--rev=${oldest}`)).toBe('churn\n\n');
    expect(await workspace.etcdctl('alarm', 'list')).toBe('');
  });

  test('of live data needs a higher quota, which works while the alarm is on', async () => {
    await fillUp(workspace, (i) => `live/${i}`);
    const { code, json } = await workspace.quorate('apply', '--yes', '--json');
    expect([code, json.error.code, json.error.hint]).toEqual([1, 'alarm', expect.stringContaining('quorate defrag')]);
    await workspace.ok('snapshot', 'save', 'full.db');
    withQuota('256MiB');
    await workspace.ok('apply', '--yes');
    expect(await workspace.etcdctl('alarm', 'list')).toBe('');
    expect(await workspace.etcdctl('put', 'room', 'again')).toBe('OK\n');
  });

  test('brings its alarm along in a restore, which says so', async () => {
    const { stderr } = await workspace.ok('snapshot', 'restore', 'full.db', '--yes');
    expect(stderr).toContain('The NOSPACE alarm came along');
    await expect(workspace.etcdctl('put', 'room', 'none')).rejects.toThrow('space exceeded');
    expect(await actionsOf(workspace, 'apply')).toContain('disarm');
    expect(await workspace.etcdctl('put', 'room', 'again')).toBe('OK\n');
  });

  test('is defragmented without an alarm too', async () => {
    await workspace.etcdctl('del', 'live/', '--prefix');
    const { stderr } = await workspace.ok('defrag', '--compact', '--yes');
    expect(stderr.match(/went from [\d.]+ MiB to \d+ KiB/g)).toHaveLength(3);
  });
});

test.for([VERSIONS.v33, VERSIONS.v34])('a full etcd %s keeps its recent history too', async (version, { skip }) => {
  if (version === VERSIONS.v33 && !HAS_V33) skip();
  const workspace = createWorkspace();
  workspace.write(loopback().spec(1, { version, options: { 'quota-backend-bytes': '8MiB' } }));
  await workspace.ok('apply', '--yes');
  await fillUp(workspace, () => 'churn');
  await workspace.ok('defrag', '--yes');
  await expectRecentHistoryOnly(workspace);
});

test('etcd compacts by itself, and doctor says when it does not', async () => {
  const [net, workspace] = [loopback(), createWorkspace()];
  const applied = async (options) => {
    workspace.write(net.spec(1, { options }));
    await workspace.ok('apply', '--yes');
    return (await workspace.quorate('doctor', '--json')).json.passed;
  };
  expect(await applied({})).toContain('compaction');
  expect((await workspace.processes())[0].command).toContain('--auto-compaction-retention=1h');
  expect(await applied({ 'auto-compaction-retention': 0 })).not.toContain('compaction');
  for (const value of ['old', 'new']) await workspace.etcdctl('put', 'key', value);
  await applied({ 'auto-compaction-retention': '1s' });
  const readOld = () => workspace.etcdctl('get', 'key', '--rev=2').catch(String);
  await until('the old value to go', async () => (await readOld()).includes('has been compacted'));
  expect(await workspace.etcdctl('get', 'key', '--print-value-only')).toBe('new\n');
});

test.for([VERSIONS.v33, VERSIONS.v34])(
  'etcd %s is restored and recovered, with its log in a folder apart',
  async (version, { skip }) => {
    if (version === VERSIONS.v33 && !HAS_V33) skip();
    const [net, workspace] = [loopback(), createWorkspace()];
    const file = net.spec(2, { version });
    for (const [name, member] of Object.entries(file.etcd.members))
      member.options = { 'wal-dir': workspace.path('wal', name) };
    const era = async (...flags) => (await workspace.etcdctl(...flags, 'get', 'era', '--print-value-only')).trim();
    workspace.write(file);
    await workspace.ok('apply', '--yes');
    await workspace.etcdctl('put', 'era', 'saved');
    await workspace.ok('snapshot', 'save', 'a.db');
    await workspace.etcdctl('put', 'era', 'later');

    expect((await workspace.ok('snapshot', 'restore', 'a.db', '--new-ca', '--yes')).stderr).toContain(
      'cannot raise the revision',
    );
    await workspace.ok('apply', '--yes');
    expect(await era()).toBe('saved');
    await workspace.ok('defrag', '--yes');

    await workspace.etcdctl('put', 'era', 'latest');
    await workspace.ok('stop', '--yes');
    const { stderr } = await workspace.ok('recover', '--from', 'etcd02', '--lost', 'etcd01', '--yes');
    expect(stderr).toMatch(/^etcd02 +[1-9]\d* +its database file/m);
    expect(await era()).toBe('latest');
    expect((await workspace.etcdctl('member', 'list')).trim().split('\n')).toHaveLength(1);
  },
);
