import { describe, expect, test } from 'vitest';
import { parseSpec } from '../../src/spec/load.js';
import { complaintsOf, FILE, fileWith, membersOf } from './spec-support.js';

const THREE = { a: '10.0.0.1', b: '10.0.0.2', c: '10.0.0.3' };
const local = (host: string) => ({ host, clientAddress: '127.0.0.1' });
const LOCAL = { a: local('10.0.0.1'), b: local('10.0.0.2'), c: local('10.0.0.3') };
const kubernetes = (host: string) => ({ kubernetes: { version: '1.31.0', controlPlane: { ctl: host } } });

describe('what is advertised must be listened on', () => {
  test.each([
    [{ listen: { client: ['127.0.0.1'] } }, /tells clients to connect to 10.0.0.1.*`clientAddress: 127.0.0.1`/],
    [{ listen: { client: ['127.0.0.1', '::1'] }, members: { a: 'db.example' } }, /on 127.0.0.1 and ::1 only/],
    [{ listen: { client: ['10.0.0.1'] }, members: { a: local('10.0.0.1') } }, /connect to 127.0.0.1/],
    [{ listen: { client: ['127.0.0.2'] }, members: { a: 'localhost' } }, /connect to localhost/],
    [{ listen: { client: ['127.0.0.1'] }, extraUrls: { client: ['https://10.0.0.1:4001'] } }, /tells clients/],
    [{ members: { ...THREE, b: { host: '10.0.0.2', listen: { peer: ['127.0.0.1'] } } } }, /b tells peers/],
    [{ members: LOCAL, clients: { app: '10.0.0.9' } }, /which app cannot reach/],
    [{ members: LOCAL, proxies: { edge: '10.0.0.9' } }, /which edge cannot reach/],
  ])('%j is refused', (etcd, complaint) => {
    expect(complaintsOf(fileWith(etcd))[0]).toMatch(complaint);
  });

  test.each([
    { listen: { client: ['192.168.0.1'], peer: ['192.168.0.1'] }, members: THREE },
    { listen: { client: ['::'], peer: ['0.0.0.0'] }, members: THREE },
    { listen: { client: ['127.0.0.1'] }, extraUrls: { client: ['https://10.0.0.1:2379'] } },
    { listen: { peer: ['127.0.0.1'] } },
    { members: LOCAL, clients: { app: '10.0.0.2' } },
  ])('%j is allowed', (etcd) => {
    expect(complaintsOf(fileWith(etcd))).toEqual([]);
  });

  test('loopback serves only the control planes on the hosts of members', () => {
    const etcd = { version: '3.5.30', members: LOCAL };
    expect(complaintsOf(fileWith(etcd, kubernetes('10.0.0.1')))).toEqual([]);
    expect(complaintsOf(fileWith(etcd, kubernetes('10.0.0.9')))[0]).toMatch(/which ctl cannot reach/);
  });
});

test('Kubernetes needs room for its largest objects', () => {
  const etcd = { version: '3.5.30', options: { 'max-request-bytes': '64KiB' } };
  expect(complaintsOf(fileWith(etcd))).toEqual([]);
  expect(complaintsOf(fileWith(etcd, kubernetes('10.0.0.1')))).toEqual([expect.stringContaining('at least 1MiB')]);
});

describe('history', () => {
  const RETENTION = 'auto-compaction-retention';

  test.each([
    [{}, '1h'],
    [{ runtime: 'process' }, '1h'],
    [{ version: undefined, source: 'path' }, '1h'],
    [{ version: 'latest', source: 'package' }, '1h'],
    [{ options: { 'auto-compaction-mode': 'periodic' } }, '1h'],
    [{ version: '3.2.26', existing: true }, '1'],
    [{ options: { [RETENTION]: 0 } }, '0'],
    [{ options: { [RETENTION]: 1000, 'auto-compaction-mode': 'revision' } }, '1000'],
    [{ extraOptions: { [RETENTION]: '5m' } }, undefined],
    [{ runtime: 'external' }, undefined],
  ])('under %j, the retention among the options is %s', (etcd, retention) => {
    expect(membersOf(fileWith(etcd))[0]?.options[RETENTION]).toBe(retention);
  });

  test("one member's retention is not the others', and proxies have none", () => {
    const members = { ...THREE, a: { host: '10.0.0.1', options: { [RETENTION]: '8h' } } };
    const { etcd } = parseSpec(fileWith({ members, proxies: { edge: '10.0.0.9' } }), FILE);
    const retentions = [...etcd.members, ...etcd.clientsAndProxies].map(({ options }) => options[RETENTION]);
    expect(retentions).toEqual(['8h', '1h', '1h', undefined]);
  });

  test.each(['options', 'extraOptions'])('counted in revisions under %s, has no default', (key) => {
    expect(complaintsOf(fileWith({ [key]: { 'auto-compaction-mode': 'revision' } }))).toEqual([
      expect.stringContaining('nothing says how many revisions'),
    ]);
  });
});
