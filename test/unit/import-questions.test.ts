// What the files do not say is asked for, in one round, and what they do say is not widened.
import { describe, expect, test } from 'vitest';
import { flagsAt } from '../../src/import/model.js';
import { located } from '../../src/import/remarks.js';
import { translate } from '../../src/import/translate/translate.js';
import { CLUSTER, DOCKER_UNIT, environment, POD } from './import-samples.js';
import { imported, refused } from './import-support.js';

const variables = (...lines: string[]) => lines.map((line) => `ETCD_${line}`).join('\n');
const alone = (...lines: string[]) => environment('a', variables('INITIAL_CLUSTER=', ...lines));
const asked = (said: string) => said.match(/(?<=--set )[^\s=]+/g);
const SECURE = variables(
  'LISTEN_CLIENT_URLS=https://10.0.0.1:2379',
  'ADVERTISE_CLIENT_URLS=https://10.0.0.1:2379',
  'CERT_FILE=/tls/server.crt',
  'KEY_FILE=/tls/server.key',
);

describe('a placeholder', () => {
  const text = alone().replaceAll('10.0.0.1', 'HOST_IP');

  test.each(['etcd.members.a.address', 'HOST_IP'])('is bound as %s gives it', (name) => {
    const [{ peer, client }] = imported(text, `${name}=10.0.0.7`).spec.etcd.members;
    expect([peer.listen, client.listen, client.address]).toEqual([['10.0.0.7'], ['10.0.0.7', '127.0.0.1'], '10.0.0.7']);
  });

  test('cannot be bound as a name, or be a URL', () => {
    expect(refused(text, 'HOST_IP=db.example')).toContain(
      'a listens on "db.example", and etcd binds IP addresses only',
    );
    expect(refused(text, 'HOST_IP=http://10.0.0.7')).toContain('is not the address of a host');
  });

  test('beside another is asked for by its own name', () => {
    const two = text.replace(/(ADVERTISE.*)HOST_IP/g, '$1PUBLIC_IP');
    expect(asked(refused(two))?.sort()).toEqual(['host_ip', 'public_ip']);
    expect(imported(two, 'HOST_IP=10.0.0.7', 'PUBLIC_IP=192.0.2.7').spec.etcd.members[0].peer).toMatchObject({
      address: '192.0.2.7',
      listen: ['10.0.0.7'],
    });
  });
});

describe('listeners', () => {
  test('on loopback stay there when an address is given, which says where SSH goes', () => {
    const text = variables('NAME=a', 'DATA_DIR=/d', 'LISTEN_CLIENT_URLS=http://127.0.0.1:2379');
    const { spec, remarks } = imported(text, 'etcd.members.a.address=10.0.0.7');
    const local = { address: 'localhost', listen: ['127.0.0.1'] };
    expect(spec.etcd.members).toMatchObject([{ host: { name: '10.0.0.7' }, peer: local, client: local }]);
    expect(remarks).toEqual([expect.stringContaining('a does not listen for clients on 10.0.0.7')]);
  });

  test("that are a module's default stay on loopback", () => {
    const { spec } = imported("class { 'etcd': advertise_client_urls => 'http://10.0.0.1:2379' }");
    expect(spec.etcd.members[0].client.listen).toEqual(['127.0.0.1']);
  });

  test('of a proxy that names none stay on loopback', () => {
    const proxy = variables('PROXY=on', 'ADVERTISE_CLIENT_URLS=http://10.0.0.9:2379', `INITIAL_CLUSTER=${CLUSTER}`);
    expect(imported({ a: environment(), proxy }).etcd.proxies.proxy1.listen).toEqual(['127.0.0.1']);
  });

  test('that a proxy is not told of have another URL asked for', () => {
    const a = alone('LISTEN_CLIENT_URLS=http://0.0.0.0:2379', 'ADVERTISE_CLIENT_URLS=http://localhost:2379');
    const files = { a, proxy: variables('PROXY=on', 'LISTEN_CLIENT_URLS=http://10.0.0.9:2379') };
    expect(asked(refused(files))).toEqual(['etcd.members.NAME.advertise-client-urls']);
    expect(imported(files, 'etcd.members.a.advertise-client-urls=http://10.0.0.1:2379').etcd.members.a).toBe(
      '10.0.0.1',
    );
  });

  test('on a further address are asked for as URLs, since no key names that address', () => {
    const urls = [
      'LISTEN_PEER_URLS=http://0.0.0.0:2380',
      'LISTEN_CLIENT_URLS=http://10.0.0.1:2379,http://10.9.0.1:2379',
    ];
    expect(asked(refused(environment('a', variables(...urls))))).toEqual(
      ['b', 'c'].map((name) => `etcd.members.${name}.listen-client-urls`),
    );
  });

  test('that a pillar gives by name are asked for', () => {
    const members = [1, 2, 3].map((n) => ({ name: `m${n}`, host: `db${n}.example` }));
    const pillar = JSON.stringify({ etcd: { server: { enabled: true, bind: { host: 'db1.example' }, members } } });
    const names = [1, 2, 3].map((n) => `etcd.members.m${n}.address`);
    expect(asked(refused(pillar))?.sort()).toEqual(names);
    const { spec } = imported(pillar, ...names.map((name, index) => `${name}=10.0.0.${index + 1}`));
    expect(spec.etcd.members[2].peer).toMatchObject({ address: 'db3.example', listen: ['10.0.0.3'] });
  });

  test('on https are kept where only http is advertised', () => {
    const urls = ['LISTEN_CLIENT_URLS=http://10.0.0.1:2379,https://10.0.0.1:2479', 'AUTO_TLS=true'];
    expect(imported(alone(...urls)).spec.etcd.members[0].client).toMatchObject({
      port: 2479,
      alsoListen: ['http://10.0.0.1:2379'],
      alsoAdvertise: ['http://10.0.0.1:2379'],
    });
  });

  test.each(['http://10.0.0.1:4001', 'https://10.0.0.1:2379'])('that do not serve %s are asked for', (url) => {
    expect(refused(alone(`ADVERTISE_CLIENT_URLS=${url}`))).toContain(`a advertises ${url}, but listens for clients on`);
  });

  test('that are only a socket are named as the cause', () => {
    const text = alone('LISTEN_CLIENT_URLS=unix://etcd.sock:0', 'LISTEN_CLIENT_HTTP_URLS=http://127.0.0.1:2379');
    expect(refused(text)).toMatch(/^input:9: listen-client-urls has only the unix socket unix:..etcd.sock:0, .*\nhint/);
    const { spec } = imported(text, 'etcd.members.a.listen-client-urls=http://10.0.0.1:2379');
    expect(spec.etcd.members[0].client.listen).toEqual(['10.0.0.1']);
  });

  test('of a container are each port that it publishes, and not its own loopback', () => {
    const unit = DOCKER_UNIT.replace('-p 4001:2379', '-p 10.0.0.1:4001-4002:2379-2380 -p 127.0.0.1:4001:2379').replace(
      'peer-urls http://0.0.0.0',
      'peer-urls http://127.0.0.1',
    );
    const [{ peer, client }] = imported(unit).spec.etcd.members;
    expect([client.listen, peer.listen, peer.alsoListen]).toEqual([
      ['10.0.0.1', '127.0.0.1'],
      ['127.0.0.1'],
      undefined,
    ]);
  });
});

describe('trust', () => {
  test.each([
    ['CLIENT_CERT_AUTH=true', 'etcd.trusted-ca-file'],
    ['TRUSTED_CA_FILE=/tls/ca.crt', 'etcd.version'],
    ['TRUSTED_CA_FILE=/tls/ca.crt\nETCD_CA_FILE=/tls/old.crt', 'etcd.trusted-ca-file'],
  ])('is not guessed from %j', (line, name) => {
    expect(asked(refused(`${alone(line)}\n${SECURE}`))).toContain(name);
  });

  test("of clients does not stand in for the peers'", () => {
    const peers = variables(
      'PEER_CERT_FILE=/p.crt',
      'PEER_KEY_FILE=/p.key',
      'TRUSTED_CA_FILE=/ca',
      'CLIENT_CERT_AUTH=1',
    );
    const text = `${environment().replace(/http(:..[\d.]+:2380)/g, 'https$1')}${SECURE}\n${peers}`;
    expect(asked(refused(text))).toEqual(['etcd.peer-trusted-ca-file']);
  });

  test.each(['', '_FILE'])("etcdctl's ETCDCTL_CERT%s is the administrator's certificate", (suffix) => {
    const pair = `ETCDCTL_CERT${suffix}=/tls/ops.crt\nETCDCTL_KEY${suffix}=/tls/ops.key`;
    const { etcd, remarks } = imported(environment('a', `${SECURE}\n${pair}`));
    expect(etcd.tls.client.admin).toEqual({ cert: '/tls/ops.crt', key: '/tls/ops.key' });
    expect(remarks.join()).not.toContain('ETCDCTL');
  });

  test("so is a pillar's", () => {
    const service = { name: 'a', cert_file: '/s.crt', key_file: '/s.key', data_dir: '/d' };
    const pillar = JSON.stringify({ etcd: { service, etcdctl: { cert_file: '/ops.crt', key_file: '/ops.key' } } });
    expect(imported(pillar).etcd.tls.client.admin).toEqual({ cert: '/ops.crt', key: '/ops.key' });
  });

  test("one host's own is given to no other", () => {
    const pair = 'ETCDCTL_CERT=/tls/admin-north.pem\nETCDCTL_KEY=/tls/admin-north-key.pem';
    const { members } = imported(environment('a', `${SECURE}\n${pair}`)).etcd;
    expect([members.a.tls.client.admin.cert, members.b.tls.client.admin]).toEqual(['/tls/admin-north.pem', undefined]);
  });
});

describe('an environment file', () => {
  const STOCK = variables('NAME=default', 'DATA_DIR=/var/lib/etcd/default.etcd', 'MAX_WALS=9');
  const start = (name: string) =>
    `ExecStart=/usr/bin/etcd ${environment(name)
      .trim()
      .split('\n')
      .map((line) => line.replace(/^ETCD_(\w+)/, (_, flag) => `--${flag.toLowerCase().replaceAll('_', '-')}`))
      .join(' ')}\n`;
  const reading = (path: string) => `[Service]\nEnvironmentFile=${path}\n`;

  test.each<[string, Record<string, string>]>([
    ['its unit', { 'etcd.service': reading('/etc/etcd.conf') + start('a'), 'etcd.conf': STOCK }],
    ['a unit that knows it by another name', { saved: STOCK, unit: reading('/etc/etcd.conf') + start('a') }],
    [
      'a drop-in of its unit',
      {
        'lib/etcd.service': `${reading('/etc/default/%p')}ExecStart=/usr/bin/etcd\n`,
        'etc/etcd.service.d/own.conf': `[Service]\nExecStart=\n${start('a')}`,
        'etc/default/etcd': STOCK,
      },
    ],
    [
      "each host's unit",
      { a: reading('/etc/stock') + start('a'), b: reading('/etc/stock') + start('b'), stock: STOCK },
    ],
  ])('loses to the flags of %s', (_, files) => {
    const { etcd, remarks } = imported(files);
    expect([Object.keys(etcd.members), etcd.dataDir, etcd.options['max-wals']]).toEqual([[...'abc'], '/srv/etcd', 9]);
    expect(remarks).toContainEqual(expect.stringContaining(':1: flags override ETCD_NAME and ETCD_DATA_DIR'));
  });

  test("of each host wins over the name in a shared unit's Environment", () => {
    const unit = `${reading('/etc/etcd.env')}Environment=ETCD_NAME=default\nUser=store\nExecStart=/usr/bin/etcd\n`;
    const { etcd } = imported({ unit, 'a.env': environment('a'), 'b.env': environment('b') });
    expect([Object.keys(etcd.members), etcd.user]).toEqual([[...'abc'], 'store']);
  });

  test('applies to the unit that names it, and to no other', () => {
    const files = {
      a: reading('/etc/a.env') + start('a'),
      b: reading('/etc/b.env') + start('b'),
      'a.env': 'ETCD_MAX_WALS=7',
      'b.env': 'ETCD_MAX_WALS=8',
    };
    expect(imported(files).spec.etcd.members.map(({ options }) => options['max-wals'])).toEqual(['7', '8', '7']);
  });

  test("of another member stays that member's", () => {
    const files = { unit: reading('/etc/etcd.conf') + start('a'), 'b.env': environment('b', 'ETCD_MAX_WALS=8') };
    expect(imported(files).spec.etcd.members.map(({ options }) => options['max-wals'])).toEqual([
      undefined,
      '8',
      undefined,
    ]);
  });
});

describe('one message', () => {
  test('asks where to listen in place of a socket, and what to advertise', () => {
    expect(asked(refused(alone('LISTEN_CLIENT_URLS=unix://etcd.sock:0', 'ADVERTISE_CLIENT_URLS=')))).toEqual([
      'etcd.members.a.listen-client-urls',
      'etcd.members.a.advertise-client-urls',
    ]);
  });

  test("asks for a variable and for the other members' addresses", () => {
    const text = environment('a', 'ETCD_DATA_DIR=/srv/$ZONE').replace(/(CLIENT_URLS="http:..)10.0.0/g, '$110.9.0');
    expect(asked(refused(text))?.sort()).toEqual([
      'ZONE',
      'etcd.members.b.clientAddress',
      'etcd.members.c.clientAddress',
    ]);
  });

  test("asks for a model's parameter and for the version of Kubernetes", () => {
    const master = { apiserver: { address: '${_param:vip}' }, etcd: { members: [{ name: 'a', host: '10.0.0.1' }] } };
    const model = (more: object) => JSON.stringify({ parameters: { kubernetes: { master: { ...master, ...more } } } });
    expect(asked(refused(model({})))).toEqual(['vip', 'kubernetes.version']);
    expect(asked(refused(model({ version: '${_param:release}' })))?.sort()).toEqual(['release', 'vip']);
  });

  test('asks for a condition and for what is joined to it, and names what its branch would refuse', () => {
    const said = refused(`$own = $big ? { true => { 'max_wals' => fqdn_rand(9) }, default => {} }
class { 'etcd': * => merge($own, { 'data_dir' => $folder }) }`);
    expect(asked(said)).toEqual(['big', 'folder']);
    expect(said).toMatch(/input:1: the function fqdn_rand is outside the subset .*, and etcd may depend on it/);
  });
});

test.each([
  ['a Compose file', 'version: "3"\nservices:\n  etcd:\n    image: etcd\n    labels: { service: store }\n'],
  ['an Ansible inventory', '[etcd]\ndb[1:3].example\n'],
  ['an Ansible inventory', 'all:\n  children:\n    store:\n      hosts: { db1: }\n'],
  ['an Ansible playbook', '- hosts: store\n  roles: [store]\n'],
  ['no configuration of etcd', 'port 6379\n'],
])('what is %s is named, with `adopt` as the way', (kind, text) => {
  expect(refused(text)).toMatch(new RegExp(`^input: this is ${kind}.*\\nhint: .*quorate adopt HOST`));
});

test("the version of kubeadm's pod is reported if it is too old", () => {
  const pod = POD.replace('  name: store', '  labels: { component: etcd, tier: control-plane }');
  expect(imported(pod.replace('3.5.16', '3.0.17')).remarks.join()).toContain('input:9: etcd 3.0.17 is not supported');
  expect(imported(pod).remarks.join()).not.toContain('not supported');
});

test('where nobody can be asked, as in `adopt`, a warning says what is assumed', () => {
  const place = { file: 'db1' };
  const flags = flagsAt(place, {
    name: 'a',
    'data-dir': '/srv/etcd',
    'initial-cluster': [...'abc'].map((name) => `${name}=http://${name}.example:2380`).join(),
    'listen-peer-urls': 'http://10.0.0.1:2380',
    'listen-client-urls': 'http://10.0.0.1:2379',
    'advertise-client-urls': 'http://a.example:4001',
  });
  const { spec, remarks } = translate({ instances: [{ place, flags }], remarks: [] }, { from: ['db1'] });
  expect(spec.etcd.members.map(({ peer }) => peer.listen)).toEqual([['10.0.0.1'], ['0.0.0.0'], ['0.0.0.0']]);
  expect(spec.etcd.members[0].client).toMatchObject({ port: 4001, listen: ['10.0.0.1'] });
  expect(remarks.map(located)).toEqual(
    expect.arrayContaining([
      'db1: a listens on 10.0.0.1, and nothing says what b has in its place: it will listen on every address',
      expect.stringContaining('it will listen on port 4001 too'),
    ]),
  );
  expect(JSON.stringify(remarks)).not.toContain('--set');
});

describe('what a source takes back or sets apart', () => {
  test('a variable that the unit unsets is not imported', () => {
    const lines = ['LISTEN_CLIENT_URLS=http://0.0.0.0:2379', 'ADVERTISE_CLIENT_URLS=http://10.0.0.1:2379'].map(
      (line) => `Environment=ETCD_${line}`,
    );
    const unit = [
      '[Service]',
      ...lines,
      'UnsetEnvironment=ETCD_LISTEN_CLIENT_URLS ETCD_ADVERTISE_CLIENT_URLS',
      'ExecStart=/usr/bin/etcd --name a',
    ];
    expect(imported(unit.join('\n')).spec.etcd.members[0].client.listen).toEqual(['127.0.0.1']);
  });

  test('a listed member has its own address in host-whitelist', () => {
    const { members } = imported(environment('a', variables('HOST_WHITELIST=10.0.0.1'))).spec.etcd;
    expect(members.map(({ options }) => options['host-whitelist'])).toEqual(members.map(({ peer }) => peer.address));
  });

  test('a container on a network of its own is not taken for one on loopback', () => {
    const command =
      'docker run --network backend quay.io/coreos/etcd:v3.5.30 etcd --name a --listen-client-urls http://0.0.0.0:2379';
    expect(refused(command)).toContain("a network that is not the host's");
  });
});
