import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { CLUSTER, CONFIG, DOCKER_UNIT, environment, POD, SCRIPT, UNIT } from './import-samples.js';
import { ALL_HISTORY, imported, refused } from './import-support.js';

const MEMBERS = { a: '10.0.0.1', b: '10.0.0.2', c: '10.0.0.3' };

describe('environment files', () => {
  test('give a short file', () => {
    expect(imported({ 'a.env': environment('a'), 'b.env': environment('b'), 'c.env': environment('c') })).toMatchObject(
      {
        remarks: [],
        text: `# From a.env, b.env and c.env.
# Read \`quorate plan\`, then take the cluster over with \`quorate apply --allow adopt\`.
name: etcd # hosts record the cluster under this name: choose it before the first apply
etcd:
  existing: true # never create this cluster
  source: path # the binaries that the hosts have
  tls: none # after the takeover, \`managed\` moves to mutual TLS
  dataDir: /srv/etcd
  options:
    auto-compaction-retention: 0 # etcd keeps all history, as now; without this line it keeps an hour
  members:
    a: 10.0.0.1
    b: 10.0.0.2
    c: 10.0.0.3
`,
      },
    );
  });

  test.each<[string, (text: string) => string]>([
    ['CRLF and a byte order mark', (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`],
    ['export and tabs', (text) => text.replace(/^ETCD/gm, '\texport\tETCD')],
    ['single quotes', (text) => text.replaceAll('"', "'")],
    ['no quotes, and spaces after commas', (text) => text.replaceAll('"', '').replaceAll(',', ', ')],
    ['spaces around =', (text) => text.replace(/^(\w+)=/gm, '$1 = ')],
    ['comments and headings', (text) => `[member]\n; it's old\n#[Cluster]\n${text.replaceAll('\n', " # it's set\n")}`],
    ['trailing commas', (text) => text.replace(/(\d)"$/gm, '$1,"')],
    ['continuations', (text) => text.replaceAll(',', ',\\\n')],
    ['values over several lines', (text) => text.replaceAll(',', ',\n  ')],
    ['semicolons', (text) => text.replaceAll('\n', ';\n')],
    ['variables', (text) => `IP=10.0.0.1\n${text.replaceAll('//10.0.0.1', '//$IP')}`],
    ['empty values', (text) => `ETCD_WAL_DIR=\nETCD_CORS=""\n${text}`],
  ])('mean the same with %s', (_, change) => {
    const { text, remarks } = imported(change(environment()));
    expect(text).toBe(imported(environment()).text);
    expect(remarks).toEqual([expect.stringContaining('only initial-cluster names b and c')]);
  });

  test('take flags from DAEMON_ARGS', () => {
    expect(imported(environment('a', 'DAEMON_ARGS="--max-wals 9 --enable-pprof"')).etcd.options).toEqual({
      ...ALL_HISTORY,
      'max-wals': 9,
      'enable-pprof': true,
    });
  });

  test('ask only for what matters, all at once, and run nothing', () => {
    const text = `TOKEN=$(uuidgen)
IP=$(ip -4 addr show | awk '/inet/ { print $2 }')
ETCD_NAME=$(hostname)
ETCD_INITIAL_CLUSTER_TOKEN=$TOKEN-$SALT
ETCD_DATA_DIR=/srv/\${ZONE}
ETCD_ADVERTISE_CLIENT_URLS=http://$IP:2379
ETCD_LISTEN_CLIENT_URLS=http://$IP:2379
`;
    expect(refused(text)).toBe(`input:2: the value of IP is needed
input:3: the value of hostname is needed
input:5: the value of ZONE is needed
hint: Run the command again with --set hostname=VALUE --set ZONE=VALUE --set IP=VALUE`);
    expect(imported(text, 'IP=10.0.0.9', 'hostname=db9', 'ZONE=east').etcd).toMatchObject({
      dataDir: '/srv/east',
      members: { db9: { host: '10.0.0.9', peerAddress: 'localhost' } },
    });
  });

  test('do not guess at a condition', () => {
    for (const lines of ['case $HOST in\n  db*) ETCD_NAME=b;;\nesac', '[ -f /b ] && ETCD_NAME=b'])
      expect(refused(environment('a', lines))).toContain('the value of ETCD_NAME is needed');
    const text = environment('a', 'if [ -d /ssd ]; then\n  ETCD_DATA_DIR=/ssd/etcd\nfi\nETCD_MAX_WALS=9');
    expect(refused(text)).toContain('input:9: the value of ETCD_DATA_DIR is needed');
    expect(imported(text, 'ETCD_DATA_DIR=/ssd/etcd').etcd).toMatchObject({
      dataDir: '/ssd/etcd',
      options: { 'max-wals': 9 },
    });
  });

  test.each([
    ['ETCD_NAME="a\n', 'input:1: what opens here has no closing "'],
    ['ETCD_NAME=a\nETCD_DATA_DIR /srv\n', 'input:2: this line is neither an assignment nor a command'],
    ['ETCD_NAME=a\nETCD_DATA_DIR=<%= @dir %>', 'input:2: this is a template'],
    ['ETCD_NAME=\uFDD0', 'the file holds binary data'],
    ['#ETCD_NAME="default"\n', "nothing gives a member's name, URLs or data directory"],
    ['ETCD_NAME=a\nETCD_PEER_ADDR=10.0.0.1:7001', 'input:2: peer-addr is a setting of etcd 0.4'],
    [`ETCD_NAME=a\nA=xxxxxxxx\n${'A=$A$A\n'.repeat(40)}`, 'more than the limit of 2097152 characters'],
    [`ETCD_NAME=${'${A:-'.repeat(100)}`, 'deeper than the limit of 64 levels'],
  ])('refuse damaged text (%#)', (text, problem) => expect(refused(text)).toContain(problem));
});

describe('etcd.conf.yml', () => {
  test('gives options, addresses and TLS for each side', () => {
    const { etcd } = imported(CONFIG);
    expect(etcd.options).toEqual({
      ...ALL_HISTORY,
      'snapshot-count': 5000,
      'grpc-keepalive-timeout': '30s',
      'log-outputs': 'stderr',
    });
    expect(etcd.members.b).toEqual({
      host: 'b.example',
      tls: {
        client: { type: 'files', cert: '/etc/etcd/b.example.pem', key: '/etc/etcd/key.pem', ca: '/etc/etcd/ca.pem' },
        peer: 'auto',
      },
    });
  });

  test('means the same as JSON', () => {
    expect(imported(JSON.stringify(parse(CONFIG), null, '\t')).text).toBe(imported(CONFIG).text);
  });

  test('reports what etcd would ignore, and a key set twice', () => {
    expect(imported(`${CONFIG}cert-file: /x.pem\nsnapshot_count: 1\ndata-dir: /srv/new\n`)).toMatchObject({
      etcd: { dataDir: '/srv/new' },
      remarks: [
        expect.stringContaining('input:10: only initial-cluster'),
        'input:22: cert-file is dropped: etcd reads it only under a transport-security section',
        'input:23: snapshot_count is dropped: etcd has no such option',
        'input:24: "data-dir" is set twice: the later counts',
      ],
    });
  });

  test('overrules everything once a unit points at it', () => {
    const unit = '[Service]\nUser=etcd\nExecStart=/usr/bin/etcd --config-file /etc/etcd.yml --max-wals 9\n';
    expect(refused(unit)).toContain('input:3: etcd takes all its settings from "/etc/etcd.yml"');
    const { etcd, remarks } = imported({ 'etcd.yml': CONFIG, unit });
    expect(etcd.options['max-wals']).toBeUndefined();
    expect(remarks).toContain('unit:3: max-wals is dropped: beside a configuration file, etcd ignores it');
  });
});

describe('units', () => {
  const PACKAGED = `[Service]
Environment=DAEMON_ARGS= ETCD_NAME=%H ETCD_DATA_DIR=%S/etcd/default
EnvironmentFile=-/etc/default/%p
User=etcd
ExecStart=/usr/bin/etcd $DAEMON_ARGS
`;

  test('give the service, its user, its limits and the flags in every spelling', () => {
    const { etcd, remarks } = imported({ 'store.service': UNIT });
    expect(etcd).toEqual({
      version: '3.5.16',
      existing: true,
      source: { type: 'path', dir: '/opt/etcd-v3.5.16' },
      runtime: {
        type: 'systemd',
        after: ['srv.mount'],
        directives: { LimitNOFILE: '1048576', Nice: '-10' },
        env: { GOMAXPROCS: '2' },
      },
      tls: 'none',
      dataDir: '/srv/etcd',
      service: 'store',
      user: 'store',
      options: { ...ALL_HISTORY, 'enable-pprof': true },
      members: MEMBERS,
    });
    expect(remarks[0]).toBe("store.service:6: Quorate writes a unit of its own, without this one's Type");
  });

  test('may have their backslashes doubled', () => {
    expect(imported(UNIT.replaceAll('\\', '\\\\')).text).toBe(imported(UNIT).text);
  });

  test('lose to their environment file, in whichever order the two are named', () => {
    for (const files of [
      { unit: PACKAGED, env: environment() },
      { env: environment(), unit: PACKAGED },
    ])
      expect(imported(files).etcd).toEqual(imported(environment()).etcd);
  });

  test('ask for the environment file and the host name that they rely on', () => {
    expect(refused(PACKAGED)).toContain('input:3: etcd also reads "/etc/default/etcd", which is not among the files');
    expect(refused({ unit: PACKAGED, env: '#ETCD_NAME=default\n' })).toContain(
      'unit:2: the value of hostname is needed',
    );
  });

  test('are changed by drop-ins', () => {
    const dropIn =
      '[Service]\nNice=\nExecStart=\nExecStart=/usr/bin/etcd --name a --initial-cluster ${PEERS} --listen-peer-urls http://0.0.0.0:2380\nWorkingDirectory=/srv\n';
    const { etcd } = imported({ 'etcd.service': UNIT, 'etcd.service.d/new.conf': dropIn });
    expect(etcd.runtime.directives).toEqual({ LimitNOFILE: '1048576' });
    expect([etcd.source, etcd.options, etcd.members.a.dataDir]).toEqual(['path', ALL_HISTORY, '/srv/a.etcd']);
  });

  test('are followed into a shell', () => {
    const unit = `[Service]
EnvironmentFile=/etc/etcd/etcd.conf
ExecStart=/bin/bash -c "GOMAXPROCS=$(nproc) /usr/bin/etcd --name=\\"\${ETCD_NAME}\\" --max-wals=9 2>&1 | logger"
`;
    expect(imported({ unit, env: environment() }).etcd).toMatchObject({
      user: 'root',
      options: { 'max-wals': 9 },
      members: MEMBERS,
    });
  });

  test('in a folder for each host stay with that host', () => {
    const dropIn = (count: number) => `[Service]\nEnvironment=ETCD_MAX_WALS=${count}\n`;
    const files = {
      unit: PACKAGED,
      'a/env': environment('a'),
      'a/x.conf': dropIn(7),
      'b/env': environment('b'),
      'b/x.conf': dropIn(8),
      'c/env': environment('c'),
    };
    expect(imported(files).spec.etcd.members.map(({ options }) => options['max-wals'])).toEqual(['7', '8', undefined]);
  });

  test.each([
    ['ExecStart=/usr/bin/etcd --name a\n  --data-dir /srv', 'input:3: this flag belongs to no command'],
    ['ExecStart=/opt/start.sh', 'input:2: the unit runs "/opt/start.sh", in which no etcd is to be seen'],
    ['ExecStart=/usr/bin/etcd --name a b', "input:2: a word here is neither one of etcd's flags nor its value"],
    ['ExecStart=/usr/bin/etcd --name a \\\n --max-wals', 'input:3: --max-wals has no value'],
  ])('refuse %j', (lines, problem) => expect(refused(`[Service]\n${lines}\n`)).toContain(problem));
});

describe('containers', () => {
  test('in a unit give the image, and the paths and ports that the host sees', () => {
    const { etcd, remarks } = imported(DOCKER_UNIT);
    expect(etcd).toEqual({
      version: '3.5.16',
      existing: true,
      source: { type: 'image', ref: 'registry.example/etcd:v3.5.16' },
      runtime: { type: 'docker', volumes: ['/etc/ssl/certs:/etc/ssl/certs:ro'] },
      tls: 'none',
      clientPort: 4001,
      listen: { peer: ['0.0.0.0'], client: ['0.0.0.0'] },
      dataDir: '/srv/etcd/a',
      service: 'store',
      user: 'root',
      options: { ...ALL_HISTORY, 'snapshot-count': 5000 },
      members: { a: '10.0.0.1' },
    });
    expect(remarks).toContain('input:5: "--memory" of docker run is dropped');
  });

  test('in a wrapper script are joined with the unit and the environment file', () => {
    const wrapper =
      '#!/bin/bash\n/usr/bin/podman run \\\n --env-file=/etc/etcd.env --net=host -v /srv:/srv:rw \\\n etcd:latest etcd "$@"\n';
    const unit = '[Service]\nExecStart=/usr/local/bin/etcd --max-wals 9\n';
    expect(imported({ unit, wrapper, env: environment() }).etcd).toMatchObject({
      runtime: 'podman',
      options: { 'max-wals': 9 },
      members: MEMBERS,
    });
    expect(refused({ unit, wrapper })).toContain('wrapper:3: etcd also reads "/etc/etcd.env"');
  });

  test('say when the data would end with the container', () => {
    expect(imported(DOCKER_UNIT.replace('-v /srv/etcd:/data:z', '')).remarks).toContain(
      'input:6: data-dir lies inside the container, on no volume of the host',
    );
  });

  test('in a static pod give the same', () => {
    expect(imported(POD).etcd).toMatchObject({
      version: '3.5.16',
      runtime: { type: 'static-pod', cpu: '200m' },
      dataDir: '/mnt/disk/data',
      service: 'store',
      options: { 'snapshot-count': 5000 },
      members: { a: '10.0.0.1' },
    });
  });

  test('say when their name cannot be kept', () => {
    expect(imported(POD.replace('name: store', 'name: my store')).remarks).toContain(
      'input:9: "my store" cannot be a service\'s name, so it becomes etcd',
    );
  });

  test('in a pod may be started by a shell', () => {
    const pod = parse(POD);
    Object.assign(pod.spec.containers[0], {
      command: [
        '/bin/sh',
        '-c',
        `exec etcd --name b --initial-cluster ${CLUSTER} --listen-peer-urls http://0.0.0.0:2380 1>>/log 2>&1`,
      ],
      args: [],
    });
    expect(Object.keys(imported(JSON.stringify(pod)).etcd.members)).toEqual(['a', 'b', 'c']);
  });

  test('of kubeadm are left to it', () => {
    const { etcd } = imported(POD.replace('  name: store', '  labels: { component: etcd, tier: control-plane }'));
    expect([etcd.runtime, etcd.source, etcd.dataDir]).toEqual(['external', undefined, '/mnt/disk/data']);
  });

  test('of something else are refused', () => {
    expect(refused(POD.replace('kind: Pod', 'kind: StatefulSet'))).toContain(
      'input:2: this is a manifest of Kubernetes, but not of a pod',
    );
    expect(refused(POD.replaceAll('etcd', 'nginx'))).toContain('no container of this pod runs etcd');
  });
});

test('a script gives the command that it ends in', () => {
  expect(imported(SCRIPT)).toMatchObject({
    etcd: { dataDir: '/srv/etcd', members: { a: { host: '10.0.0.1', clientAddress: '127.0.0.1' } } },
    remarks: [
      'input:5: initial-cluster-token is dropped: only a first start reads it',
      'input:6: http://10.0.0.1:2379 is advertised, but etcd listens on http://127.0.0.1:2379 only: http://127.0.0.1:2379 is advertised too',
    ],
  });
});

test('a container that is named after its unit gives the service', () => {
  expect(imported({ 'store.service': DOCKER_UNIT.replace('--name store', '--name %n') }).etcd.service).toBe('store');
});

test('the host name that a unit asks for also says which machine it is', () => {
  const unit = '[Service]\nEnvironment=ETCD_NAME=%H ETCD_DATA_DIR=/srv/etcd\nExecStart=/usr/bin/etcd\n';
  expect(imported(unit, 'hostname=db1').etcd.members).toEqual({ db1: { host: 'db1', address: 'localhost' } });
});

test("a shell's arithmetic is asked for by its variable", () => {
  expect(refused(environment('a', 'ETCD_SNAPSHOT_COUNT=$((5 * 1000))'))).toContain('--set ETCD_SNAPSHOT_COUNT=VALUE');
});

test("a volume's folder may end in a slash", () => {
  const unit = DOCKER_UNIT.replace('/srv/etcd:', '/srv/etcd/:').replace('--name a', '--name a --wal-dir /data/wal');
  expect(imported(unit).etcd.options['wal-dir']).toBe('/srv/etcd/wal');
});

test.each(['sh', 'ash', 'zsh'])('%s in a unit expands its own variables', (shell) => {
  const unit = `[Service]\nExecStart=/bin/${shell} -c 'DIR=/srv/etcd; exec etcd --name a --data-dir $DIR'\n`;
  expect(imported(unit).etcd.dataDir).toBe('/srv/etcd');
});
