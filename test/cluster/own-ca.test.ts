import { readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { VERSIONS } from '../support/builds.js';
import { concatenate, type PairPaths, type Request } from '../support/openssl.js';
import { run } from '../support/run.js';
import { securedCluster } from '../support/secured.js';
import type { Section } from '../support/spec.js';

type Cluster = Awaited<ReturnType<typeof securedCluster>>;

const RSA = 'TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256';
const ECDSA = 'TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256';

/** A signing CA, below a policy CA, below a root. */
async function hierarchy(
  { workspace, make }: Cluster,
  requests: Partial<Record<'root' | 'policy' | 'signing', Request>> = {},
) {
  const root = await make('root', undefined, requests.root);
  const policy = await make('policy', root, { ca: true, ...requests.policy });
  const signing = await make('signing', policy, { ca: true, ...requests.signing });
  const cert = concatenate(workspace.path('chain.crt'), signing.cert, root.cert, policy.cert);
  return { root, tls: { type: 'managed', ca: { cert, key: signing.key } } };
}

async function refusalOf({ workspace, spec }: Cluster, etcd: Section) {
  workspace.write(spec(3, etcd));
  return (await workspace.quorate('plan', '--json')).json.error;
}

async function handshakes({ address, clientPort }: Cluster, { cert, key }: PairPaths, ca: string, ...flags: string[]) {
  const own = ['-cert', cert, '-key', key, '-CAfile', ca, '-verify_return_error', ...flags];
  return (
    (await run('openssl', ['s_client', '-connect', `${address(1)}:${clientPort}`, ...own], { input: '' })).code === 0
  );
}

test('members send their intermediates, and get them without a restart', async () => {
  const cluster = await securedCluster();
  const { workspace, converge } = cluster;
  const { root, tls } = await hierarchy(cluster);
  const etcd = { tls: { ...tls, trust: [root.cert] } };
  await converge(2, etcd);
  const { json: app } = await workspace.ok('certs', 'issue', 'app', '--out', 'app', '--json');
  expect(await cluster.admits({ ...app, ca: root.cert })).toBe(true);
  expect(await cluster.admits(app)).toBe(true);
  expect(await handshakes(cluster, app, root.cert)).toBe(true);

  const pids = await cluster.pids();
  const { certificates } = (await workspace.ok('certs', 'list', '--json')).json;
  for (const { path } of certificates.filter(({ path }: Section) => path)) {
    const [leaf, ...rest] = readFileSync(path, 'utf8').split(/(?=-----BEGIN)/);
    expect(rest).toHaveLength(3);
    writeFileSync(path, `${leaf}${rest.at(-1)}`);
  }
  expect(await handshakes(cluster, app, root.cert)).toBe(false);
  const { json } = await converge(2, etcd);
  expect(json.steps.map(({ action }: Section) => action)).toEqual(Array(6).fill('certificate'));
  expect(await handshakes(cluster, app, root.cert)).toBe(true);
  expect(await cluster.pids()).toEqual(pids);
});

test.for<[string, Parameters<typeof hierarchy>[1], RegExp]>([
  ['is for servers only', { signing: { usages: 'serverAuth' } }, /^the members .*purpose for a client/],
  ['is for clients only', { signing: { usages: 'clientAuth' } }, /^the members .*purpose/],
  ['is not valid yet', { signing: { from: 5 } }, /^the members .*not yet valid/],
  [
    'may not sign a name',
    { signing: { nameConstraints: 'permitted;DNS:corp.example' } },
    /subtree violation for localhost$/,
  ],
  [
    'constrains directory names',
    { signing: { nameConstraints: 'excluded;dirName:other\n[other]\nO=Other\n[extensions]' } },
    /^the members .*etcd cannot check/,
  ],
  ['is signed with SHA-1', { signing: { digest: 'sha1' } }, /^the members .*signed with SHA-1/],
  ['has an expired parent', { policy: { to: -1 } }, /^a client .*expired/],
  ['is too far below its root', { root: { pathLength: 1 } }, /^a client .*path length/],
  [
    'has a root that excludes a name',
    { root: { nameConstraints: 'excluded;DNS:localhost' } },
    /^a client .*for localhost$/,
  ],
])('a CA that %s is refused by the plan', async ([, requests, message]) => {
  const cluster = await securedCluster();
  const { tls } = await hierarchy(cluster, requests);
  expect(await refusalOf(cluster, { tls })).toMatchObject({
    code: 'ca-unfit',
    message: expect.stringMatching(message),
  });
});

test('a CA whose parent was signed with SHA-1 serves those who trust it directly', async () => {
  const cluster = await securedCluster();
  const { tls } = await hierarchy(cluster, { policy: { digest: 'sha1' } });
  await cluster.converge(1, { tls });
  const { json: app } = await cluster.workspace.ok('certs', 'issue', 'app', '--out', 'app', '--json');
  expect(await cluster.admits(app)).toBe(true);
});

test('a chain with a gap draws a warning that names what is missing', async () => {
  const cluster = await securedCluster();
  const { root, tls } = await hierarchy(cluster);
  const [signing] = readFileSync(tls.ca.cert, 'utf8').split(/(?=-----BEGIN)/);
  writeFileSync(tls.ca.cert, signing + readFileSync(root.cert, 'utf8'));
  cluster.workspace.write(cluster.spec(3, { tls }));
  expect((await cluster.workspace.ok('plan', '--json')).json.warnings.join()).toContain('lacks CN=policy');
});

test('options that would refuse the managed certificates are refused by the plan', async () => {
  const cluster = await securedCluster();
  for (const option of ['peer-cert-allowed-cn', 'peer-cert-allowed-hostname', 'client-cert-allowed-hostname']) {
    const error = await refusalOf(cluster, { options: { [option]: 'etcd.example' } });
    expect(error).toMatchObject({ code: 'certificate', message: expect.stringContaining(option) });
  }
  const named = Object.entries(cluster.spec(3).etcd.members).map(([name, member]) => [
    name,
    { ...member, sans: ['etcd.example'] },
  ]);
  const options = { 'peer-cert-allowed-hostname': 'other.example,etcd.example' };
  expect(await refusalOf(cluster, { members: Object.fromEntries(named), options })).toBeUndefined();
});

test('a cipher list has to fit the keys', async () => {
  const cluster = await securedCluster();
  const { workspace, converge, make } = cluster;
  const ca = await make('ca');
  const files = await cluster.files('member', ca, { keyType: 'rsa' });
  const listing = (list: string, more: Section = {}) => ({ options: { 'cipher-suites': list }, ...more });
  const mixed = { tls: { peer: 'managed', client: files } };
  for (const [etcd, key] of [
    [listing(RSA), 'ECDSA key of the client'],
    [listing('TLS_AES_128_GCM_SHA256', { tls: 'auto' }), 'ECDSA key of the client'],
    [listing('TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA'), 'HTTP/2'],
    [listing(ECDSA, mixed), 'RSA key of the client'],
    [listing(RSA, { ...mixed, version: VERSIONS.v34 }), 'ECDSA key of the peer'],
  ] as const) {
    expect(await refusalOf(cluster, etcd)).toMatchObject({
      code: 'cipher-suites',
      message: expect.stringContaining(key),
    });
  }
  await converge(1, listing(RSA, mixed));
  expect(await handshakes(cluster, files, ca.cert, '-tls1_2')).toBe(true);
  workspace.write(cluster.spec(1, listing(ECDSA)));
  expect((await workspace.quorate('plan', '--json')).json.error.message).toContain('until it is replaced');
});
