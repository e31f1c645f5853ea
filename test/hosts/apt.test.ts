import { beforeEach, expect, onTestFinished, test } from 'vitest';
import { systemLayout, userLayout } from '../../src/catalog/layout.js';
import { connect } from '../../src/host/connect.js';
import { readerOf } from '../../src/host/reader.js';
import type { AvailableBinary } from '../../src/model/binary.js';
import { sourceOf, uninstallSources } from '../../src/sources/index.js';
import type { SourceSpec } from '../../src/spec/types.js';
import { MIRROR, SUITES, VERSIONS } from '../support/builds.js';
import { useLab } from '../support/lab.js';
import { until } from '../support/until.js';

const lab = useLab(1);
const { v34, v35 } = VERSIONS;
const UNIT = '/etc/systemd/system/etcd.service';
const POLICY = '/usr/sbin/policy-rc.d';

const on = async (script: string) => (await lab.on(1, script)).trim();
const stockService = () => on('systemctl is-active etcd || true; systemctl is-enabled etcd 2>/dev/null || true');
const packages = () => on("dpkg -l 'etcd*' | awk '/^[hi]/ { print $1, $2 }'");
const memberPid = () => on('systemctl show -P MainPID etcd');

/** Leaves the host's lists as they are, which on a bare host is empty. */
function offerSuites(...suites: string[]) {
  const sources = suites.map((suite) => `deb [trusted=yes] copy:/share/debs/${suite} ./\n`).join('');
  return lab.on(1, 'cat >/etc/apt/sources.list', sources);
}

function startMember() {
  const unit = '[Service]\nExecStart=/bin/sleep 600\n[Install]\nWantedBy=multi-user.target\n';
  return lab.on(1, `rm -f ${UNIT}; cat >${UNIT}; systemctl daemon-reload; systemctl start etcd`, unit);
}

function cluster(name: string, { privileged = true, source = { type: 'package' } as SourceSpec } = {}) {
  const host = connect({ name: lab.address(1), ssh: { user: 'ops', sudo: true }, privileged });
  onTestFinished(() => host.close());
  const layout = privileged ? systemLayout(name) : userLayout(name, '/home/ops/.local/state');
  const inspect = (version?: string) =>
    sourceOf(source).inspect({ source, version, layout, privileged }, readerOf(host));
  return {
    inspect,
    uninstall: () => host.run(uninstallSources(layout), { purpose: 'uninstall' }),
    async install(version?: string) {
      const offer = (await inspect(version)) as AvailableBinary;
      expect(offer).toMatchObject({ installed: false });
      await sourceOf(source).install({ source, version, layout, privileged }, offer, host);
      expect(await inspect(version)).toEqual({ ...offer, installed: true });
      return offer;
    },
  };
}

beforeEach(async () => {
  await lab.reset(1);
  await offerSuites(SUITES.v34);
});

test('installs from empty lists without a stock cluster, and leaves nothing behind but data', async () => {
  const prod = cluster('prod');
  await on(`echo 'APT::Update::Post-Invoke { "touch /var/hook"; };' >/etc/apt/apt.conf.d/hook`);
  const files = () =>
    on('find /etc /var/lib/apt /var/cache/apt /tmp /var/hook -type f -printf "%p %T@\\n" 2>&1 | sort');
  const before = await files();
  expect(await prod.inspect()).toMatchObject({ version: v34, program: '/usr/bin/etcd' });
  expect(await prod.inspect('3.6.0')).toMatchObject({ problem: `apt has no etcd-server 3.6.0; it has ${v34}` });
  expect(await files()).toBe(before);

  await prod.install();
  expect(await packages()).toBe('hi etcd-client\nhi etcd-server');
  await lab.crash(1);
  await lab.boot(1);
  expect(await stockService()).toBe('inactive\nmasked');
  expect(await on(`ls -A /var/lib/etcd; ls ${POLICY}* 2>/dev/null || true`)).toBe('');

  await on('touch /var/lib/etcd/data');
  await cluster('prod').uninstall();
  expect(await packages()).toBe('');
  expect(await on('apt-mark showhold; find /etc/systemd -name "*etcd*"; ls /var/lib/etcd')).toBe('data');

  await cluster('prod').install();
  expect(await stockService()).toBe('inactive\nmasked');
});

test("upgrades and downgrades from stale lists, and neither restarts nor enables the member, whatever the operator's policy", async () => {
  const prod = cluster('prod');
  await on(
    `printf '#!/bin/sh\\nexit 0\\n' >/usr/local/policy; chmod +x /usr/local/policy; ln -s /usr/local/policy ${POLICY}`,
  );
  await prod.install(v34);
  await startMember();
  const pid = await memberPid();

  await offerSuites(SUITES.v34, SUITES.v35);
  expect(await prod.inspect()).toMatchObject({ version: v34, installed: true });
  expect(await prod.install('latest')).toMatchObject({ version: v35 });
  expect(await on('etcdctl version')).toContain(v35);
  await prod.install(v34);
  expect(await packages()).toBe('hi etcd-client\nhi etcd-server');
  expect(await memberPid()).toBe(pid);
  expect(await stockService()).toBe('active\ndisabled');
  expect(await on(`readlink ${POLICY}; ls ${POLICY}*`)).toBe(`/usr/local/policy\n${POLICY}`);
});

test('a run killed inside dpkg leaves the member guarded, and the next one finishes', async () => {
  const prod = cluster('prod');
  await prod.install();
  await startMember();
  const pid = await memberPid();
  await offerSuites(SUITES.v35);
  // The package's own script runs this, and dies there with dpkg and apt.
  const saboteur = `#!/bin/sh\nrm "$0"\np=$$\nfor _ in 1 2 3; do p=$(ps -o ppid= -p $p); all="$all $p"; done\nkill -9 $all\n`;
  await lab.on(1, 'cat >/usr/local/sbin/getent; chmod +x /usr/local/sbin/getent', saboteur);
  await on(`echo 'DPkg::Path "/usr/local/sbin:/usr/sbin:/usr/bin:/sbin:/bin";' >/etc/apt/apt.conf.d/path`);

  await expect(prod.install(v35)).rejects.toThrow('could not install');
  expect(await on(`${POLICY} etcd.service restart || echo $?; ${POLICY} ssh restart`)).toBe('101');
  await prod.install(v35);
  expect(await on(`dpkg --audit; ls ${POLICY}* 2>/dev/null || true`)).toBe('');
  expect(await memberPid()).toBe(pid);
});

test("waits for dpkg's lock", async () => {
  const hook = 'DPkg::Pre-Invoke::=touch /run/locked; for _ in $(seq 600); do [ -e /run/released ] || sleep 0.2; done';
  await on('apt-get -qq update');
  const rival = on(`apt-get -qqy -o '${hook}' install etcd-client`);
  await until('the lock to be taken', () => on('ls /run/locked'));
  // Runs the real program, and notes each time that the lock turns it away.
  const witness = `#!/bin/sh
"/usr/bin/$(basename "$0")" "$@" 2>/run/said.$$; code=$?
grep -m1 -E 'Could not get lock|locked by' /run/said.$$ >>/run/refusals
cat /run/said.$$ >&2; exit $code
`;
  await lab.on(1, 'cd /usr/local/bin; cat >dpkg; chmod +x dpkg; ln -s dpkg apt-get; touch /run/refusals', witness);

  const install = cluster('prod').install(v34);
  const retried = until('a third try at the lock', async () => Number(await on('wc -l </run/refusals')) >= 3);
  expect(await Promise.race([install.then(() => 'ended'), retried.then(() => 'waiting')])).toBe('waiting');
  await on('touch /run/released');
  await Promise.all([rival, install]);
  expect(await packages()).toBe('hi etcd-client\nhi etcd-server');
});

test('two clusters share the packages, at one version, until the last one goes', async () => {
  const [first, second] = [cluster('first'), cluster('second')];
  await first.install();
  await second.install();
  await startMember();
  await offerSuites(SUITES.v35);
  expect(await second.inspect(v35)).toMatchObject({ problem: expect.stringContaining('the cluster first') });

  await first.uninstall();
  expect(await second.inspect()).toMatchObject({ installed: true });
  await second.uninstall();
  expect(await packages()).toBe('');
  expect(await on('systemctl is-active etcd')).toBe('active');
});

test("leaves the operator's own packages and stock service as they were", async () => {
  await on('apt-get -qq update; apt-get -qqy install etcd-server 2>&1');
  const pid = await memberPid();
  const prod = cluster('prod');
  await prod.install();
  expect(await stockService()).toBe('active\nenabled');
  await prod.uninstall();
  expect(await packages()).toBe('ii etcd-server');
  expect(await memberPid()).toBe(pid);
});

test('unpacks the packages without root, from empty or stale lists', async () => {
  const dev = cluster('dev', { privileged: false });
  const { program } = await dev.install();
  expect(await on(`${program} --version; stat -c %U ${program}`)).toMatch(/3\.4\.23.*ops$/s);

  await on('apt-get -qq update');
  await offerSuites(SUITES.v34, SUITES.v35);
  expect(await dev.inspect()).toMatchObject({ version: v34, installed: true });
  await dev.install(v35);
  await dev.install(v34);
  expect(await dev.inspect()).toMatchObject({ version: v34 });
  expect(await packages()).toBe('');
  expect(await on('ls -A /home/ops/.local/state/quorate/dev/bin')).toBe(
    `.unpacked\netcd-v${v34}-package\netcd-v${v35}-package`,
  );
});

test('names a package or a repository that is not there', async () => {
  const misnamed = cluster('prod', { source: { type: 'package', names: ['etcd-sever'] } });
  expect(await misnamed.inspect()).toMatchObject({ problem: 'apt has no package etcd-sever' });
  await offerSuites('nowhere');
  expect(await cluster('prod').inspect()).toMatchObject({ problem: expect.stringContaining('Failed to fetch') });
});

test('a release is pushed as root, and on a full disk not at all', async () => {
  const prod = cluster('prod', { source: { type: 'release', mirror: MIRROR } });
  await on('mount -t tmpfs -o size=8m tmpfs /opt');
  await expect(prod.install(v35)).rejects.toMatchObject({ code: 'disk-full' });
  expect(await on('ls -A /opt/quorate/prod; umount /opt')).toBe('');
  await prod.install(v35);
  expect(await on(`cd /opt/quorate/prod/etcd-v${v35}; stat -c '%U %a' . * | sort -u`)).toBe('root 755');
});
