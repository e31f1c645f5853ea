import { describe, expect, test } from 'vitest';
import { CATALOG, CLUSTER, LAYER, PROFILE, PROFILE_LAYER } from './import-samples.js';
import { ALL_HISTORY, imported, refused } from './import-support.js';

const MEMBERS = { a: '10.0.0.1', b: '10.0.0.2', c: '10.0.0.3' };
const OPEN = "listen_peer_urls => 'http://0.0.0.0:2380'";
const declared = (parameters: string, before = '') => `${before}class { 'etcd':\n${parameters}\n}\n`;

describe('manifests', () => {
  test("carry over the module's defaults", () => {
    expect(imported('include etcd').etcd).toEqual({
      existing: true,
      source: 'package',
      tls: 'none',
      extraUrls: {
        peer: ['http://127.0.0.1:7001'],
        client: ['http://127.0.0.1:4001'],
        advertise: ['http://localhost:4001'],
      },
      dataDir: '/var/lib/etcd/default.etcd',
      options: { ...ALL_HISTORY, 'snapshot-count': 10000, 'enable-v2': true },
      members: { default: 'localhost' },
    });
  });

  test.each([
    'include ::etcd',
    "include 'etcd', ntp",
    "contain('etcd')",
    "class{'::etcd':}",
    'class { etcd: ; }',
    'node default { include etcd }',
    "create_resources('class', { 'etcd' => {} })",
  ])('declare the class with %s', (text) => expect(imported(text).text).toBe(imported('include etcd').text));

  test('ask for the facts and keys that etcd depends on, and no others', () => {
    expect(
      refused(PROFILE, 'profile::store::members={a: 10.0.0.1}'),
    ).toBe(`input:7: the value of networking.ip is needed
input:21: the value of hostname is needed
hint: Run the command again with --set hostname=VALUE --set networking.ip=VALUE`);
    expect(refused(PROFILE)).toContain('input:3: the value of profile::store::members is needed');
  });

  test('give the cluster of a profile, with its Hiera data and keys', () => {
    expect(
      imported({ 'store.pp': PROFILE, 'common.yaml': PROFILE_LAYER }, 'fqdn=a.example', 'ipaddress=10.0.0.1').etcd,
    ).toEqual({
      version: '3.4.23',
      existing: true,
      source: 'package',
      tls: 'none',
      listen: { client: ['0.0.0.0'] },
      dataDir: '/srv/etcd',
      options: { ...ALL_HISTORY, 'snapshot-count': 5000, 'max-wals': 9, 'enable-v2': true },
      members: MEMBERS,
      keys: {
        '/app/network': { value: '{ "Network": "10.1.0.0/16" }', api: 'v2' },
        '/app/retired': { absent: true, api: 'v2' },
      },
    });
  });

  test('ask for a condition that decides a value, or the class itself', () => {
    const text = declared(
      'data_dir => $dir, wal_dir => "/wal/${::zone}"',
      "if $::osfamily == 'debian' { $dir = '/a' } else { $dir = file('x') }\n",
    );
    expect(refused(text)).toContain('--set osfamily=VALUE --set zone=VALUE');
    expect(imported(text, 'os.family=Debian', 'zone=z').etcd.dataDir).toBe('/a');
    expect(refused(text, 'osfamily=RedHat', 'zone=z')).toMatch(
      /^input:1: the function file is outside the subset.*\nhint: .*puppet catalog find NODE/,
    );
    expect(refused("if $facts['store'] { include etcd }")).toContain('the value of store is needed');
    expect(refused("if $facts['store'] { include etcd }", 'store=false')).toContain(
      'nothing here declares the class etcd',
    );
  });

  test('give one member for each node, and for each file', () => {
    const node = (name: string) =>
      declared(
        `${OPEN}, etcd_name => $hostname, advertise_client_urls => "http://\${::ipaddress}:2379", initial_cluster => '${CLUSTER}', max_wals => ${name.charCodeAt(0)}`,
      );
    const text = [...'abc'].map((name) => `node '${name}.example' {\n${node(name)}}`).join('\n');
    expect(refused(text)).toContain('--set a.example:ipaddress=VALUE --set b.example:ipaddress=VALUE');
    const wals = (result: ReturnType<typeof imported>) =>
      result.spec.etcd.members.map(({ options }) => options['max-wals']);
    expect(
      wals(imported(text, ...Object.entries(MEMBERS).map(([name, ip]) => `${name}.example:ipaddress=${ip}`))),
    ).toEqual(['97', '98', '99']);
    expect(wals(imported(text, 'hostname=b', 'ipaddress=10.0.0.2'))).toEqual(['98', '98', '98']);
    const files = Object.entries(MEMBERS).map(([name, ip]) => [
      name,
      `$hostname = ${name}\n$ipaddress = '${ip}'\n${node(name)}`,
    ]);
    expect(wals(imported(Object.fromEntries(files)))).toEqual(['97', '98', '99']);
  });

  test('without a name keep every member in default.etcd', () => {
    const text = declared(
      `${OPEN}, initial_advertise_peer_urls => 'http://10.0.0.1:2380', initial_cluster => '${CLUSTER}'`,
    );
    expect(imported(text).etcd.dataDir).toBe('/var/lib/etcd/default.etcd');
  });

  test('merge, and the later wins', () => {
    const { etcd } = imported({ one: declared("etcd_name => 'a', max_wals => 7"), two: declared('max_wals => 8') });
    expect([etcd.dataDir, etcd.options['max-wals']]).toEqual(['/var/lib/etcd/a.etcd', 8]);
  });

  test.each([
    ["ensure => 'latest'", { version: 'latest', source: 'package' }],
    [
      "ensure => '3.2.21-1.el7', package_name => 'etcd3'",
      { version: '3.2.21', source: { type: 'package', names: ['etcd3'] } },
    ],
    ['manage_package => false', { source: 'path' }],
    ['service_ensure => stopped', { members: { default: { host: 'localhost', state: 'stopped' } } }],
    [`cluster_enabled => false, initial_cluster => '${CLUSTER}'`, { members: { default: 'localhost' } }],
    ["* => { 'data_dir' => '/srv/x' } + { max_wals => 9 }", { dataDir: '/srv/x', options: { 'max-wals': 9 } }],
  ])('translate %s', (parameters, expected) => expect(imported(declared(parameters)).etcd).toMatchObject(expected));

  test('give secrets with similar keys a variable each, and one key the same on every node', () => {
    const keys = "etcd_key { ['/db/password', '/db-password', '/DB/password']: value => 'hunter1' }";
    const { etcd, remarks } = imported({ one: `include etcd\n${keys}`, two: keys });
    expect(Object.values(etcd.keys)).toEqual(
      ['KEY_DB_PASSWORD', 'KEY_DB_PASSWORD_2', 'KEY_DB_PASSWORD_3'].map((env) => ({ env, api: 'v2' })),
    );
    expect(remarks.join()).toContain('"/db-password" is taken for a secret');
  });

  test('keep secrets out', () => {
    const text = `include etcd
etcd_key { '/a': value => Sensitive('hunter1'), username => 'root', password => 'hunter2' }
etcd_key { '/db/password': value => 'hunter3' }
etcd_key { '/b': value => lookup('sealed') }`;
    const result = imported({ 'site.pp': text, 'common.yaml': 'sealed: ENC[PKCS7,hunter4]' });
    expect(Object.values(result.etcd.keys)).toEqual(
      ['KEY_A', 'KEY_DB_PASSWORD', 'KEY_B'].map((env) => ({ env, api: 'v2' })),
    );
    expect(JSON.stringify(result)).not.toContain('hunter');
  });

  test.each([
    [
      declared("etcd_listen_client_urls => 'x'"),
      'input:2: the class etcd of puppet-etcd has no parameter "etcd_listen_client_urls"\nhint: Did you mean listen_client_urls?',
    ],
    [declared("config => { 'name' => 'a' }"), 'hint: For another module than puppet-etcd'],
    [declared("etcd_name => generate('/bin/uuidgen')"), 'input:2: the function generate is outside the subset'],
    [declared("etcd_name => 'a'\n  debug => true"), 'input:3: invalid Puppet: expected "," or "}"'],
    [declared("etcd_name => 'a"), "input:2: invalid Puppet: expected a closing '"],
    [declared("ensure => '2.3.7'"), 'input:2: etcd 2.3.7 is not supported'],
    [declared('ensure => absent'), 'input:2: ensure is absent'],
    [declared('') + declared(''), 'input:4: the class etcd is declared a second time'],
    ["include etcd\n@@etcd_key { '/a': value => 'b' }", 'input:2: a virtual or exported resource is outside'],
    ["include etcd\n3.times |$n| { etcd_key { '/a': value => 'b' } }", 'input:2: the function times is outside'],
    ['class etcd { }', 'this defines the class etcd itself'],
    [`include etcd\n$a = ${'['.repeat(100)}`, 'deeper than the limit of 64 levels'],
    [`include etcd\n$a = 1${' + 1'.repeat(5000)}`, 'deeper than the limit of 64 levels'],
    ['include etcd\ndefine again { again { $title: } }\nagain { x: }', 'deeper than the limit of 64 levels'],
    [`include etcd\n$a = ['x']\n${'$a = [$a, $a]\n'.repeat(40)}`, 'larger than the limit of 2097152 characters'],
    [
      `include etcd\n$a = [1,2,3,4,5,6,7,8]\n${'$a.each |$x| {'.repeat(9)}${'}'.repeat(9)}`,
      'more than the limit of 1000000 steps',
    ],
    [`include etcd\n$a = '${'a'.repeat(60)}!' =~ /^(a+)+$/`, 'longer than the limit of 2 s'],
  ])('refuse what cannot be read (%#)', (text, problem) => expect(refused(text)).toContain(problem));
});

describe('the guess at a proxy', () => {
  const text = (list: string, more = '') =>
    declared(`initial_cluster => '${list}', listen_client_urls => 'http://0.0.0.0:2379', ${more}`);
  const ELEVEN = 'x=http://10.0.0.11:2380';
  /** What only the member's own file would say. */
  const ofMember = (host = '10.0.0.11', scheme = 'http') => [
    'etcd.members.x.listen-peer-urls=http://10.0.0.11:2380',
    `etcd.members.x.listen-client-urls=${scheme}://10.0.0.11:2379`,
    `etcd.members.x.advertise-client-urls=${scheme}://${host}:2379`,
  ];

  test("leaves the members' own URLs to be asked for", () => {
    const said = refused(text(ELEVEN), 'ipaddress=10.0.0.1');
    for (const answer of ofMember()) expect(said).toContain(`--set ${answer}`);
  });

  test('compares whole addresses', () => {
    expect(imported(text(ELEVEN), 'ipaddress=10.0.0.1', ...ofMember()).etcd).toMatchObject({
      proxies: { proxy1: { host: '10.0.0.1', mode: 'v2' } },
      members: { x: '10.0.0.11' },
    });
    expect(imported(text(ELEVEN), 'ipaddress=10.0.0.11').etcd.proxies).toBeUndefined();
    expect(
      imported(text('x=http://db1.example.org:2380'), 'fqdn=db1.example', ...ofMember('db1.example.org')).etcd.proxies
        .db1.host,
    ).toBe('db1.example');
  });

  test("gives the members the proxy's TLS", () => {
    const secured = text(
      ELEVEN,
      "proxy => 'on', cert_file => '/c', key_file => '/k', trusted_ca_file => '/ca'",
    ).replace('http://0', 'https://0');
    expect(imported(secured, 'etcd.version=3.5.16', ...ofMember('10.0.0.11', 'https')).etcd.tls).toEqual({
      client: { type: 'files', cert: '/c', key: '/k', ca: '/ca' },
      peer: 'none',
    });
  });

  test('needs a fact only if nothing else decides', () => {
    expect(refused(text(ELEVEN))).toContain('input:2: the value of networking.ip is needed');
    expect(imported(text(ELEVEN, "etcd_name => 'x'")).etcd.proxies).toBeUndefined();
    expect(imported(text(ELEVEN, "proxy => 'readonly'"), ...ofMember()).etcd.proxies.proxy1.mode).toBe('v2-readonly');
  });
});

describe('Hiera layers', () => {
  const facts = ['fqdn=a.example', 'trusted.certname=a.example'];

  test('stand alone, with their interpolations', () => {
    expect(refused(LAYER)).toContain('--set networking.hostname=VALUE --set fqdn=VALUE --set trusted.certname=VALUE');
    expect(imported(LAYER, ...facts).etcd).toMatchObject({
      clientPort: 4001,
      options: { debug: true },
      members: { b: { host: 'b.example', dataDir: '/var/lib/etcd/b.etcd' } },
    });
  });

  test('win over earlier ones, and lose to the manifest and to --set', () => {
    const files = {
      'common.yaml': `${LAYER}etcd::max_wals: 7\netcd::max_snapshots: 7`,
      'own.yaml': 'store::port: 4002',
      'site.pp': declared('max_wals => 8'),
    };
    expect(imported(files, ...facts, 'etcd::max_snapshots=9').etcd).toMatchObject({
      clientPort: 4002,
      options: { 'max-wals': 8, 'max-snapshots': 9 },
    });
  });

  test('give one member for each host, with the facts that its file is named after', () => {
    const own = [...'abc'].map((name) => [
      `nodes/${name}.example.yaml`,
      `etcd::etcd_name: ${name}\netcd::max_wals: ${name.charCodeAt(0)}`,
    ]);
    const { members } = imported({ 'common.yaml': LAYER, ...Object.fromEntries(own) }).etcd;
    expect(members.c).toEqual({ host: 'c.example', dataDir: '/var/lib/etcd/c.etcd', options: { 'max-wals': 99 } });
  });

  test('of another module are refused, and stray keys reported', () => {
    expect(refused('etcd::config:\n  name: a\n')).toContain('input:1: etcd::config is no parameter of puppet-etcd');
    expect(imported('etcd::etcd_name: a\netcd::nmae: b').remarks).toContain(
      'input:2: etcd::nmae is dropped: the class etcd has no such parameter',
    );
  });

  test.each(["'no'", '*word', '!!str no'])('keep %s as text', (written) => {
    expect(Object.keys(imported(`word: &word 'no'\netcd::etcd_name: ${written}`).etcd.members)).toEqual(['no']);
  });

  test('cannot refer to themselves', () => {
    expect(refused(`etcd::etcd_name: "%{lookup('etcd::etcd_name')}"`)).toContain('deeper than the limit');
  });
});

describe('catalogs', () => {
  test('need no facts, and may follow a notice', () => {
    const result = imported(`\u001b[mNotice: Compiled catalog for a.example\u001b[0m\n${CATALOG}`);
    expect(result.etcd).toMatchObject({
      members: { b: { host: '10.0.0.2' } },
      keys: { '/app/licence': { env: 'KEY_APP_LICENCE' } },
    });
    expect(JSON.stringify(result)).not.toContain('hunter');
  });

  test('of a node without etcd, or cut short, are refused', () => {
    expect(refused(CATALOG.replaceAll('Etcd', 'Other'))).toContain('neither the class etcd nor an etcd_key');
    expect(refused(CATALOG.slice(0, -20))).toContain('this catalog is not valid JSON');
  });
});

describe("a host's own layer that names no member", () => {
  const layers = {
    'common.yaml': `etcd::etcd_name: '%{hostname}'
etcd::initial_cluster: [db1=http://db1.example:2380, db2=http://db2.example:2380, db3=http://db3.example:2380]
etcd::advertise_client_urls: 'http://%{fqdn}:2379'
etcd::listen_peer_urls: http://0.0.0.0:2380
`,
    'nodes/db1.example.yaml': 'etcd::data_dir: /one',
    'nodes/db2.example.yaml': 'etcd::data_dir: /two',
  };

  test('applies to that host alone', () => {
    expect(imported(layers).spec.etcd.members.map(({ dataDir }) => dataDir)).toEqual(['/one', '/two', '/one']);
  });

  test('is left out, with a remark, where another host is asked for', () => {
    const { etcd, remarks } = imported(layers, 'fqdn=db1.example');
    expect(etcd.dataDir).toBe('/one');
    expect(remarks).toContain('nodes/db2.example.yaml: this layer is left out: it is for another host than db1');
  });
});
