import { describe, expect, test } from 'vitest';
import { buildFirstRelease, cloneHasFirstRelease } from '../support/first-release.js';
import { useLab } from '../support/lab.js';
import { output } from '../support/run.js';
import { CLIENT, EXPORT, MEMBERS, reviveCluster, SNAPSHOT, saveCluster } from '../support/saved-cluster.js';
import { ForeignCluster } from '../support/takeover.js';
import { until } from '../support/until.js';
import { useWorkspace, type Workspace } from '../support/workspace.js';

const lab = useLab(4);
const HAS_COMMIT = await cloneHasFirstRelease();
const PASSWORD = 'looking glass';
const CLIENT_FOLDER = '/etc/quorate/test/client-app01';

/** The same file serves both releases. */
const FILE = lab.spec(MEMBERS, {
  clients: { app01: lab.address(CLIENT) },
  keys: { '/app/region': 'eu-west' },
  backup: { every: '1h', keep: 9 },
  auth: {
    enabled: true,
    roles: { app: { readwrite: ['/app/*', '/writer/*'], read: ['x'] } },
    users: { app01: { roles: ['app'] }, alice: { roles: ['app'], password: { env: 'ALICE_PASSWORD' } } },
  },
});

/** As an application on the client's host would, with what Quorate has put there. */
async function asClient(args: string): Promise<string> {
  const script = `. /etc/profile.d/quorate-test.sh; etcdctl --dial-timeout=20s --command-timeout=30s ${args}`;
  return (await lab.on(CLIENT, script)).trim();
}

async function buildCluster(_: unknown, workspace: Workspace) {
  const program = await buildFirstRelease();
  const quorate = (...args: string[]) =>
    output(process.execPath, [program, ...args], { cwd: workspace.dir, env: { ...process.env, ...workspace.env } });
  await quorate('apply', '--yes');
  for (const era of ['first', 'saved']) await asClient(`put /app/era ${era}`);
  await quorate('snapshot', 'save', SNAPSHOT);
  await quorate('certs', 'export', EXPORT);
  if (process.env.QUORATE_SAVE_FIXTURES) await saveCluster(lab, workspace);
}

async function backUp(): Promise<string> {
  const script = 'systemctl start quorate-backup-test-etcd01; ls /var/backups/etcd/test/*.db | tail -n 1';
  return (await lab.on(1, script)).trim();
}

async function expectKeysAndLogins(era: string) {
  expect(await asClient('get /app/ --prefix --print-value-only')).toBe(`${era}\neu-west`);
  expect(await asClient(`--user 'alice:${PASSWORD}' get /app/era --print-value-only`)).toBe(era);
  await expect(asClient('put /other key')).rejects.toThrow('permission denied');
}

describe.for([
  { origin: 'that release itself', setUp: buildCluster, possible: HAS_COMMIT },
  { origin: 'its saved records', setUp: reviveCluster, possible: true },
])('a cluster of the first release, set up from $origin', ({ setUp, possible }) => {
  const workspace = useWorkspace();
  workspace.env.ALICE_PASSWORD = PASSWORD;
  let cluster: ForeignCluster;

  test.runIf(possible)('is taken over under writes, with its CA, logins, history and backups', async () => {
    await Promise.all([...MEMBERS, CLIENT].map((i) => lab.reset(i)));
    workspace.write(FILE);
    await setUp(lab, workspace);
    const [ca, pair] = await Promise.all(
      ['ca.crt', 'client.pem'].map((name) => lab.on(CLIENT, `cat ${CLIENT_FOLDER}/${name}`)),
    );
    const endpoints = MEMBERS.map((i) => `https://${lab.address(i)}:2379`);
    cluster = new ForeignCluster(workspace, { endpoints, ca, cert: pair, key: pair });
    await asClient('put /app/era later');
    const oldBackup = await backUp();
    expect((await workspace.ok('status', '--json')).json.healthy).toBe(true);

    const { steps } = (await cluster.unharmedBy(() => workspace.ok('apply', '--yes', '--json'))).json;
    const weighty = steps.filter(({ action }) => action === 'snapshot' || action === 'restart');
    expect(weighty[0].action).toBe('snapshot');
    expect(weighty.filter(({ irreversible }) => irreversible)).toHaveLength(3);
    await workspace.ok('plan', '--check');
    for (const i of MEMBERS) expect(await lab.on(i, 'ps -ww -o args= -C etcd')).toContain('compaction-retention=1h');
    expect(await lab.on(CLIENT, `cat ${CLIENT_FOLDER}/ca.crt`)).toBe(ca);
    await expectKeysAndLogins('later');
    expect(await asClient('get /app/era --rev=3 --print-value-only')).toBe('first');

    await until('a further backup', async () => (await backUp()) !== oldBackup);
    expect((await workspace.ok('snapshot', 'list', '--json')).stdout).toContain(oldBackup);
  });

  test.runIf(possible)('is restored onto empty hosts from its snapshot and its export', async () => {
    await Promise.all(MEMBERS.map((i) => lab.reset(i)));
    await workspace.ok('snapshot', 'restore', SNAPSHOT, '--certs', EXPORT, '--yes');
    // The certificate is the one that the first release gave out.
    expect(await cluster.etcdctl(['get', '/app/era', '--print-value-only'])).toBe('saved\n');
    await workspace.ok('apply', '--yes');
    await workspace.ok('plan', '--check');
    await expectKeysAndLogins('saved');
  });
});
