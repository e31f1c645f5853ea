import { describe, expect, test } from 'vitest';
import { CLUSTER, environment } from './import-samples.js';
import { ALL_HISTORY, imported, refused } from './import-support.js';

/** A member that is alone, with these variables after its own. */
const alone = (...lines: string[]) =>
  environment('a', ['ETCD_INITIAL_CLUSTER=', ...lines.map((line) => `ETCD_${line}`)].join('\n'));
const HTTPS = ['ADVERTISE_CLIENT_URLS=https://10.0.0.1:2379', 'LISTEN_CLIENT_URLS=https://0.0.0.0:2379'];
const PAIR = ['CERT_FILE=/c.pem', 'KEY_FILE=/k.pem'];

describe('several files', () => {
  test('merge, and the later wins', () => {
    expect(imported({ one: environment(), two: 'ETCD_DATA_DIR=/new' }).etcd.dataDir).toBe('/new');
    expect(imported({ two: 'ETCD_DATA_DIR=/new', one: environment() }).etcd.dataDir).toBe('/srv/etcd');
    expect(imported({ one: environment(), two: 'data-dir: /new' }).etcd.dataDir).toBe('/new');
    expect(Object.keys(imported({ one: alone(), two: 'ETCD_NAME=z' }).etcd.members)).toEqual(['z']);
  });

  test('share what names no member, and keep what differs', () => {
    const { etcd } = imported({
      all: 'ETCD_MAX_WALS=9\nETCD_CORS=*',
      a: environment('a'),
      b: environment('b', 'ETCD_MAX_WALS=7'),
    });
    expect(etcd.options).toEqual({ ...ALL_HISTORY, cors: '*' });
    expect(etcd.members.b).toEqual({ host: '10.0.0.2', options: { 'max-wals': 7 } });
  });

  test('of different clusters are refused', () => {
    expect(refused({ a: environment(), x: 'ETCD_NAME=x\nETCD_INITIAL_CLUSTER=x=http://10.1.0.1:2380' })).toContain(
      'x:2: this is another cluster than that of a',
    );
  });

  test('of unknown kinds are each named', () => {
    expect(refused({ a: 'redis:\n  port: 6379\n', b: '', c: 'name: prod\netcd:\n  members: {}\n' })).toContain(
      'a: this is no configuration of etcd that import knows\nb: the file is empty\nc: this is a Quorate file already',
    );
  });
});

describe('members', () => {
  test('that are only listed get their own name and address in paths', () => {
    const { members } = imported(
      environment('a', 'ETCD_DATA_DIR=/data/a.etcd\nETCD_WAL_DIR=/wal/10.0.0.1/10.0.0.11'),
    ).etcd;
    expect(members.c).toEqual({
      host: '10.0.0.3',
      dataDir: '/data/c.etcd',
      options: { 'wal-dir': '/wal/10.0.0.3/10.0.0.11' },
    });
  });

  test('that are only listed follow the first to https, although the list was left as it was', () => {
    const text = environment('a', 'ETCD_PEER_AUTO_TLS=true').replace(/(PEER_URLS=")http/g, '$1https');
    const { etcd, remarks } = imported(text);
    expect(etcd.tls).toEqual({ client: 'none', peer: 'auto' });
    expect(remarks[0]).toBe(
      'input:5: a advertises https://10.0.0.1:2380, but initial-cluster has http://10.0.0.1:2380',
    );
  });

  test('on one host have their client ports asked for, and get services of their own', () => {
    const list = 'a=http://10.0.0.1:2380,b=http://10.0.0.1:2480,c=http://10.0.0.1:2580';
    const text = alone(`INITIAL_CLUSTER=${list}`, 'DATA_DIR=/srv/a', 'LISTEN_CLIENT_URLS=http://10.0.0.1:2379');
    const suggested = refused(text).match(/(?<=--set )\S+/g) ?? [];
    expect(suggested).toHaveLength(4);
    expect(imported(text, ...suggested).etcd.members.c).toEqual({
      host: '10.0.0.1',
      clientPort: 2579,
      peerPort: 2580,
      dataDir: '/srv/c',
      service: 'etcd-c',
    });
  });

  test('on several hosts that serve loopback alone go on doing so', () => {
    const { spec } = imported(environment('a', 'ETCD_LISTEN_CLIENT_URLS=\nETCD_ADVERTISE_CLIENT_URLS='));
    for (const { client } of spec.etcd.members)
      expect(client).toMatchObject({ address: 'localhost', listen: ['127.0.0.1'] });
  });

  test('that advertise loopback, and listen on more, go on doing so until they are given an address', () => {
    const urls = 'ETCD_LISTEN_CLIENT_URLS=http://0.0.0.0:2379\nETCD_ADVERTISE_CLIENT_URLS=http://localhost:2379';
    const { etcd, remarks } = imported(environment('a', urls));
    expect([etcd.listen, etcd.members.a.clientAddress]).toEqual([{ client: ['0.0.0.0'] }, 'localhost']);
    expect(remarks).toContain('input:9: clients are told a loopback URL, although other hosts are served too');
    expect(imported(environment('a', urls), 'etcd.members.a.address=10.0.0.1').etcd.members.a).toBe('10.0.0.1');
  });

  test('that advertise more than they listen on keep both', () => {
    const { spec, remarks } = imported(environment('a', 'ETCD_LISTEN_CLIENT_URLS=http://127.0.0.1:2379'));
    expect(spec.etcd.members.map(({ client }) => [client.listen, client.alsoAdvertise])).toEqual(
      [1, 2, 3].map((i) => [['127.0.0.1'], [`http://10.0.0.${i}:2379`]]),
    );
    expect(remarks).toContainEqual(
      expect.stringContaining('is advertised, but etcd listens on http://127.0.0.1:2379 only'),
    );
  });

  test.each(['http://127.0.0.1:2380', 'http://10.0.0.1:2390', ''])(
    'that listen for peers on %j are asked where',
    (urls) => {
      expect(refused(environment('a', `ETCD_LISTEN_PEER_URLS=${urls}`))).toMatch(
        /a has the peer URL http:..10.0.0.1:2380, but .*--set etcd.members.a.listen-peer-urls=http:..10.0.0.1:2380/s,
      );
    },
  );

  test('that joined have the others asked for', () => {
    expect(refused(alone('INITIAL_CLUSTER_STATE=existing'))).toMatch(
      /^input:9: this member joined.*--set etcd.initial-cluster=/s,
    );
  });

  test('must be in the initial cluster', () => {
    expect(refused(environment('d'))).toContain('input:1: initial-cluster has no member "d"');
  });

  test('found by discovery must be listed', () => {
    const text = alone('DISCOVERY=https://discovery.example/6a28e078895c5ec7');
    expect(refused(text)).toContain('input:9: the members find each other by discovery');
    const result = imported(text, `etcd.initial-cluster=${CLUSTER}`);
    expect(Object.keys(result.etcd.members)).toEqual(['a', 'b', 'c']);
    expect(JSON.stringify(result)).not.toContain('6a28e078');
  });

  test('may be IPv6 addresses', () => {
    expect(imported(environment().replace(/10\.0\.0\.(\d)/g, '[FD00:0::$1]')).etcd.members).toEqual({
      a: 'fd00::1',
      b: 'fd00::2',
      c: 'fd00::3',
    });
  });

  test('keep further ports', () => {
    const urls = 'http://10.0.0.1:4001,http://10.0.0.1:2379';
    const { etcd } = imported(alone(`LISTEN_CLIENT_URLS=${urls}`, `ADVERTISE_CLIENT_URLS=${urls}`));
    expect([etcd.clientPort, etcd.listen]).toEqual([undefined, { client: ['10.0.0.1'] }]);
    expect(etcd.extraUrls).toEqual({ client: ['http://10.0.0.1:4001'], advertise: ['http://10.0.0.1:4001'] });
  });

  test.each(['0.0.0.0', '[::]', 'x.x.x.x', 'YOUR_IP', 'CHANGEME'])('cannot advertise %s', (address) => {
    const text = alone(`ADVERTISE_CLIENT_URLS=http://${address}:2379`);
    expect(refused(text)).toMatch(
      /^input:9: a advertises .*\nhint: Give its address with --set etcd.members.a.address=/,
    );
    expect(imported(text, 'etcd.members.a.address=10.0.0.1').etcd.members).toEqual({ a: '10.0.0.1' });
  });

  test.each(['<ip>', '{{ip}}', '"{{ ip }}"'])('have the placeholder %s asked for', (placeholder) => {
    const text = alone(`ADVERTISE_CLIENT_URLS=http://${placeholder}:2379`);
    expect(refused(text)).toContain('input:9: the value of ip is needed');
    expect(imported(text, 'ip=10.0.0.1').etcd.members).toEqual({ a: '10.0.0.1' });
  });

  test('are told apart from proxies', () => {
    const proxy = `ETCD_PROXY=on\nETCD_LISTEN_CLIENT_URLS=http://10.0.0.9:4001\nETCD_INITIAL_CLUSTER=${CLUSTER}`;
    const proxies = (...set: string[]) => imported({ proxy, a: environment() }, ...set).etcd.proxies;
    expect(proxies()).toEqual({
      proxy1: { host: '10.0.0.9', mode: 'v2', port: 4001, listen: ['10.0.0.9'], service: 'etcd' },
    });
    expect(proxies('etcd.version=3.6.0').proxy1.mode).toBeUndefined();
  });
});

describe('TLS', () => {
  test('follows the scheme, not the certificates', () => {
    expect(imported(alone(...PAIR))).toMatchObject({
      etcd: { tls: 'none' },
      remarks: ['input:9: cert-file is dropped: the client URL is plain http'],
    });
    expect(imported(alone(...HTTPS, 'AUTO_TLS=1')).etcd.tls).toEqual({ client: 'auto', peer: 'none' });
    expect(refused(alone(...HTTPS))).toContain('the client URL is https, but there is no certificate and key');
  });

  test.each([
    ['3.3.15', 'false', false],
    ['3.3.15', 'true', undefined],
    ['3.4.23', 'false', undefined],
  ])('in etcd %s with client-cert-auth %s gives clientAuth %s', (version, flag, clientAuth) => {
    const text = alone(...HTTPS, ...PAIR, 'TRUSTED_CA_FILE=/ca.pem', `CLIENT_CERT_AUTH=${flag}`);
    expect(imported(text, `etcd.version=${version}`).etcd.tls.client).toEqual({
      type: 'files',
      cert: '/c.pem',
      key: '/k.pem',
      ca: '/ca.pem',
      clientAuth,
    });
  });
});

describe('options', () => {
  test("leave out etcd's defaults, and follow the version", () => {
    const text = alone(
      'HEARTBEAT_INTERVAL=100',
      'DEBUG=true',
      'ENABLE_V2=true',
      'SNAPSHOT_COUNT=10000',
      'MAX_WALS=010',
    );
    expect(imported(text, 'etcd.version=3.2.21').etcd.options).toEqual({
      ...ALL_HISTORY,
      debug: true,
      'snapshot-count': 10000,
      'max-wals': 8,
    });
    expect(imported(text, 'etcd.version=v3.6.0')).toMatchObject({
      remarks: ['input:11: enable-v2 is dropped: etcd 3.6.0 does not have it'],
    });
    expect(imported(text, 'etcd.version=v3.6.0').etcd.options).toEqual({
      ...ALL_HISTORY,
      'log-level': 'debug',
      'max-wals': 8,
    });
  });

  test.each([
    [[], '0'],
    [['AUTO_COMPACTION_RETENTION=0'], '0'],
    [['AUTO_COMPACTION_RETENTION=72'], '72'],
    [['AUTO_COMPACTION_MODE=revision'], '0'],
    [['AUTO_COMPACTION_MODE=revision', 'AUTO_COMPACTION_RETENTION=1000'], '1000'],
  ])('keep the history that %j keeps', (lines, retention) => {
    expect(imported(alone(...lines)).spec.etcd.members[0]?.options['auto-compaction-retention']).toBe(retention);
  });

  test('that the file finds unworkable are kept, unchecked', () => {
    const { etcd, remarks } = imported(alone('HEARTBEAT_INTERVAL=5'));
    expect([etcd.options, etcd.extraOptions]).toEqual([ALL_HISTORY, { 'heartbeat-interval': 5 }]);
    expect(remarks).toContainEqual(expect.stringContaining('heartbeat-interval must be at least 10ms'));
  });

  test('that etcd would refuse are refused with their line', () => {
    expect(refused(alone('SNAPSHOT_COUNT=many'))).toContain('input:9: snapshot-count must be a whole number');
  });

  test('never hold force-new-cluster or a secret', () => {
    const text = `${alone('FORCE_NEW_CLUSTER=true', 'ROOT_PASSWORD=hunter2', 'INITIAL_CLUSTER_TOKEN=hunter3')}\nETCDCTL_USER=root:hunter4`;
    const result = imported(text);
    expect(result.text).not.toContain('force');
    expect(JSON.stringify(result)).not.toContain('hunter');
    expect(result.remarks.map((remark) => remark.split(':')[1])).toEqual(['9', '10', '11', '12']);
    expect(refused(alone('ADVERTISE_CLIENT_URLS=http://root:hunter5@10.0.0.1'))).not.toContain('hunter');
  });
});

test('an etcd older than 3.2 is reported', () => {
  expect(refused(alone('VERSION=2.3.7'))).toContain('input:9: etcd 2.3.7 is not supported');
  expect(imported(alone('VERSION=2.3.7'), 'etcd.version=3.3.15').etcd.version).toBe('3.3.15');
});

test('a value that nothing uses is reported', () => {
  expect(imported(alone(), 'hostnmae=a').remarks).toEqual(['--set hostnmae: nothing in the files uses it']);
});

test("a file's name and values stay text", () => {
  const { text, spec } = imported({ 'x\nssh: { user: evil }\n\u001b[2J': alone(`CORS='a: #b\u009b\u001b "c"'`) });
  expect(spec.ssh.user).toBeUndefined();
  expect(spec.etcd.members[0].options.cors).toBe('a: #b\u009b\u001b "c"');
  expect(text.replaceAll('\n', '')).not.toMatch(/\p{Cc}/u);
});

describe('paths of certificates', () => {
  const named = (cert: string, key = '/tls/key.pem') =>
    imported(`ETCD_NAME=m1
ETCD_DATA_DIR=/srv/etcd
ETCD_INITIAL_CLUSTER=m1=http://db1.example:2380,m2=http://db2.example:2380,m3=http://db3.example:2380
ETCD_LISTEN_CLIENT_URLS=https://0.0.0.0:2379
ETCD_ADVERTISE_CLIENT_URLS=https://db1.example:2379
ETCD_CERT_FILE=${cert}
ETCD_KEY_FILE=${key}
ETCD_LISTEN_PEER_URLS=http://0.0.0.0:2380`);

  test("follow a listed member's short host name", () => {
    const { etcd, remarks } = named('/tls/db1.pem');
    expect(etcd.members.m2.tls.client.cert).toBe('/tls/db2.pem');
    expect(remarks.join()).not.toMatch(/same path|private key/);
  });

  test.each(['/tls/node01.pem', '/tls/box7.pem', '/tls/member-north.pem', '/tls/host1/server.pem'])(
    "are asked for where %s seems to be one host's own",
    (cert) => expect(() => named(cert)).toThrow("input:6: cert-file seems to be m1's own, and nothing gives m2's"),
  );

  test.each(['/tls/server.pem', '/etc/k8s/x509/etcd-rsa2048.pem', '/opt/etcd-v3.5.1/server-2024.crt'])(
    'are shared where %s names no host',
    (cert) => expect(named(cert).etcd.tls.client.cert).toBe(cert),
  );

  test('are reported where they seem to be mixed up', () => {
    expect(named('/tls/own.key', '/tls/own.crt').remarks).toContain(
      'input:6: cert-file is named like a private key, and key-file is not',
    );
  });
});
