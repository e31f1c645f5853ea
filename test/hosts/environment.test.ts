import { describe, expect, test } from 'vitest';
import { useLab } from '../support/lab.js';
import type { Section } from '../support/spec.js';
import { until } from '../support/until.js';
import { useWorkspace } from '../support/workspace.js';

const lab = useLab(2);
const workspace = useWorkspace();

const UNIT = '/etc/systemd/system/etcd.service';
const CLOSED = 'http://127.0.0.1:9';
const HOSTS_OWN = `HTTPS_PROXY=${CLOSED} http_proxy=${CLOSED} GODEBUG=http2server=0 ETCD_LISTEN_PEER_URLS=${CLOSED} ETCDCTL_ENDPOINTS=${CLOSED}`;

const write = (etcd: Section = {}) =>
  workspace.write(
    lab.spec(2, {
      runtime: { type: 'systemd', env: { GOMAXPROCS: 1 } },
      backup: { every: '1h' },
      proxies: { edge: { host: lab.address(2), mode: 'grpc', port: 23790, service: 'edge' } },
      ...etcd,
    }),
  );
const pidOf = async (i: number, unit = 'etcd') => (await lab.on(i, `systemctl show -P MainPID ${unit}`)).trim();
const influences = async (i: number, unit?: string) =>
  (await lab.on(i, `cat /proc/${await pidOf(i, unit)}/environ`))
    .split('\0')
    .filter((variable) => /^(GO|ETCD_(?!INITIAL_CLUSTER)|\w+_proxy=)/i.test(variable));
const healthy = () => until('the cluster to be healthy', async () => (await workspace.quorate('status')).code === 0);

describe("the host's variables", () => {
  test('reach no member, proxy or backup', async () => {
    const defaults = `[Manager]\nDefaultEnvironment=${HOSTS_OWN}\n`;
    await lab.on(
      1,
      'mkdir -p /etc/systemd/system.conf.d; cat >/etc/systemd/system.conf.d/z.conf; systemctl daemon-reload',
      defaults,
    );
    await lab.on(2, `systemctl set-environment ${HOSTS_OWN}`);
    write();
    await workspace.ok('apply', '--yes');
    for (const found of [influences(1), influences(2), influences(2, 'edge')])
      expect(await found).toEqual(['GOMAXPROCS=1']);
    expect(await lab.on(1, 'systemctl start quorate-backup-test-etcd01; ls /var/backups/etcd/test')).toMatch(/\.db$/m);
  });

  test("restart a member with an earlier release's unit only if it has inherited one", async () => {
    const unshield = `sed -i "/^# The host's variables/,/^# End of/d" ${UNIT}; systemctl daemon-reload`;
    await lab.on(1, unshield);
    await workspace.ok('plan', '--check');

    await lab.on(
      2,
      `systemctl unset-environment ETCD_LISTEN_PEER_URLS GODEBUG HTTPS_PROXY GOGC; ${unshield}; systemctl restart etcd`,
    );
    await healthy();
    const untouched = await pidOf(1);
    expect((await workspace.ok('apply', '--yes')).stderr).toContain("etcd02 without its host's http_proxy");
    expect(await influences(2)).toEqual(['GOMAXPROCS=1']);
    expect(await pidOf(1)).toBe(untouched);
  });

  test('are named with their file where a drop-in sets them', async () => {
    await lab.on(2, "echo 'ETCD_INITIAL_CLUSTER_STATE=new' >/etc/default/mine");
    const dropIn =
      '[Service]\nEnvironment=GOMAXPROCS=2 TZ=UTC \\\n  "HTTPS_PROXY=http://u:secret@x"\nEnvironmentFile=-/etc/default/mi*\n';
    await lab.on(2, `mkdir ${UNIT}.d; cat >${UNIT}.d/mine.conf`, dropIn);
    await workspace.ok('restart', 'etcd02', '--yes');
    expect(await influences(2)).toEqual(['GOMAXPROCS=2']);
    const { json, stdout } = await workspace.quorate('doctor', '--json');
    expect(json.findings.filter(({ check }) => check === 'members').map(({ message }) => message)).toEqual([
      `${UNIT}.d/mine.conf on ${lab.address(2)} sets GOMAXPROCS for etcd02, which Quorate cannot undo`,
      `/etc/default/mine on ${lab.address(2)} sets ETCD_INITIAL_CLUSTER_STATE for etcd02, which Quorate cannot undo`,
      `${UNIT}.d/mine.conf on ${lab.address(2)} sets HTTPS_PROXY, which Quorate keeps from etcd02`,
    ]);
    expect(stdout).not.toContain('secret');
    await workspace.ok('plan', '--check');
  });

  test('stop a restart that they would turn into a cluster of one', async () => {
    const pid = await pidOf(2);
    await lab.on(
      2,
      `cat >${UNIT}.d/mine.conf`,
      '[Service]\nUnsetEnvironment=\nEnvironment=ETCD_FORCE_NEW_CLUSTER=true\n',
    );
    for (const command of ['restart', 'apply']) {
      const { code, json } = await workspace.quorate(command, '--yes', '--json');
      expect([code, json.error.message]).toEqual([3, expect.stringContaining('sets ETCD_FORCE_NEW_CLUSTER')]);
    }
    expect(await pidOf(2)).toBe(pid);
    await lab.on(2, `rm -r ${UNIT}.d`);
  });
});

describe('a log in a file', () => {
  const LOG = '/var/log/etcd/deep/etcd.log';
  const first = (options: Section) =>
    write({ members: { ...lab.members(2), etcd01: { host: lab.address(1), options } } });

  test('that cannot be made is refused before the member stops', async () => {
    const pid = await pidOf(1);
    first({ 'log-outputs': '/etc/hostname/etcd.log' });
    const { json } = await workspace.quorate('apply', '--yes', '--json');
    expect(json.error.message).toContain('/etc/hostname is no folder');
    expect(await pidOf(1)).toBe(pid);
  });

  test('gets its folder, and is what `logs` shows', async () => {
    first({ 'log-outputs': LOG });
    await workspace.ok('apply', '--yes');
    const { stdout, stderr } = await workspace.ok('logs', 'etcd01', '--lines', '500');
    expect(stdout).toContain('ready to serve client requests');
    expect(stderr).toContain(LOG);
  });

  test('in a shared folder gives an error its cause, and the folder stays as it was', async () => {
    first({ 'log-outputs': '/var/log/etcd.log', 'auth-token': 'jwt,priv-key=/no/such.key,sign-method=RS256' });
    const { json } = await workspace.quorate('apply', '--yes', '--json');
    expect(json.error.message).toMatch(/Its log says: .*\/no\/such\.key/);
    expect(await lab.on(1, 'stat -c %U /var/log /var/log/etcd.log')).toBe('root\netcd\n');
  });

  test('tells of damaged data', async () => {
    first({ 'log-outputs': LOG });
    await lab.on(
      1,
      'systemctl stop etcd; dd if=/dev/zero of=/var/lib/etcd/test/member/snap/db bs=8k count=1 conv=notrunc',
    );
    const { json } = await workspace.quorate('start', 'etcd01', '--yes', '--json');
    expect(json.error.message).toMatch(/invalid database.*path: \/var\/lib\/etcd\/test\/member\/snap\/db/);
    expect(json.error.hint).toContain('Its data is damaged');
  });
});
