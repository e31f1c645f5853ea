import { cpSync, existsSync, readdirSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { describe, expect, onTestFinished, test } from 'vitest';
import { HAS_V33, VERSIONS } from '../support/builds.js';
import { CANNOT_START, stepsOf, useLiveCluster } from '../support/live.js';
import { loopback } from '../support/loopback.js';
import { killIfAlive } from '../support/run.js';
import { memberName, type Section } from '../support/spec.js';
import { until } from '../support/until.js';

const MEMBERSHIP = ['add-member', 'promote-member', 'remove-member'];
const joins = (name: string) => [`add-member ${name}`, `promote-member ${name}`];

/** Member `i` has its own address and data directory, whatever it is called. */
function useSite(etcd: Section = {}) {
  const [live, net] = [useLiveCluster(), loopback()];
  const dataDir = (i: number) => live.workspace.path('members', String(i));
  const at = (i: number, more: Section = {}) => ({
    host: 'localhost',
    address: net.address(i),
    dataDir: dataDir(i),
    ...more,
  });
  const file = (numbers: number[], more: Record<string, ReturnType<typeof at>> = {}) =>
    net.spec(0, { ...etcd, members: { ...Object.fromEntries(numbers.map((i) => [memberName(i), at(i)])), ...more } });
  const processOf = async (i: number) =>
    (await live.workspace.processes()).find(({ command }) => command.includes(`--data-dir=${dataDir(i)} `));
  async function kill(i: number) {
    const found = await processOf(i);
    if (found) killIfAlive(found.pid, 'SIGKILL');
    await until(`member ${i} to end`, async () => !(await processOf(i)));
  }
  return { live, net, dataDir, at, file, processOf, kill };
}

describe('growing and shrinking', () => {
  const { live, net, dataDir, at, file, processOf } = useSite();

  test('a second member that cannot start costs the first nothing', async () => {
    await live.create(file([1]));
    const { json } = await live.edit(file([1], { etcd02: at(2, CANNOT_START) }), { exit: 1 });
    expect(json.error.message).toMatch(/etcd02.*no-such-flag/);
    expect(await live.names()).toEqual(['etcd01']);
  });

  test('a joiner whose peer port is taken is refused', async () => {
    const squatter = createServer().listen(net.peerPort, net.address(2));
    onTestFinished(() => void squatter.close());
    expect(await live.refuse(file([1, 2]))).toMatchObject({ code: 'port-taken' });
  });

  test('one grows to three, and three to five, one learner at a time', async () => {
    const first = await processOf(1);
    expect(stepsOf(await live.edit(file([1, 2, 3])), ...MEMBERSHIP)).toEqual(['etcd02', 'etcd03'].flatMap(joins));
    expect(stepsOf(await live.edit(file([1, 2, 3, 4, 5])), ...MEMBERSHIP)).toEqual(['etcd04', 'etcd05'].flatMap(joins));
    expect(await live.names()).toEqual([1, 2, 3, 4, 5].map(memberName));
    expect(await processOf(1)).toEqual(first);
  });

  test('nobody leaves an unattended run without --allow remove', async () => {
    const error = await live.refuse(file([1, 2, 3]));
    expect(error).toMatchObject({ code: 'not-allowed', hint: expect.stringContaining('--allow remove') });
  });

  test('five shrink to three, the leader last, and the leavers keep their data', async () => {
    await live.elect('etcd04');
    const result = await live.edit(file([1, 2, 3]), { remove: true });
    expect(stepsOf(result, ...MEMBERSHIP)).toEqual(['remove-member etcd05', 'remove-member etcd04']);
    expect(await live.names()).toEqual([1, 2, 3].map(memberName));
    expect(await live.workspace.processes()).toHaveLength(3);
    for (const i of [4, 5]) expect(existsSync(`${dataDir(i)}/member/snap/db`)).toBe(true);
  });

  test('a former member is taken back, and its old data set aside', async () => {
    const { stderr } = await live.edit(file([1, 2, 3, 4]));
    const [, aside] = /the old data of etcd04 is now in (\S+)/.exec(stderr) ?? [];
    expect(existsSync(`${aside}/member/snap/db`), stderr).toBe(true);
    expect(await live.names()).toEqual([1, 2, 3, 4].map(memberName));
  });

  test('four shrink to one that was not the leader', async () => {
    await live.elect('etcd01');
    const { id } = await live.member('etcd04');
    await live.edit(file([4]), { remove: true });
    expect(await live.ids()).toEqual([id]);
  });

  test('a sole member changes its name, address and ports in place', async () => {
    const ids = await live.ids();
    const moved = at(4, { address: net.address(14), clientPort: net.clientPort + 2, peerPort: net.peerPort + 2 });
    await live.edit(file([], { sole: { ...moved, ...CANNOT_START } }), { exit: 1, pauses: true });
    expect(await live.members()).toMatchObject([
      { id: ids[0], name: 'etcd04', peerUrl: `https://${net.address(4)}:${net.peerPort}` },
    ]);
    await live.edit(file([], { sole: moved }), { pauses: true });
    expect(await live.members()).toMatchObject([
      { id: ids[0], name: 'sole', peerUrl: `https://${net.address(14)}:${net.peerPort + 2}` },
    ]);
  });

  test('the last member is never given up', async () => {
    const samePorts = { address: net.address(14), clientPort: net.clientPort + 2, peerPort: net.peerPort + 2 };
    // A former member's folder makes it a successor. To an empty one, the sole member would move.
    const error = await live.refuse(file([], { sole: at(5, samePorts) }), '--allow', 'remove');
    expect(error.message).toContain('last member');
    live.workspace.write(file([]));
    expect((await live.workspace.quorate('apply', '--yes', '--allow', 'remove')).code).toBe(2);
  });

  test('a sole member is replaced by one elsewhere, without a pause', async () => {
    const result = await live.edit(file([5]), { remove: true });
    expect(stepsOf(result, ...MEMBERSHIP)).toEqual([...joins('etcd05'), 'remove-member sole']);
    expect(await live.names()).toEqual(['etcd05']);
  });

  test('a sole member moves to an empty folder on its machine, and keeps its ID', async () => {
    const ids = await live.ids();
    const result = await live.edit(file([6]), { pauses: true });
    expect(stepsOf(result, 'move-data', ...MEMBERSHIP)).toEqual(['move-data etcd06']);
    expect(await live.members()).toMatchObject([{ id: ids[0], name: 'etcd06' }]);
  });
});

describe('replacing', () => {
  const { live, net, dataDir, at, file, kill } = useSite();
  const addLearner = (i: number) =>
    until('etcd to accept a learner', () =>
      live.etcdctl(['member', 'add', 'x', '--learner', `--peer-urls=https://${net.address(i)}:${net.peerPort}`]),
    );

  test('a healthy member leaves only after its successor of the same name has joined', async () => {
    await live.create(file([1, 2, 3]));
    const old = await live.member('etcd03');
    const result = await live.edit(file([1, 2], { etcd03: at(4) }), { remove: true });
    expect(stepsOf(result, ...MEMBERSHIP)).toEqual([...joins('etcd03'), 'remove-member etcd03']);
    expect(await live.names()).toEqual([1, 2, 3].map(memberName));
    expect(await live.ids()).not.toContain(old.id);
  });

  test('a new data directory on the same ports makes the old member leave first', async () => {
    const old = await live.member('etcd03');
    const result = await live.edit(file([1, 2], { etcd03: at(4, { dataDir: dataDir(5) }) }), { remove: true });
    expect(stepsOf(result, ...MEMBERSHIP)).toEqual(['remove-member etcd03', ...joins('etcd03')]);
    expect(await live.member('etcd03')).toMatchObject({ peerUrl: old.peerUrl, learner: false });
    expect(await live.ids()).not.toContain(old.id);
    expect(existsSync(`${dataDir(4)}/member/snap/db`)).toBe(true);
  });

  const three = (more = {}) => file([1, 2], { etcd03: at(4, { dataDir: dataDir(5) }), ...more });

  test('a wiped member is removed, and joins afresh', async () => {
    await live.elect('etcd01');
    const old = await live.member('etcd02');
    await kill(2);
    rmSync(dataDir(2), { recursive: true });
    expect(await live.refuse(three())).toMatchObject({ code: 'not-allowed' });
    const result = await live.edit(three(), { remove: true });
    expect(stepsOf(result, ...MEMBERSHIP)).toEqual(['remove-member etcd02', ...joins('etcd02')]);
    expect(await live.names()).toEqual([1, 2, 3].map(memberName));
    expect(await live.ids()).not.toContain(old.id);
  });

  test('a learner that never started is dropped if the file does not have it', async () => {
    const ids = await live.ids();
    await addLearner(6);
    await live.edit(three());
    expect(await live.ids()).toEqual(ids);
  });

  test('a learner that never started is finished if the file has it', async () => {
    await addLearner(6);
    const ids = await live.ids();
    expect(stepsOf(await live.edit(three({ etcd06: at(6) })), ...MEMBERSHIP)).toEqual(['promote-member etcd06']);
    expect(await live.ids()).toEqual(ids);
    expect(await live.names()).toEqual([1, 2, 3, 6].map(memberName));
  });

  test('a dead member that leaves the file is removed through the others', async () => {
    await kill(6);
    await live.edit(three(), { remove: true });
    expect(await live.names()).toEqual([1, 2, 3].map(memberName));
  });
});

describe('changing in place', () => {
  const { live, net, dataDir, at, file, processOf } = useSite();
  const other = useSite();
  const renamed = (more: Section = {}) => file([], { a: at(1, more), b: at(2), c: at(3) });
  let ids: string[];

  test('one member is renamed, two swap names, and then all are renamed', async () => {
    await live.create(file([1, 2, 3]));
    ids = await live.ids();
    const { id } = await live.member('etcd01');
    expect(stepsOf(await live.edit(file([1, 2], { z: at(3) })), 'restart')).toEqual(['restart z']);
    await live.edit(file([], { etcd02: at(1), etcd01: at(2), z: at(3) }));
    expect(await live.member('etcd02')).toMatchObject({ id });
    await live.edit(renamed());
    expect(await live.names()).toEqual(['a', 'b', 'c']);
    expect(await live.ids()).toEqual(ids);
  });

  test('a move of the leader that fails is rolled back, peer URL included', async () => {
    await live.elect('a');
    const before = await live.members();
    const { json } = await live.edit(renamed({ address: net.address(11), ...CANNOT_START }), { exit: 1 });
    expect(json.error.message).toContain('back on its last working settings');
    expect(await live.members()).toEqual(before);
    expect(stepsOf(await live.edit(renamed()), 'restart', 'start', 'update-member')).toEqual([]);
  });

  test('a stopped member stays a member, keeps a second from stopping, and comes back', async () => {
    await live.elect('a');
    await live.edit(renamed({ state: 'stopped' }));
    expect(await processOf(1)).toBeUndefined();
    const two = file([], { a: at(1, { state: 'stopped' }), b: at(2, { state: 'stopped' }), c: at(3) });
    expect(await live.refuse(two)).toMatchObject({ code: 'unsafe' });
    await live.edit(renamed());
    expect(await processOf(1)).toBeDefined();
    expect(await live.ids()).toEqual(ids);
  });

  test("another cluster's data is refused and left as it is", async () => {
    await other.live.create(other.file([1]));
    cpSync(other.dataDir(1), dataDir(4), { recursive: true });
    const error = await live.refuse(file([], { a: at(1), b: at(2), c: at(3), d: at(4) }), '--allow', 'remove');
    expect(error).toMatchObject({ code: 'foreign-data', message: expect.stringContaining(dataDir(4)) });
    expect(readdirSync(live.workspace.path('members')).sort()).toEqual(['1', '2', '3', '4']);
  });

  test("another cluster's file is refused", async () => {
    const error = await live.refuse({ ...renamed(), name: 'other' }, '--allow', 'remove');
    expect(error).toMatchObject({ code: 'foreign-data' });
  });

  test('every address and port changes in one edit', async () => {
    const ports = { clientPort: net.clientPort + 2, peerPort: net.peerPort + 2 };
    const moved = (i: number) => at(i, { address: net.address(10 + i), ...ports });
    const { stderr } = await live.edit(file([], { a: moved(1), b: moved(2), c: moved(3) }));
    expect(stderr).toContain('Clients must change');
    expect(await live.members()).toMatchObject(
      [11, 12, 13].map((i) => ({
        peerUrl: `https://${net.address(i)}:${ports.peerPort}`,
        clientUrl: `https://${net.address(i)}:${ports.clientPort}`,
      })),
    );
    expect(await live.ids()).toEqual(ids);
  });
});

describe.skipIf(!HAS_V33)('etcd 3.3, which has no learners', () => {
  const { live, at, file } = useSite({ version: VERSIONS.v33 });

  test('a joiner that cannot start is never added', async () => {
    await live.create(file([1]));
    const { json } = await live.edit(file([1], { etcd02: at(2, CANNOT_START) }), { exit: 1, pauses: true });
    expect(json.error.message).toMatch(/not added.*no-such-flag/);
    expect(await live.names()).toEqual(['etcd01']);
  });

  test('one grows to three', async () => {
    const result = await live.edit(file([1, 2, 3]), { pauses: true });
    expect(stepsOf(result, ...MEMBERSHIP)).toEqual(['add-member etcd02', 'add-member etcd03']);
    expect(await live.names()).toEqual([1, 2, 3].map(memberName));
  });

  test('the leader is replaced', async () => {
    await live.elect('etcd01');
    await live.edit(file([2, 3, 4]), { remove: true });
    expect(await live.names()).toEqual([2, 3, 4].map(memberName));
  });
});
