import { expect, test } from 'vitest';
import { useLab } from '../support/lab.js';
import { useWorkspace } from '../support/workspace.js';

const lab = useLab(4);
const [ours, theirs] = [useWorkspace(), useWorkspace()];

const withClient = (members) => lab.spec(members, { clients: { app01: lab.address(4) } });
const stateOf = (i) =>
  lab.on(i, 'systemctl show -p MainPID etcd; find /var/lib/quorate /etc/quorate -type f | sort | xargs sha256sum');
const attempt = async (workspace, command) => {
  const { code, json } = await workspace.quorate(...command.split(' '), '--yes', '--json');
  return { command, exit: code, ...json.error };
};

async function expectRefused(commands, words) {
  const before = await Promise.all([2, 3, 4].map(stateOf));
  for (const command of commands)
    expect(await attempt(ours, command)).toMatchObject({ command, exit: 3, message: expect.stringContaining(words) });
  expect(await Promise.all([2, 3, 4].map(stateOf))).toEqual(before);
}

const GRAVE = ['snapshot restore a.db --certs ca.json', 'destroy', 'destroy --delete-data', 'stop'];

test('no command touches a host of another cluster of the same name', async () => {
  ours.write(lab.spec(1));
  theirs.write(withClient([2, 3]));
  for (const workspace of [ours, theirs]) await workspace.ok('apply', '--yes');
  await ours.ok('snapshot', 'save', 'a.db');
  await ours.ok('certs', 'export', 'ca.json');

  // One host each in the file, and theirs leads to one more.
  ours.write(lab.spec([1, 2]));
  const others = ['apply --allow remove', 'recover --from etcd01', 'start', 'defrag', 'certs rotate --ca'];
  await expectRefused(
    [...GRAVE, ...others, 'certs export b.json', 'snapshot save b.db'],
    'two clusters are named test',
  );

  ours.write(withClient(1));
  await expectRefused([...GRAVE, 'apply', 'certs rotate'], 'has the client app01 of another cluster');
  ours.write(lab.spec(1, { clients: { app01: lab.address(3) } }));
  await expectRefused(['apply', 'destroy'], 'two clusters are named test');

  // With our own host wiped, only theirs has a story to tell.
  await lab.reset(1);
  ours.write(lab.spec([1, 2]));
  await expectRefused(GRAVE, 'outside the file');
  ours.write(withClient(1));
  await expectRefused(GRAVE.slice(0, 3), 'has the client app01 of another cluster');

  // A host that has only the roster and the CA left.
  ours.write(lab.spec(1));
  await ours.ok('snapshot', 'restore', 'a.db', '--certs', 'ca.json', '--yes');
  await lab.on(3, 'systemctl stop etcd; rm -r /var/lib/etcd/test /var/lib/quorate/test/members');
  ours.write(lab.spec([1, 3]));
  await lab.crash(2);
  const before = await stateOf(3);
  for (const command of ['apply', 'destroy'])
    expect(await attempt(ours, command)).toMatchObject({ exit: 3, code: 'foreign-record' });
  expect(await stateOf(3)).toBe(before);
});

test('wiped members are not taken for a new cluster while a client shows, or may show, the old one', async () => {
  await lab.reset(3);
  theirs.write(withClient([3]));
  const before = await stateOf(4);
  expect(await attempt(theirs, 'apply')).toMatchObject({
    exit: 3,
    code: 'once-existed',
    hint: expect.stringMatching(/snapshot restore.*--allow create/),
  });
  const { stdout } = await theirs.quorate('status');
  expect(stdout).toContain('quorate snapshot restore');
  expect(stdout).not.toContain('creates it');
  expect(await stateOf(4)).toBe(before);

  await lab.crash(4);
  expect((await attempt(theirs, 'apply')).exit).toBe(1);
  expect((await lab.attempt(3, 'ls /var/lib/quorate/test')).code).not.toBe(0);
  await lab.boot(4);

  // On a host that the client has never heard of.
  await lab.reset(1);
  theirs.write(withClient([1]));
  await theirs.ok('apply', '--yes', '--allow', 'create');
  expect(await lab.on(4, '. /etc/profile.d/quorate-test.sh; etcdctl put a b')).toBe('OK\n');
  expect((await theirs.ok('plan', '--json')).json.steps).toEqual([]);

  await theirs.ok('destroy', '--delete-data', '--yes');
  await theirs.ok('apply', '--yes');
});
