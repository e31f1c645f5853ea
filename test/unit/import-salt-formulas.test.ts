import { describe, expect, test } from 'vitest';
import { MASTER, MEMBERS, POOL, server, service } from './import-salt-fixtures.js';
import { ALL_HISTORY, imported, refused } from './import-support.js';

const NEW = 'kubernetes.version=1.34.3';

describe('salt-formula-etcd', () => {
  test("carries the formula's hidden defaults over", () => {
    expect(imported(server()).etcd).toEqual({
      existing: true,
      source: 'package',
      tls: 'none',
      clientPort: 4001,
      dataDir: '/var/lib/etcd/default',
      options: { ...ALL_HISTORY, 'heartbeat-interval': 250, 'election-timeout': 5000 },
      members: MEMBERS,
    });
  });

  test('reports each input that it does not carry over, on its line and without its value', () => {
    const { text, remarks } = imported(`${server('token: $(hunter2)\ntypo: 1')}  monitoring: { a: 1 }\n`);
    expect(remarks.filter((remark) => remark.includes('dropped'))).toEqual([
      'input:10: etcd:server:token is dropped: only a first start reads it',
      'input:11: etcd:server:typo is dropped: import knows no such input of the formula',
      'input:12: etcd:monitoring is dropped: `quorate monitoring DIR` writes the alerts and the dashboard',
    ]);
    expect(text + remarks).not.toContain('hunter2');
  });

  test('keeps port 4001 whatever `port` says', () => {
    const { etcd, remarks } = imported(server().replace('4001', '2379'));
    expect(etcd.clientPort).toBe(4001);
    expect(remarks).toContainEqual(expect.stringContaining('input:7: etcd:server:members:0:port is dropped'));
  });

  test.each([
    ['yes', 'files'],
    ['ON', 'files'],
    ['"false"', 'files'],
    ['OFF', 'none'],
    ['0', 'none'],
    ['', 'none'],
  ])('ssl.enabled: %s gives %s, as in Salt', (written, kind) => {
    const { tls } = imported(server(`ssl:\n  enabled: ${written}`)).etcd;
    expect(tls.type ?? tls).toBe(kind);
  });

  test.each([
    ['pkgs: [etcd-server, python-etcd]', { source: { type: 'package', names: ['etcd-server'] } }],
    ['image: r.example/etcd:v3.4.9', { source: 'package' }],
    [
      'source: { engine: docker_hybrid }\nimage: r.example/etcd:v3.4.9',
      { version: '3.4.9', source: { ref: 'r.example/etcd:v3.4.9' } },
    ],
    ['source: { engine: manual }', { source: 'path' }],
    [
      'source: { engine: archive, etcd_source: "https://me:pw@m.example/e/v3.3.12/etcd-v3.3.12-linux-amd64.tar.gz" }',
      { version: '3.3.12', source: { type: 'release', mirror: 'https://m.example/e' } },
    ],
    [
      'engine: kubernetes\nregistry: r.example\nversion: v3.4.9\nssl: { enabled: true }',
      {
        runtime: { type: 'static-pod' },
        source: { ref: 'r.example/etcd:v3.4.9' },
        tls: 'none',
        service: 'etcd-server',
      },
    ],
  ])('installs as %j says', (lines, expected) => {
    expect(imported(server(lines)).etcd).toMatchObject(expected);
  });

  test('an old image is reported, and --set moves its tag', () => {
    const pillar = server('engine: kubernetes\nimage: r.example:5000/etcd:v3.0.1');
    expect(refused(pillar)).toContain('input:11: etcd 3.0.1 is not supported');
    expect(imported(pillar, 'etcd.version=3.5.16').etcd.source.ref).toBe('r.example:5000/etcd:v3.5.16');
  });

  test('`setup` gives v2 keys', () => {
    const setup =
      'setup:\n  a: { key: /net, value: \'{"a": 1}\' }\n  b: { key: /on, value: yes }\n  c: { key: /m, value: { x: [1] } }';
    expect(imported(server(setup)).etcd.keys).toEqual({
      '/net': { value: '{"a": 1}', api: 'v2' },
      '/on': { value: 'True', api: 'v2' },
      '/m': { value: '{"x": [1]}', api: 'v2' },
    });
  });

  test("a proxy's pillar gives the proxy and the members that it lists", () => {
    const { etcd } = imported(`${server('proxy: true', '10.1.0.7')}linux: { system: { name: edge } }`);
    expect(etcd).toMatchObject({ clientPort: 4001, members: MEMBERS });
    expect(etcd.proxies).toEqual({
      edge: { host: '10.1.0.7', mode: 'v2', port: 2379, listen: ['127.0.0.1'], service: 'etcd' },
    });
    expect(imported(server('proxy: OFF')).etcd.proxies).toBeUndefined();
  });

  test('a sole member on loopback is reached through its listed host', () => {
    const pillar = 'etcd:\n  server:\n    bind: { host: 127.0.0.1 }\n    members: [{ name: db1, host: 10.1.0.1 }]';
    expect(imported(pillar).etcd.members).toEqual({ db1: { host: '10.1.0.1', address: '127.0.0.1' } });
  });

  test('IPv6 addresses get their brackets', () => {
    expect(imported(server().replaceAll('10.1.0.', 'fd00::')).etcd.members.db2).toBe('fd00::2');
  });

  test.each([
    [server('', '0.0.0.0'), 'db1 advertises "0.0.0.0"'],
    [server('', '127.0.0.1'), 'input:5: etcd:server:bind:host is loopback'],
    [server('', '10.9.9.9'), 'which no member has as its host'],
    [server('', '<ADDRESS>').replace('10.1.0.1', '<ADDRESS>'), '--set ADDRESS=VALUE'],
    [server().replace('name: db2, ', ''), 'input:8: etcd:server:members:1 needs a `name` and a `host`'],
    [server().replace('true', 'no'), 'etcd has nothing enabled'],
    [server('ssl: true'), 'input:10: etcd:server:ssl must be a map'],
    [server('enabled: true'), 'input:10: "enabled" is set twice'],
    ['etcd:\n  server:\n    engine: kubernetes', 'etcd:server:members lists no member'],
  ])('refuses the faulty pillar %#', (pillar, message) => {
    expect(refused(pillar)).toContain(message);
  });

  test('later files win, and files for different hosts stay apart', () => {
    const { etcd, remarks } = imported({
      'common.sls': server('pkgs: [old]').replace(/ +bind:\n.*\n/, ''),
      'db1.sls': 'etcd: { server: { bind: { host: 10.1.0.1 } } }',
      'db2.sls': 'etcd: { server: { bind: { host: 10.1.0.2 }, services: [store] } }',
      'db3.sls': 'etcd: { server: { bind: { host: 10.1.0.3 } } }',
      'site.sls': 'etcd: { server: { pkgs: [new] } }',
    });
    expect(etcd.source.names).toEqual(['new']);
    expect(etcd.members).toEqual({ ...MEMBERS, db2: { host: '10.1.0.2', service: 'store' } });
    expect(remarks).toEqual([]);
  });
});

describe('etcd-formula', () => {
  test('one pillar for each host gives one cluster', () => {
    const { etcd, remarks } = imported({ a: service(1), b: service(2), c: service(3) });
    expect(etcd).toEqual({
      options: ALL_HISTORY,
      version: '3.4.23',
      existing: true,
      tls: 'none',
      dataDir: '/srv/etcd',
      install: { prefix: '/usr/local/coreos' },
      members: MEMBERS,
    });
    expect(remarks).toEqual([]);
  });

  test("a version alone gives the formula's default member", () => {
    expect(imported('etcd:\n  lookup:\n    version: 3.3.10\n').etcd).toMatchObject({
      version: '3.3.10',
      tls: 'auto',
      dataDir: '/var/lib/etcd/etcd0',
      members: { etcd0: { address: '127.0.0.1' } },
    });
  });

  test('without a version, the installed binaries stay', () => {
    const pillar = service(1).replace(/ +version.*\n/, '');
    expect(imported(pillar).etcd).toMatchObject({ version: '3.2.24', source: { type: 'path', dir: '/opt/etcd' } });
    expect(imported(pillar, 'etcd.version=3.3.15').etcd.source).toBeUndefined();
  });

  test('translates the installation and the options', () => {
    const more = `  snapshot_count: 5000
  enable-v2: yes
  force_new_cluster: true
lookup: { version: 3.3.1, prefix: /opt/store/, user: store }
service_name: store
dl: { base_uri: 'https://m.example/etcd/' }
linux: { altpriority: 900 }
etcdctl: { username: 'root:hunter2' }`;
    const { etcd, text, remarks } = imported(service(1, more));
    expect(etcd).toMatchObject({
      version: '3.4.23',
      source: { type: 'release', mirror: 'https://m.example/etcd' },
      install: { prefix: '/opt/store', alternatives: 900 },
      user: 'store',
      group: 'etcd',
      service: 'store',
    });
    expect(etcd.options).toEqual({ ...ALL_HISTORY, 'snapshot-count': 5000, 'enable-v2': true });
    expect(remarks).toContainEqual(expect.stringContaining('input:13: force-new-cluster is dropped'));
    expect(text + remarks).not.toContain('hunter2');
  });

  test('`auto_tls: False` does not turn off what the formula calls `auto-tls`', () => {
    const pillar = service(1, '  auto_tls: False').replaceAll('http:', 'https:');
    expect(imported(pillar).etcd.tls).toBe('auto');
    expect(refused(pillar.replace('auto_tls', 'auto-tls'))).toContain('there is no certificate');
  });

  test('a container gets only what the formula passes to it, with paths as the host has them', () => {
    const more = `  snapshot_count: 5000
  cmd_args: --max-wals 9
docker:
  enabled: True
  version: v3.5.16
  environment: [{ ETCD_MAX_SNAPSHOTS: 7 }, TZ=UTC, API_TOKEN=hunter2]
  volumes: ['/mnt/disk/:/srv', '/etc/pki:/etc/ssl:ro']`;
    const { etcd, text } = imported(service(1, more));
    expect(etcd).toMatchObject({
      version: '3.5.16',
      source: { type: 'image', ref: 'quay.io/coreos/etcd:v3.5.16' },
      runtime: { type: 'docker', env: { TZ: 'UTC' }, volumes: ['/etc/pki:/etc/ssl:ro'] },
      service: 'etcd-docker-svc',
      dataDir: '/mnt/disk/etcd',
    });
    expect(etcd.options).toEqual({ ...ALL_HISTORY, 'max-wals': 9, 'max-snapshots': 7 });
    expect(text).not.toContain('hunter2');
  });

  test.each([
    'etcd:\n  cluster:\n    peers: { a: { ip: 10.1.0.1 } }',
    'etcd:\n  version: v3.5.0\n  data_dir: /var/lib/etcd',
    'etcd:\n  lookup:\n    source_version: v3.5.24',
    'etcd:\n  service: { name: etcd, enabled: true }\n  config: { name: a }',
    'etcd:\n  service: { enabled: true }',
  ])("another formula's pillar is no default cluster: %j", (pillar) => {
    expect(refused(pillar)).toContain('the pillar of an unknown formula');
  });
});

describe('salt-formula-kubernetes', () => {
  test('an old version is reported', () => {
    expect(refused(MASTER)).toMatch(/input:4: Kubernetes "v1.2.4" is not supported.*--set kubernetes.version/s);
  });

  test('a master and a pool give a new cluster on the listed etcd', () => {
    const { spec, text, etcd, remarks } = imported({ master: MASTER, pool: POOL }, NEW);
    expect(etcd).toMatchObject({ source: 'path', clientPort: 4001, members: MEMBERS });
    expect(spec.kubernetes).toMatchObject({
      version: '1.34.3',
      endpoint: '10.1.0.100:443',
      port: 443,
      registry: { name: 'registry.k8s.io' },
      network: { type: 'flannel', pods: '10.150.0.0/16', services: '10.96.0.0/16' },
      dns: { domain: 'k8s.example' },
      nodes: [
        { name: 'db1', role: 'control-plane', address: '10.1.0.1' },
        { name: 'db2', role: 'control-plane', address: '10.1.0.2' },
        { name: 'work-1', role: 'worker', address: '10.1.0.9', kubelet: { fileCheckFrequency: '5s' } },
      ],
    });
    expect(spec.kubernetes?.args.apiServer).toEqual({ 'audit-log-maxage': '7' });
    expect(remarks).toContainEqual(expect.stringContaining('master:2: kubernetes:master describes a new cluster'));
    expect(remarks).toContainEqual(expect.stringContaining('master:7: kubernetes:master:admin is dropped'));
    expect(remarks.filter((remark) => remark.includes('no such input'))).toEqual([]);
    expect(text + remarks).not.toContain('hunter2');
  });

  test('the pillar of etcd describes etcd, and its certificates reach the API servers', () => {
    const { etcd, spec } = imported(server('ssl: { enabled: true }') + MASTER, NEW);
    expect(etcd).toMatchObject({ source: 'package', dataDir: '/var/lib/etcd/default' });
    expect(spec.kubernetes?.etcdClient?.cert).toBe('/var/lib/etcd/etcd-client.crt');
    expect(spec.kubernetes?.nodes.map(({ name }) => name)).toEqual(['db1', 'db2', 'db3']);
  });

  test('a pool that names no host goes to the master', () => {
    const pool = POOL.replace('10.1.0.9', '0.0.0.0').replace(/ +host: \{.*\n/, '');
    expect(imported({ MASTER, pool }, NEW).text).toContain('workers:\n    db1: 10.1.0.1\n');
  });

  test('a large fleet gets a range with room for it', () => {
    const pool = (at: number) => POOL.replace('10.1.0.9', `10.2.${at >> 8}.${at % 256}`).replace('Work_1', `w${at}`);
    const files = Object.fromEntries(Array.from({ length: 260 }, (_, at) => [`w${at}`, pool(at)]));
    const { kubernetes } = imported(files, NEW).spec;
    expect([kubernetes?.nodes.length, kubernetes?.network.pods]).toEqual([262, '10.224.0.0/12']);
  });

  test('a network that Quorate does not install is left to the operator', () => {
    const { spec, remarks } = imported(MASTER.replace('flannel', 'opencontrail'), NEW);
    expect(spec.kubernetes?.network).toMatchObject({ type: 'none', pods: '10.150.0.0/16' });
    expect(remarks).toContainEqual(expect.stringContaining('an engine that Quorate does not install'));
  });
});

describe('secrets stay out of the file and the remarks', () => {
  const inContainer = (variable: string) => service(1, `docker: { enabled: true, environment: ['${variable}'] }`);
  const inKey = (key: string, value: string) => server(`setup: { a: { key: ${key}, value: '${value}' } }`);

  test.each([
    ['a proxy with a login', inContainer('HTTPS_PROXY=http://ops:hunter2@proxy:3128')],
    ['a variable of any other name', inContainer('STORE_LOGIN=hunter2')],
    ['a key with a short name', inKey('/db/pass', 'hunter2')],
    ['a key in a folder of secrets', inKey('/secrets/db', 'hunter2')],
    ['a token in a value', inKey('/app', '{"token": "hunter2"}')],
    ['a URL with a password alone', inKey('/cache', 'redis://:hunter2@cache')],
    ['a flag of Kubernetes', MASTER.replace('etcd-servers: x', 'webhook: "https://ops:hunter2@hook"')],
  ])('%s', (_, pillar) => {
    const { text, remarks } = imported(pillar, NEW);
    expect(text + remarks.join()).not.toContain('hunter2');
    expect(remarks.join()).toContain('secret');
  });

  test('but a word that only ends alike is none', () => {
    expect(imported(inKey('/cache/bypass', 'always')).text).toContain('always');
  });
});

test('versions that are too old are told together with the missing values', () => {
  const old = service(1, '  wal_dir: {{ grains.disk }}').replace('3.4.23', '3.1.0');
  expect(refused(old)).toMatch(/etcd\.version=.*grains\.disk=/s);
  const etcd = server('', '{{ grains.address }}');
  expect(refused({ etcd, MASTER })).toMatch(/grains\.address=.*kubernetes\.version=/s);
});
