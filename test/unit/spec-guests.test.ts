import { expect, test } from 'vitest';
import { parseSpec } from '../../src/spec/load.js';

const parse = (etcd) =>
  parseSpec(
    JSON.stringify({
      name: 'prod',
      ssh: { user: 'ops' },
      etcd: { version: '3.5.16', members: { m: '10.0.0.1' }, ...etcd },
    }),
    'quorate.yaml',
  );

test('guests take the source and TLS of the members, and a gateway lends them its names', () => {
  const { etcd } = parse({
    source: 'package',
    clients: { app: '10.0.0.5' },
    proxies: { edge: { host: '10.0.0.4', mode: 'gateway', sans: 'etcd.example' } },
  });
  expect(etcd.clientsAndProxies).toMatchObject([
    {
      name: 'edge',
      role: 'proxy',
      service: 'etcd-proxy',
      user: 'etcd',
      source: { type: 'package' },
      client: { port: 2379 },
    },
    { name: 'app', role: 'client', user: 'ops', client: { tls: { type: 'managed' } } },
  ]);
  expect(etcd.members[0].sans).toEqual(['10.0.0.4', 'etcd.example']);
});

test.each([
  [{ clients: { m: '10.0.0.5' } }, /name m is used twice/],
  [{ clients: { app: { host: '10.0.0.5', tls: 'none' } } }, /would not accept/],
  [{ clients: { app: null } }, /host is required/],
  [{ proxies: { edge: '10.0.0.1' } }, /port 2379 is needed by both/],
  [{ proxies: { edge: { host: '10.0.0.4', mode: 'v2' } } }, /do not serve the v2 API/],
  [{ version: '3.6.1', proxies: { edge: { host: '10.0.0.4', mode: 'v2' } } }, /has no v2 proxy/],
  [{ options: { 'client-crl-file': '/crl' }, proxies: { edge: '10.0.0.4' } }, /would let in clients/],
  [{ auth: { enabled: true }, proxies: { edge: '10.0.0.4' } }, /auth is enabled, and edge is a gRPC proxy/],
  [{ runtime: 'docker' }, /runs an image/],
  [{ source: 'image' }, /needs `ref` or `archive`/],
  [{ source: 'package', install: { prefix: '/opt/etcd' } }, /takes no prefix/],
  [{ options: { 'wal-dir': 'wal' } }, /absolute path/],
  [{ options: { 'wal-dir': '/var/lib/etcd/prod/wal' } }, /overlaps/],
])('%j is refused', (etcd, message) => {
  expect(() => parse(etcd)).toThrow(message);
});
