import { describe, expect, test } from 'vitest';
import { etcdProgram, VERSIONS } from '../support/builds.js';
import { useLab } from '../support/lab.js';
import { run } from '../support/run.js';
import { useWorkspace } from '../support/workspace.js';
import { startWriter } from '../support/writer.js';

const lab = useLab(4);
const workspace = useWorkspace();

async function applies(etcd, members = [1, 2, 3]) {
  workspace.write({ ...lab.spec(members, etcd), ssh: { user: 'ops' } });
  const result = await workspace.ok('apply', '--yes', '--allow', 'remove');
  expect((await workspace.ok('plan', '--json')).json.steps).toEqual([]);
  return result;
}

const login = (i, user, command) => lab.on(i, `su - ${user} -c '${command}'`);

describe('layout', () => {
  const layout = { install: { prefix: '/opt/my etcd', alternatives: 50 }, user: 'keeper', group: 'daemon' };

  test('versions lie side by side under a prefix, behind a link, alternatives and a profile', async () => {
    await applies({ ...layout, version: VERSIONS.v34, options: { 'wal-dir': '/srv/wal' } });
    expect(await lab.on(1, 'readlink "/opt/my etcd/current"')).toBe(`/opt/my etcd/etcd-v${VERSIONS.v34}\n`);
    expect(await lab.on(1, 'ps -o user=,group= -C etcd')).toMatch(/^keeper +daemon/);
    expect(await login(1, 'root', 'etcdctl put layout yes; echo $ETCD_HOME')).toBe('OK\n/opt/my etcd/current\n');

    await applies({ ...layout, options: { 'wal-dir': '/srv/wal' } });
    expect(await lab.on(2, 'ls "/opt/my etcd"')).toBe(`current\netcd-v${VERSIONS.v34}\netcd-v${VERSIONS.v35}\n`);
    expect(await lab.on(2, '/usr/bin/etcd --version; /usr/bin/etcdutl version')).toContain(
      `etcdutl version: ${VERSIONS.v35}`,
    );
  });

  test('the write-ahead log has a folder of its own, outlives a power cut, and moves back', async () => {
    expect(await lab.on(3, 'ls /srv/wal/*.wal; ls /var/lib/etcd/test/member')).toMatch(
      /^\/srv\/wal\/\S+\.wal\nsnap\n$/,
    );
    await lab.crash(3);
    await lab.boot(3);
    const writer = await startWriter(await workspace.connection());
    await lab.on(1, 'mkdir "/opt/my etcd/theirs"; rm /etc/profile.d/quorate-test.sh');
    await applies({ options: { 'enable-v2': true } });
    await writer.verify();
    expect(await workspace.etcdctl('get', 'layout', '--print-value-only')).toBe('yes\n');
    expect(await lab.on(1, 'ls "/opt/my etcd" /srv; ls /usr/bin/etcd* /etc/profile.d/quorate* 2>/dev/null || :')).toBe(
      '/opt/my etcd:\ntheirs\n\n/srv:\n',
    );
  });
});

describe('guests', () => {
  const edge = lab.address(4);
  const proxies = {
    grpc: { host: edge, service: 'grpc' },
    gateway: { host: edge, mode: 'gateway', port: 3379, service: 'gateway' },
    v2: { host: edge, mode: 'v2', port: 4379, service: 'v2' },
    readonly: { host: edge, mode: 'v2-readonly', port: 5379, service: 'readonly' },
  };
  const clientsAndProxies = { options: { 'enable-v2': true }, proxies, clients: { app01: edge } };
  const through = (port, ...args) => workspace.etcdctl(`--endpoints=https://${edge}:${port}`, ...args);
  const curl = async (port, ...args) => {
    const { ETCDCTL_CACERT: ca, ETCDCTL_CERT: cert, ETCDCTL_KEY: key } = await workspace.etcdctlEnv();
    const identity = args.includes('anonymous') ? [] : ['--cert', cert, '--key', key];
    const flags = [
      '-sS',
      '--noproxy',
      '*',
      '--max-time',
      '10',
      '--cacert',
      ca,
      ...identity,
      ...args.filter((arg) => arg !== 'anonymous'),
    ];
    return run('curl', [...flags, `https://${edge}:${port}/v2/keys/old`]);
  };

  async function expectAllToServe(value) {
    await through(2379, 'put', 'via', value);
    expect(await through(3379, 'get', 'via', '--print-value-only')).toBe(`${value}\n`);
    expect((await curl(4379, '-XPUT', '-d', `value=${value}`)).stdout).toContain(`"value":"${value}"`);
    expect((await curl(5379)).stdout).toContain(`"value":"${value}"`);
    expect(await login(4, 'ops', 'etcdctl get via --print-value-only')).toBe(`${value}\n`);
  }

  test('a client has etcdctl working in a login shell, and every kind of proxy serves', async () => {
    await applies(clientsAndProxies);
    await expectAllToServe('first');
    // The proxy resets a stream whose body it has not read, and curl may then drop the answer.
    expect((await curl(5379, '-XPUT', '-w', '%{http_code}')).stdout).toContain('501');
    expect((await lab.attempt(4, 'test -e /var/lib/quorate/test/authority.json')).code).toBe(1);
    expect((await workspace.ok('logs', 'gateway')).stdout).toContain('ready to proxy');
    expect((await workspace.ok('status', '--json')).json.proxies.map(({ running }) => running)).toEqual([
      true,
      true,
      true,
      true,
    ]);
  });

  test('no proxy lets in a client without a certificate', async () => {
    const { ETCDCTL_CACERT: ca } = await workspace.etcdctlEnv();
    for (const port of [2379, 3379]) {
      const flags = [
        `--endpoints=https://${edge}:${port}`,
        `--cacert=${ca}`,
        '--dial-timeout=1s',
        '--command-timeout=1s',
      ];
      expect((await run(etcdProgram(VERSIONS.v35, 'etcdctl'), [...flags, 'get', 'via'])).code).not.toBe(0);
    }
    expect((await curl(4379, 'anonymous')).code).not.toBe(0);
  });

  test('they are mended, follow a new CA and the membership, and come back after a reboot', async () => {
    await lab.on(4, 'systemctl stop grpc; rm /etc/quorate/test/client-app01/client.pem');
    await workspace.ok('certs', 'rotate', '--ca', '--yes');
    await expectAllToServe('rotated');
    await applies(clientsAndProxies, [2, 3]);
    expect(await lab.on(4, 'ps -ww -o args= -C etcd; cat /etc/profile.d/quorate-test.sh')).not.toContain(
      lab.address(1),
    );
    await lab.crash(4);
    await lab.boot(4);
    await applies(clientsAndProxies, [2, 3]);
    await expectAllToServe('shrunk');
  });

  test('those that leave the file are cleaned up', async () => {
    await applies({ options: clientsAndProxies.options }, [2, 3]);
    const left =
      'ps -o args= -C etcd; ls -d /etc/systemd/system/grpc.service /etc/profile.d/quorate* /etc/quorate/* /opt/quorate/* /var/lib/quorate/* /var/lib/etcd-proxy/*';
    expect(await lab.on(4, `set +e; { ${left}; } 2>/dev/null; true`)).toBe('');
  });
});
