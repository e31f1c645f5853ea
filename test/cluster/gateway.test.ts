import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { request } from 'node:https';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { VERSIONS } from '../support/builds.js';
import { type PairPaths, pemOf } from '../support/openssl.js';
import { securedCluster } from '../support/secured.js';
import type { Section } from '../support/spec.js';

const PUT = { key: btoa('/app/x'), value: btoa('1') };
const ROLES = { app: { readwrite: ['/app/*'] } };
const USERS = { alice: { roles: ['app'], password: { env: 'ALICE' } }, named: { roles: ['app'] }, idle: {} };

function post(url: string, files: PairPaths & { ca: string }, body: object, token?: string): Promise<string> {
  const headers = token ? { authorization: token } : {};
  const options = { method: 'POST', headers, ...pemOf(files), ca: readFileSync(files.ca), agent: false };
  return new Promise((resolve, reject) => {
    request(url, options, (response) => resolve(text(response)))
      .on('error', reject)
      .end(JSON.stringify(body));
  });
}

test.for([VERSIONS.v34, VERSIONS.v35])(
  'the JSON gateway of %s needs a password and no common name',
  async (version) => {
    const { workspace, converge, address, clientPort } = await securedCluster();
    workspace.env.ALICE = 'hidden';
    const { json } = await converge(1, { version, auth: { enabled: true, roles: ROLES, users: USERS } });
    expect(json.steps).toContainEqual(expect.objectContaining({ action: 'switch-auth', disruptive: false }));
    const url = `https://${address(1)}:${clientPort}`;
    const named = (await workspace.ok('certs', 'issue', 'named', '--out', 'out', '--json')).json;
    const end = new Date(new X509Certificate(readFileSync(named.cert)).validTo).toISOString();
    expect(named).toMatchObject({ endpoints: [url], notAfter: end });
    const { stdout, stderr } = await workspace.ok('certs', 'issue', 'web', '--out', 'out', '--no-common-name');
    expect(stderr).toMatch(new RegExp(`Endpoints: ${url}\nExpires: +\\d{4}-`));
    const [cert = '', key = '', ca = '', ...rest] = stdout.trim().split('\n');
    expect(rest).toEqual([]);

    const [web, login] = [
      { cert, key, ca },
      { name: 'alice', password: 'hidden' },
    ];
    expect(await post(`${url}/v3/auth/authenticate`, named, login)).toContain('CommonName');
    expect(await post(`${url}/v3/kv/put`, web, PUT)).toMatch(/permission denied|user name is empty/);
    const { token } = JSON.parse(await post(`${url}/v3/auth/authenticate`, web, login));
    await post(`${url}/v3/kv/put`, web, PUT, token);
    expect(await workspace.etcdctl('get', '/app/x', '--print-value-only')).toBe('1\n');
  },
);

test('the plan names the clients that auth shuts out', async () => {
  const { workspace, converge, spec } = await securedCluster();
  workspace.env.ALICE = 'hidden';
  const clients = {
    named: 'localhost',
    idle: 'localhost',
    stranger: 'localhost',
    known: 'localhost',
    web: 'localhost',
  };
  const nameless = { ...clients, web: { host: 'localhost', commonName: false } };
  const subject = () =>
    new X509Certificate(readFileSync(workspace.path('state/quorate/test/config/client-web/client.pem'))).subject;
  async function warningsOf(etcd: Section): Promise<string> {
    workspace.write(spec(1, etcd));
    const { json } = await workspace.ok('plan', '--json');
    expect(json.steps.at(-1)).toMatchObject({ action: 'switch-auth', disruptive: true });
    return json.warnings.join('\n');
  }
  const shutOut = (warnings: string) => [...warnings.matchAll(/shuts out the client (\w+)/g)].map(([, name]) => name);
  await converge(1, { clients, auth: { roles: ROLES, users: { known: { roles: ['app'] } } } });
  const auth = { enabled: true, roles: ROLES, users: USERS };

  const hasty = await warningsOf({ clients: nameless, auth });
  expect(shutOut(hasty)).toEqual(['idle', 'stranger', 'web']);
  expect(hasty).toContain('loses its name only in this run');
  expect(hasty).toContain('The JSON gateway will refuse named and known');

  await converge(1, { clients: nameless });
  expect(subject()).toBe('O=quorate-client');
  expect(shutOut(await warningsOf({ clients: nameless, auth }))).toEqual(['idle', 'stranger']);
  expect(await warningsOf({ clients: nameless, auth: { enabled: true } })).toContain(
    'web: its certificate names no user',
  );
  await converge(1, { clients });
  expect(subject()).toBe('CN=web');
});
