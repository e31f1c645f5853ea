import { expect, test } from 'vitest';
import { leastEtcdFor } from '../../src/catalog/kubernetes-versions.js';
import { parseSpec } from '../../src/spec/load.js';
import { complaintsOf, FILE, fileWith } from './spec-support.js';

const file = (kubernetes = {}, etcd = {}) =>
  fileWith(
    { version: '3.5.30', ...etcd },
    { kubernetes: { version: '1.34.3', controlPlane: { ctl01: '10.0.0.1' }, ...kubernetes } },
  );
const read = (text) => parseSpec(text, FILE).kubernetes;
const RESERVED = 'node-role.kubernetes.io/control-plane:NoSchedule';

test('the defaults', () => {
  expect(read(file({ workers: { cmp01: 'db2' } }))).toMatchObject({
    port: 6443,
    registry: { name: 'registry.k8s.io', plainHttp: false },
    network: { type: 'bridge', pods: '10.244.0.0/16', services: '10.254.0.0/16' },
    dns: { domain: 'cluster.local' },
    nodes: [
      { name: 'ctl01', role: 'control-plane', address: '10.0.0.1', taints: [RESERVED], source: { type: 'package' } },
      { name: 'cmp01', role: 'worker', address: undefined, taints: [] },
    ],
  });
});

test.each([
  ['there are no workers', {}],
  ['it is a worker too', { workers: { ctl01: '10.0.0.1', cmp01: '10.0.0.2' } }],
  ['its host is a worker under another name', { workers: { cmp01: '10.0.0.1' } }],
])('a control plane takes pods where %s', (_, kubernetes) => {
  const nodes = read(file(kubernetes)).nodes.filter(({ host }) => host.name === '10.0.0.1');
  expect(nodes).toMatchObject([{ name: 'ctl01', role: 'control-plane', taints: [] }]);
});

test("fields keep YAML's types, and flags and labels their text", () => {
  const { nodes, args } = read(`${fileWith({ version: '3.5.30' })}kubernetes:
  version: 1.34.3
  controlPlane: { ctl01: a }
  kubelet: { maxPods: 50, failSwapOn: no, kubeReserved: { cpu: "1" }, mode: 0644, list: [1.5] }
  args: { apiServer: { v: 2, tls-min-version: 1.30, enable-admission-plugins: [A, B] } }
  workers: { cmp01: { host: b, labels: { rack: 010 }, kubelet: { maxPods: 9 } } }
`);
  expect(nodes[0].kubelet).toEqual({
    maxPods: 50,
    failSwapOn: false,
    kubeReserved: { cpu: '1' },
    mode: '0644',
    list: [1.5],
  });
  expect([nodes[1].kubelet.maxPods, nodes[1].labels]).toEqual([9, { rack: '010' }]);
  expect(args.apiServer).toEqual({ v: '2', 'tls-min-version': '1.30', 'enable-admission-plugins': 'A,B' });
});

test.each([
  ['k8s.example', 'k8s.example:6443'],
  ['https://K8s.example:443/', 'k8s.example:443'],
])('the endpoint %s', (endpoint, meant) => {
  expect(read(file({ endpoint })).endpoint).toBe(meant);
});

test.each([
  ['1.31.4', '3.5.11'],
  ['1.33.5', '3.5.11'],
  ['1.33.6', '3.5.24'],
  ['1.34.0', '3.5.21'],
  ['1.34.3', '3.5.24'],
  ['1.35.0', '3.5.24'],
])('Kubernetes %s needs etcd %s', (version, etcd) => {
  expect(leastEtcdFor(version)).toBe(etcd);
});

test.each([
  [{}, { version: '3.5.16' }, /1.34.3 needs etcd 3.5.24 or later, not 3.5.16/],
  [{ version: undefined }, {}, /kubernetes.version is required/],
  [{ version: '1.30.9' }, {}, /not supported \| Use 1.31/],
  [{ version: '1.34' }, {}, /full version/],
  [{ controlPlane: undefined }, {}, /at least one node/],
  [{ controlPlane: { a: 'a', b: 'b', c: 'c' } }, {}, /3 control planes need an endpoint/],
  [{ network: { pods: '10.254.128.0/17' } }, {}, /pods \(10.254.128.0\/17\) and services \(10.254.0.0\/16\) overlap/],
  [{ network: { services: '10.0.0.0/24' } }, {}, /overlaps the host 10.0.0.1/],
  [{ network: { pods: '10.244.0.1/16' } }, {}, /IPv4 range/],
  [{ network: { pods: '10.244.0.0/24' }, workers: { b: 'b' } }, {}, /\/24 for each node/],
  [{ network: 'flanel' }, {}, /Did you mean "flannel"/],
  [{ workers: { Cmp_1: 'b' } }, {}, /cannot be a node's name/],
  [{ workers: { a: 'b', c: 'b' } }, {}, /on one host/],
  [{ workers: { ctl01: 'b' } }, {}, /two hosts have the name ctl01/],
  [{ workers: { a: { host: 'b', taints: ['gpu'] } } }, {}, /a taint/],
  [{ workers: { a: { host: 'b', labels: { 'a b': 'c' } } } }, {}, /label's name/],
  [{ workers: { a: { address: '10.0.0.2' } } }, {}, /host is required/],
  [{ args: { apiServer: { 'etcd-servers': 'x' } } }, {}, /sets etcd-servers itself \| Use etcd.members/],
  [{ args: { apiServer: { 'anonymous-auth': false } } }, {}, /probes are anonymous/],
  [{ args: { kubelet: { '--v': '2' } } }, {}, /without dashes/],
  [{ kubeProxy: { mode: 'userspace' } }, {}, /no such mode/],
  [{ source: { type: 'package', repository: 'https://ops:secret@mirror.example' } }, {}, /^(?!.*secret).*login/],
  [{}, { tls: 'auto' }, /cannot verify/],
  [{}, { tls: { type: 'files', cert: '/c', key: '/k', ca: '/a' } }, /etcdClient/],
  [{}, { runtime: 'static-pod', source: { type: 'image', ref: 'etcd:v3.5.30' } }, /cannot be a static pod on a node/],
])('%j with etcd %j', (kubernetes, etcd, complaint) => {
  expect(complaintsOf(file(kubernetes, etcd))).toEqual([expect.stringMatching(complaint)]);
});
