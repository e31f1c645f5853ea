import { describe, expect, test } from 'vitest';
import { etcdProgram, HAS_NEWER_V35, HAS_V33, VERSIONS } from '../support/builds.js';
import { loopback } from '../support/loopback.js';
import { run } from '../support/run.js';
import { securedCluster } from '../support/secured.js';
import { createWorkspace, useWorkspace, type Workspace } from '../support/workspace.js';

const ROLES = { app: { readwrite: ['/app/*'], read: ['/app', '/motd'] } };
const USERS = { app01: { roles: ['app'] }, alice: { roles: ['app'], password: { env: 'ALICE' } } };
const AUTH = { enabled: true, roles: ROLES, users: USERS };

/** Applies, and sees that nothing is left to do and that no password was shown. */
async function converge(workspace: Workspace, file: object, ...flags: string[]): Promise<string> {
  workspace.write(file);
  const { stdout, stderr } = await workspace.ok('apply', '--yes', '--json', ...flags);
  expect(stdout + stderr).not.toContain('hidden');
  await workspace.ok('plan', '--check');
  return stderr;
}

/** Whether the real etcdctl succeeds with the certificate of app01. */
async function clientOf(workspace: Workspace) {
  await workspace.ok('certs', 'issue', 'app01', '--out', 'out');
  const env = {
    ETCDCTL_CACERT: workspace.path('out/ca.crt'),
    ETCDCTL_CERT: workspace.path('out/app01.crt'),
    ETCDCTL_KEY: workspace.path('out/app01.key'),
  };
  const patient = ['--dial-timeout=20s', '--command-timeout=20s'];
  return async (endpoint: string, ...args: string[]) =>
    (await run(etcdProgram(VERSIONS.v35, 'etcdctl'), [`--endpoints=${endpoint}`, ...patient, ...args], { env }))
      .code === 0;
}

test.for([VERSIONS.v33, VERSIONS.v34, VERSIONS.v35])('roles, users and passwords on %s', async (version, { skip }) => {
  if (version === VERSIONS.v33 && !HAS_V33) skip();
  const [workspace, net] = [createWorkspace(), loopback()];
  const file = (auth: object, more = {}) => net.spec(1, { version, auth, keys: { '/motd': 'hello' }, ...more });
  const url = `https://${net.address(1)}:${net.clientPort}`;
  workspace.env.ALICE = 'hidden-zero';
  await converge(workspace, file({ ...AUTH, enabled: false }));
  workspace.env.ALICE = 'hidden-one';
  await converge(workspace, file(AUTH));
  const may = await clientOf(workspace);
  expect([await may(url, 'put', '/app/x', '1'), await may(url, 'put', '/motd', '1')]).toEqual([true, false]);
  expect(await may(url, '--user=alice:hidden-one', 'get', '/motd')).toBe(true);
  expect(await may(url, '--user=alice:hidden-zero', 'get', '/motd')).toBe(false);

  workspace.write('hidden-two\n', 'password');
  const password = { file: 'password' };
  const roles = { app: { read: ['/app/*'], write: ['/app'] }, all: { readwrite: '*' } };
  const users = { app01: { roles: ['app'], password }, alice: { roles: ['all'], password }, root: { password } };
  await converge(workspace, file({ enabled: true, roles, users }));
  expect(await may(url, '--user=app01:hidden-two', 'get', '/app/x')).toBe(true);
  expect(await may(url, 'put', '/app/x', '2')).toBe(false);
  expect(await may(url, '--user=alice:hidden-two', 'put', 'anything', '1')).toBe(true);
  expect(await may(url, '--user=root:hidden-two', 'user', 'list')).toBe(true);

  workspace.write(file({}, { auth: undefined, tls: { client: 'none' } }));
  const refused = await workspace.quorate('apply', '--yes', '--json');
  expect([refused.code, refused.json.error.code]).toEqual([3, 'locked-out']);
  const gone = { enabled: false, roles: { app: { absent: true } }, users: { alice: { absent: true } } };
  await converge(workspace, file(gone, { tls: { client: 'none' } }));
  expect(await workspace.etcdctl('user', 'list')).toBe('app01\nroot\n');
  await converge(workspace, file({ enabled: true }));
});

describe('every command works with auth on', () => {
  const workspace = useWorkspace();
  const net = loopback();
  workspace.env.ALICE = 'hidden-one';
  const version = HAS_NEWER_V35 ? VERSIONS.newest : VERSIONS.v35;
  const proxies = {
    gate: { host: 'localhost', address: net.address(8), mode: 'gateway' },
    edge: { host: 'localhost', address: net.address(9), mode: 'grpc' },
  };
  const url = (i: number) => `https://${net.address(i)}:${net.clientPort}`;

  test('proxies and clients', async () => {
    const clients = { app01: 'localhost' };
    await converge(workspace, net.spec(1, { proxies, clients }));
    const gateways = { ...proxies, edge: { ...proxies.edge, mode: 'gateway' } };
    await converge(workspace, net.spec(1, { auth: AUTH, proxies: gateways, clients }));
    const may = await clientOf(workspace);
    expect([await may(url(8), 'put', '/app/x', '1'), await may(url(9), 'put', '/app/x', '1')]).toEqual([true, true]);
    expect(await may(url(9), 'put', '/motd', '1')).toBe(false);
    expect(await may(url(9), '--user=alice:hidden-one', 'put', '/app/x', '2')).toBe(true);
    const profile = '. "$XDG_STATE_HOME/quorate/test/config/profile.sh"';
    await workspace.shell(`${profile}; etcdctl put /app/y 1; ! etcdctl put /other 1`);
    await workspace.ok('status');

    // The file is silent on auth, so only the cluster can tell.
    workspace.write(net.spec(1, { proxies, clients }));
    await workspace.ok('validate');
    expect(await workspace.quorate('apply', '--yes', '--json')).toMatchObject({
      code: 3,
      json: { error: { code: 'proxy', hint: expect.stringContaining('mode: gateway') } },
    });
  });

  test('joins, an upgrade with its snapshot, a restart and a new CA', async () => {
    await converge(workspace, net.spec(1, { auth: AUTH, version }));
    await converge(workspace, net.spec(3, { auth: AUTH, version }));
    delete workspace.env.ALICE;
    await workspace.ok('restart', 'etcd02', '--yes');
    await workspace.ok('certs', 'rotate', '--ca', '--yes');
    await workspace.ok('status');
    expect(await workspace.etcdctl('auth', 'status')).toContain('Status: true');
  });

  test('the leader is replaced', async () => {
    const { members } = (await workspace.ok('status', '--json')).json;
    const staying = [1, 2, 3].filter((i) => !members[i - 1].leader);
    await converge(workspace, net.spec([...staying, 4], { version }), '--allow', 'remove');
    await workspace.ok('destroy', '--delete-data', '--yes');
  });
});

test('the roll from 3.4 to 3.5 is refused while auth is on, and the way round keeps the users', async () => {
  const [workspace, net] = [createWorkspace(), loopback()];
  workspace.env.ALICE = 'hidden-one';
  await converge(workspace, net.spec(3, { version: VERSIONS.v34, auth: AUTH }));
  const before = await workspace.processes();
  for (const etcd of [{}, { auth: AUTH }]) {
    workspace.write(net.spec(3, etcd));
    expect(await workspace.quorate('apply', '--yes', '--json')).toMatchObject({
      code: 3,
      json: { error: { code: 'upgrade-path', hint: expect.stringContaining('enabled: false') } },
    });
  }
  expect(await workspace.processes()).toEqual(before);
  await converge(workspace, net.spec(3, { auth: { enabled: false } }));
  await converge(workspace, net.spec(3, { auth: { enabled: true } }));
  const may = await clientOf(workspace);
  for (const url of [1, 2, 3].map((i) => `https://${net.address(i)}:${net.clientPort}`)) {
    expect(await workspace.etcdctl(`--endpoints=${url}`, 'endpoint', 'status')).toContain(VERSIONS.v35);
    expect(await may(url, '--user=alice:hidden-one', 'put', '/app/x', '1')).toBe(true);
    expect(await may(url, 'put', '/motd', '1')).toBe(false);
  }
});

test('supplied certificates need an administrator named root', async () => {
  const { workspace, make, files, spec } = await securedCluster();
  const ca = await make('ca');
  const tls = await files('member', ca);
  const file = (admin: object) => spec(1, { tls: { ...tls, admin }, auth: { enabled: true } });
  const [root, other] = [await make('root', ca), await make('other', ca)];
  workspace.write(file(other));
  expect((await workspace.quorate('plan', '--json')).json.error.message).toContain('names "other", not root');
  await converge(workspace, file(root));
  workspace.write(spec(1));
  expect((await workspace.quorate('plan', '--json')).json.error.code).toBe('locked-out');
});
