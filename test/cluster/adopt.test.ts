import { existsSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { etcdProgram, VERSIONS } from '../support/builds.js';
import { CANNOT_START } from '../support/live.js';
import { loopback } from '../support/loopback.js';
import { certificate, pemOf } from '../support/openssl.js';
import { start } from '../support/run.js';
import { ADOPT, ForeignCluster } from '../support/takeover.js';
import { createWorkspace } from '../support/workspace.js';

/** Three members on loopback that the test starts itself. */
function byHand() {
  const workspace = createWorkspace();
  const { address, clientPort, peerPort } = loopback();
  const url = (i: number, port: number) => `http://${address(i)}:${port}`;
  const settingsOf = (i: number) => ({
    name: `m${i}`,
    'listen-peer-urls': url(i, peerPort),
    'initial-advertise-peer-urls': url(i, peerPort),
    'listen-client-urls': url(i, clientPort),
    'advertise-client-urls': url(i, clientPort),
    'initial-cluster': [1, 2, 3].map((n) => `m${n}=${url(n, peerPort)}`).join(),
    'initial-cluster-token': 'secret-token',
    'snapshot-count': 1000 * i,
  });
  const run = (args: string[], env = {}) => {
    const running = start(etcdProgram(VERSIONS.v35), args, { cwd: workspace.dir, env });
    onTestFinished(() => running.killGroup('SIGKILL'));
    return running;
  };
  const cluster = new ForeignCluster(workspace, { endpoints: [1, 2, 3].map((i) => url(i, clientPort)) });
  const adopt = ['adopt', 'localhost', '--no-sudo', '--client-port', String(clientPort)];
  return { workspace, address, clientPort, settingsOf, run, cluster, adopt };
}

const asFlags = (settings: object) => Object.entries(settings).map(([flag, value]) => `--${flag}=${value}`);

test('members that were started by hand, from flags, variables and a file, are read and taken over', async () => {
  const { workspace, address, settingsOf, run, cluster, adopt } = byHand();
  const variables = Object.entries(settingsOf(2)).map(([flag, value]) => [
    `ETCD_${flag.toUpperCase().replaceAll('-', '_')}`,
    String(value),
  ]);
  // With no data-dir, etcd takes NAME.etcd in its working folder. A file hides every flag.
  run([
    ...Object.entries(settingsOf(1)).flatMap(([flag, value]) => [`--${flag}`, String(value)]),
    '--log-outputs',
    workspace.path('m1.log'),
  ]);
  run(['--data-dir', workspace.path("it's $HOME")], { ...Object.fromEntries(variables), ETCD_DEBUG: 'true' });
  run(['--max-wals=9', '--config-file', workspace.write({ ...settingsOf(3), 'data-dir': 'third' }, 'etcd.yml')]);
  await cluster.members();

  const { file, stderr } = await cluster.describe(...adopt);
  expect(JSON.stringify(file) + stderr).not.toContain('secret-token');
  expect(file.etcd.members).toMatchObject({
    m1: { address: address(1), dataDir: workspace.path('m1.etcd'), options: { 'snapshot-count': 1000 } },
    m2: { address: address(2), dataDir: workspace.path("it's $HOME") },
    m3: { address: address(3), dataDir: workspace.path('third') },
  });
  expect([file.etcd.members.m2.options, file.etcd.members.m3.options]).toEqual([
    { 'snapshot-count': 2000 },
    { 'snapshot-count': 3000 },
  ]);
  expect(existsSync(`${workspace.env.XDG_STATE_HOME}/quorate`)).toBe(false);

  // Under root on a machine with systemd, the file would ask for that.
  const etcd = { ...file.etcd, runtime: 'process' };
  const commands = async () => (await workspace.processes()).map(({ command }) => command).sort();
  const before = await commands();
  workspace.write({ ...file, etcd: { ...etcd, ...CANNOT_START } });
  const failed = await cluster.unharmedBy(() => workspace.quorate(...ADOPT));
  expect(failed.json.error.message).toContain('It is back on its old service');
  expect(await commands()).toEqual(before);

  workspace.write({ ...file, etcd });
  expect((await cluster.takeOver()).json.warnings.join()).toContain('See that nothing starts it again');
  const again = await workspace.quorate(...adopt, '--json');
  expect([again.code, again.json.error.code]).toEqual([3, 'already-managed']);
});

test('under a supervisor that Quorate cannot stop, each member is taken over once its operator has', async () => {
  const { workspace, settingsOf, run, cluster, adopt } = byHand();
  const members = [1, 2, 3].map((i) => run(asFlags(settingsOf(i)), { SUPERVISOR_ENABLED: '1' }));
  await cluster.members();
  const { file, stderr } = await cluster.describe(...adopt);
  expect(stderr).toContain('supervisord runs it');
  workspace.write({ ...file, etcd: { ...file.etcd, runtime: 'process' } });
  expect(await cluster.refusalOf('apply', '--allow', 'adopt')).toBe('unsafe');

  const codes = await cluster.unharmedBy(async () => {
    const ended = [];
    for (const member of members) {
      member.kill('SIGTERM');
      await member.result;
      ended.push((await workspace.quorate(...ADOPT)).code);
    }
    return ended;
  });
  expect(codes).toEqual([1, 1, 0]);
});

test('stale peer flags never reach the membership, and an old proxy does not stand in the way', async () => {
  const { workspace, address, clientPort, settingsOf, run, cluster, adopt } = byHand();
  const founders = [1, 2, 3].map((i) => run(asFlags(settingsOf(i))));
  await cluster.members();
  for (const founder of founders) founder.kill('SIGKILL');
  await Promise.all(founders.map(({ result }) => result));
  for (const i of [1, 2, 3])
    run(asFlags({ ...settingsOf(i), 'initial-advertise-peer-urls': `http://${address(i)}:9` }));
  const proxy = run([
    'gateway',
    'start',
    `--listen-addr=${address(4)}:${clientPort}`,
    `--endpoints=${address(1)}:${clientPort}`,
  ]);
  await cluster.members();

  const { file } = await cluster.describe(...adopt);
  const proxies = { edge: { host: 'localhost', mode: 'gateway', address: address(4), listen: [address(4)] } };
  const etcd = { ...file.etcd, runtime: 'process', proxies };
  workspace.write({ ...file, etcd: { ...etcd, ...CANNOT_START } });
  const failed = await cluster.unharmedBy(() => workspace.quorate(...ADOPT));
  expect(failed.json.error.message).toContain('It is back on its old service');

  workspace.write({ ...file, etcd });
  expect((await cluster.takeOver()).json.warnings.join()).toContain('The proxy edge is not set up');
  proxy.kill('SIGKILL');
  await proxy.result;
  await workspace.ok(...ADOPT);
  await cluster.etcdctl(['get', 'x'], [`http://${address(4)}:${clientPort}`]);
  // The gateway's command line does not name the workspace, so it would outlive that.
  await workspace.ok('destroy', '--yes');
});

test.each([
  [['-oProxyCommand=x'], /unknown option/],
  [['db 1'], /is not a host/],
  [['localhost', '--name', 'a/b'], /cannot be named/],
  [['localhost', '--admin-cert', '/pki/admin.crt'], /go together/],
])('adopt %j is a usage error', async (args, message) => {
  const { code, stderr } = await createWorkspace().quorate('adopt', ...args);
  expect([code, stderr]).toEqual([2, expect.stringMatching(message)]);
});

test("a member whose certificate cannot act as a client is reached with the administrator's", async () => {
  const { workspace, address, clientPort, settingsOf, run, adopt } = byHand();
  const client = `https://${address(1)}:${clientPort}`;
  const ca = await certificate(workspace.dir, 'ca', undefined);
  const server = await certificate(workspace.dir, 'server', ca, { names: [address(1)], usages: 'serverAuth' });
  const admin = await certificate(workspace.dir, 'root', ca, { usages: 'clientAuth' });
  const flags = {
    ...settingsOf(1),
    'listen-client-urls': client,
    'advertise-client-urls': client,
    'initial-cluster': `m1=${settingsOf(1)['listen-peer-urls']}`,
    'cert-file': server.cert,
    'key-file': server.key,
    'trusted-ca-file': ca.cert,
    'client-cert-auth': true,
  };
  run(asFlags(flags));
  const cluster = new ForeignCluster(workspace, { endpoints: [client], ca: pemOf(ca).cert, ...pemOf(admin) });
  const members = await cluster.members();
  for (const command of ['user add root --no-password', 'user grant-role root root', 'auth enable', 'put kept yes'])
    await cluster.etcdctl(command.split(' '));

  const refused = await workspace.quorate(...adopt);
  expect([refused.code, refused.stderr]).toEqual([1, expect.stringContaining('--admin-cert')]);
  const { file } = await cluster.describe(...adopt, '--admin-cert', admin.cert, '--admin-key', admin.key);
  expect(file.etcd.tls).toEqual({ peer: 'none', client: { type: 'files', ...server, ca: ca.cert, admin } });

  workspace.write({ ...file, etcd: { ...file.etcd, runtime: 'process' } });
  expect((await workspace.ok(...ADOPT)).stderr).toContain('it will pause');
  await workspace.ok('plan', '--check');
  expect(await cluster.members()).toEqual(members);
  expect(await workspace.etcdctl('get', 'kept', '--print-value-only')).toBe('yes\n');
});
