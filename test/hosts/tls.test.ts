import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { useLab } from '../support/lab.js';
import { certificate, pemOf } from '../support/openssl.js';
import { until } from '../support/until.js';
import { useWorkspace } from '../support/workspace.js';
import { startWriter } from '../support/writer.js';

const lab = useLab(3);
const workspace = useWorkspace();
const HOSTS = [1, 2, 3];
const SECOND_ADDRESS = '10.0.175.203';

async function converge(tls: unknown): Promise<string[]> {
  const members = { ...lab.members(2), etcd03: { host: lab.address(3), address: SECOND_ADDRESS } };
  workspace.write(lab.spec(3, { members, tls }));
  const { json } = await workspace.ok('apply', '--yes', '--json');
  await workspace.ok('plan', '--check');
  return json.warnings;
}

test('under systemd, a cluster with a two-address host goes from auto to managed to files', async () => {
  const device = `$(ip -o -4 address | awk '/${lab.address(3)}/ { print $2 }')`;
  await lab.on(3, `ip address add ${SECOND_ADDRESS}/24 dev ${device}`);
  const ca = await certificate(workspace.dir, 'ca', undefined);
  const app = pemOf(await certificate(workspace.dir, 'app', ca));
  async function supply(i: number, names: string[]) {
    const { cert, key } = pemOf(await certificate(workspace.dir, lab.name(i), ca, { names }));
    for (const [file, content] of Object.entries({ cert, key, ca: readFileSync(ca.cert, 'utf8') })) {
      await lab.on(i, `mkdir -p /etc/pki; cat >/etc/pki/${file}.pem`, content);
    }
    await lab.on(i, `chown ${i === 2 ? 'root' : 'etcd'} /etc/pki/key.pem; chmod 600 /etc/pki/key.pem`);
  }
  const commandOf = (i: number) => lab.on(i, 'cat /proc/$(systemctl show -P MainPID etcd)/cmdline');

  await converge('auto');
  const writer = await startWriter({ ...(await workspace.connection()), ...app });
  await converge({ type: 'managed', trust: [ca.cert] });
  await writer.progress();

  const files = { type: 'files', cert: '/etc/pki/cert.pem', key: '/etc/pki/key.pem', ca: '/etc/pki/ca.pem' };
  for (const i of HOSTS) await supply(i, [i === 3 ? SECOND_ADDRESS : lab.address(i)]);
  await expect(converge(files)).rejects.toThrow(`lacks the SAN ${lab.address(3)}, which its connections`);
  await supply(3, [SECOND_ADDRESS, lab.address(3)]);
  const copies = (await converge(files)).filter((warning) => warning.includes('gets a copy'));
  expect(copies).toEqual([expect.stringContaining(lab.address(2))]);
  expect(await commandOf(1)).toContain(files.key);
  expect(await commandOf(1)).toContain(`-allowed-hostname=${[lab.address(1), lab.address(2), SECOND_ADDRESS]}\0`);
  expect(await commandOf(2)).not.toContain(files.key);

  await supply(2, [lab.address(2)]);
  const { json } = await workspace.ok('apply', '--yes', '--json');
  expect(json.steps.map(({ action }: { action: string }) => action)).toEqual(['certificate', 'certificate']);
  await writer.verify();
  await workspace.etcdctl('endpoint', 'health');
});

test('a member whose host is put back to before a CA rotation joins again', async () => {
  await workspace.ok('destroy', '--delete-data', '--yes');
  workspace.write(lab.spec(3));
  await workspace.ok('apply', '--yes', '--allow', 'create');
  const state = 'etc/quorate etc/systemd/system/etcd.service var/lib/quorate var/lib/etcd';
  await lab.on(3, `cd /; systemctl stop etcd; tar -cf /root/before.tar ${state}; systemctl start etcd`);
  await until('etcd03 to serve', () => workspace.etcdctl('endpoint', 'health').then(() => true));
  const { json: old } = await workspace.ok('certs', 'issue', 'old', '--out', 'old', '--json');
  await workspace.ok('certs', 'rotate', '--ca', '--yes');
  const writer = await startWriter(await workspace.connection());
  const pids = () => Promise.all([1, 2].map((i) => lab.on(i, 'systemctl show -P MainPID etcd')));
  const before = await pids();
  await lab.on(
    3,
    `cd /; systemctl stop etcd; rm -r ${state}; tar -xf /root/before.tar; systemctl daemon-reload; systemctl start --no-block etcd`,
  );

  const { json } = await workspace.ok('apply', '--yes', '--json', '--allow', 'remove');
  expect(json.warnings).toContainEqual(expect.stringContaining('etcd03 has missed a change of the CA'));
  await workspace.ok('plan', '--check');
  await writer.verify();
  expect(await pids()).toEqual(before);
  const third = `--endpoints=https://${lab.address(3)}:2379`;
  await workspace.etcdctl(third, 'put', 'probe', '1');
  const retired = [`--cert=${old.cert}`, `--key=${old.key}`, '--dial-timeout=2s', '--command-timeout=2s'];
  await expect(workspace.etcdctl(third, ...retired, 'put', 'probe', '2')).rejects.toThrow();
});
