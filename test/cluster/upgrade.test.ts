import { chmodSync, copyFileSync, existsSync, mkdirSync, readFileSync, renameSync, statSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { etcdProgram, HAS_NEWER_V35, HAS_V33, VERSIONS } from '../support/builds.js';
import { CANNOT_START, stepsOf, useLiveCluster } from '../support/live.js';
import { loopback } from '../support/loopback.js';
import { output, type Result } from '../support/run.js';
import type { Section } from '../support/spec.js';

const { v33, v34, v35, newest } = VERSIONS;
const HAS_ETCDCTL = (process.env.PATH ?? '').split(':').some((folder) => existsSync(`${folder}/etcdctl`));
const all = (version: string) => [version, version, version];

/** The snapshot and every binary came before the first restart, and etcd's own tool can read the snapshot. */
async function expectPrepared(result: Result) {
  const actions = stepsOf(result, 'install', 'snapshot', 'restart').map((step) => step.split(' ')[0]);
  expect(actions.slice(actions.indexOf('restart'))).toEqual(all('restart'));
  const [, snapshot = ''] = /the snapshot is (\S+)/.exec(result.stderr) ?? [];
  expect(statSync(snapshot).mode & 0o077).toBe(0);
  const etcdutl = etcdProgram(v35, 'etcdutl');
  expect(JSON.parse(await output(etcdutl, ['snapshot', 'status', snapshot, '-w', 'json'])).revision).toBeGreaterThan(1);
  // Only a restore checks the hash at its end.
  await output(etcdutl, ['snapshot', 'restore', snapshot, '--data-dir', `${snapshot}.restored`]);
}

describe('from releases', () => {
  const [live, net] = [useLiveCluster(), loopback()];
  const file = (version: string, etcd: Section = {}) => net.spec(3, { version, ...etcd });
  const withMember = (name: string, settings: Section) => ({
    members: { ...net.members(3), [name]: { ...net.members(3)[name], ...settings } },
  });
  let ids: string[];

  test('a cluster starts on the oldest version', async () => {
    await live.create(file(HAS_V33 ? v33 : v34));
    ids = await live.ids();
  });

  test.skipIf(!HAS_V33)('a skipped minor is refused with the path', async () => {
    const error = await live.refuse(file(v35));
    expect(error).toMatchObject({ code: 'upgrade-path', hint: expect.stringContaining(`${v33} → 3.4.x → ${v35}`) });
  });

  test.skipIf(!HAS_V33)('3.3 goes to 3.4, the leader last, and cannot go back', async () => {
    await live.elect('etcd01');
    const result = await live.edit(file(v34));
    await expectPrepared(result);
    expect(stepsOf(result, 'restart').at(-1)).toBe('restart etcd01');
    expect(result.stderr).toContain('turns the v2 API off');
    expect(await live.versions()).toEqual(all(v34));
    expect(await live.refuse(file(v33))).toMatchObject({ code: 'downgrade' });
  });

  test('the path from 3.4 to 3.6 names the patch that it takes', async () => {
    expect((await live.refuse(file('3.6.11'))).hint).toContain(`${v34} → 3.5.32 or later → 3.6.11`);
  });

  test('no upgrade starts while a member is stopped', async () => {
    const parked = withMember('etcd03', { state: 'stopped' });
    await live.edit(file(v34, parked));
    expect((await live.refuse(file(v35, parked))).message).toContain('etcd03');
    await live.edit(file(v34));
  });

  test('a member that fails on the new version is rolled back, and the mixed cluster can go back', async () => {
    await live.elect('etcd03');
    const { json } = await live.edit(file(v35, withMember('etcd03', CANNOT_START)), { exit: 1 });
    expect(json.error.message).toContain('back on its last working settings');
    expect(await live.versions()).toEqual([v35, v35, v34]);
    await live.edit(file(v34));
    expect(await live.versions()).toEqual(all(v34));
  });

  test('3.4 goes to 3.5 behind a snapshot of its own, not that of the attempt before', async () => {
    await expectPrepared(await live.edit(file(v35)));
    expect(await live.versions()).toEqual(all(v35));
  });

  test('a downgrade to an early 3.4, and 3.6 from an early 3.5, are refused', async () => {
    expect(await live.refuse(file(v34))).toMatchObject({ code: 'downgrade', hint: expect.stringContaining('3.4.32') });
    expect(await live.refuse(file('3.6.11'))).toMatchObject({
      code: 'upgrade-path',
      hint: expect.stringContaining(`${v35} → 3.5.32 or later → 3.6.11`),
    });
  });

  test('a version that the mirror lacks changes nothing', async () => {
    const before = await live.workspace.processes();
    await live.edit(file('3.5.17'), { exit: 1 });
    expect(await live.workspace.processes()).toEqual(before);
  });

  test('the plan warns of a release that can corrupt data', async () => {
    live.workspace.write(file('3.5.4'));
    expect((await live.workspace.ok('plan')).stderr).toMatch(/3\.5\.4 can .*3\.5\.25 or later/);
  });

  test.skipIf(!HAS_NEWER_V35)('patches go up and down', async () => {
    await expectPrepared(await live.edit(file(newest)));
    expect(await live.versions()).toEqual(all(newest));
    await expectPrepared(await live.edit(file(v35)));
    expect(await live.versions()).toEqual(all(v35));
    expect(await live.ids()).toEqual(ids);
  });
});

describe('from a binary that is swapped on disk', () => {
  const [live, net] = [useLiveCluster(), loopback()];
  const dir = live.workspace.path('bin');
  const file = net.spec(3, { version: undefined, source: { type: 'path', dir } });

  function swap(program: string, name = 'etcd') {
    mkdirSync(dir, { recursive: true });
    copyFileSync(program, `${dir}/new`);
    chmodSync(`${dir}/new`, 0o755);
    renameSync(`${dir}/new`, `${dir}/${name}`);
  }

  test('a binary that does not start is rolled back to a copy of the one that worked', async () => {
    swap(etcdProgram(v34));
    swap(etcdProgram(v34, 'etcdctl'), 'etcdctl');
    await live.create(file);
    const broken = `#!/bin/sh\n[ "$1" != --version ] || exec echo 'etcd Version: ${v35}'\necho 'a bad build' >&2\nexit 1\n`;
    swap(live.workspace.write(broken, 'broken'));
    const before = await live.workspace.processes();
    const { json } = await live.edit(file, { exit: 1 });
    expect(json.error.message).toMatch(/a bad build.*back on its last working settings/s);
    expect(await live.versions()).toEqual(all(v34));
    const restarted = (await live.workspace.processes()).filter(({ pid }) => !before.some((old) => old.pid === pid));
    expect(restarted).toMatchObject([{ command: expect.stringContaining(`spare-v${v34}/etcd`) }]);
    expect(readFileSync(`${dir}/etcd`, 'utf8')).toBe(broken);
  });

  test('an unchanged file upgrades what runs to what is on disk', async () => {
    swap(etcdProgram(v35));
    expect(stepsOf(await live.edit(file), 'restart')).toHaveLength(3);
    expect(await live.versions()).toEqual(all(v35));
    for (const { command } of await live.workspace.processes()) expect(command).toContain(`${dir}/etcd `);
  });

  test('an older minor on disk is refused', async () => {
    swap(etcdProgram(v34));
    expect(await live.refuse(file)).toMatchObject({ code: 'downgrade' });
  });

  test.skipIf(!HAS_NEWER_V35 || HAS_ETCDCTL)('without an etcdctl for the snapshot, nothing restarts', async () => {
    swap(etcdProgram(newest));
    renameSync(`${dir}/etcdctl`, `${dir}/gone`);
    const { json } = await live.edit(file, { exit: 1 });
    expect(json.error).toMatchObject({ code: 'no-etcdctl', hint: expect.stringContaining(dir) });
    expect(await live.versions()).toEqual(all(v35));
    renameSync(`${dir}/gone`, `${dir}/etcdctl`);
    await expectPrepared(await live.edit(file));
    expect(await live.versions()).toEqual(all(newest));
  });
});
