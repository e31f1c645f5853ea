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

test('settings that agree with the node, and keys beside those of Kubernetes, are taken', () => {
  const text = file(
    { kubelet: { cgroupDriver: 'systemd' }, args: { apiServer: { 'authorization-mode': 'Node,RBAC,Webhook' } } },
    { keys: { '/registry-cache/a': 'x' } },
  );
  expect(read(text).nodes[0].kubelet).toEqual({ cgroupDriver: 'systemd' });
});

test('a list repeats the flags that Kubernetes repeats, in its order', () => {
  const apiServer = { 'service-account-issuer': ['z', 'a'], 'tls-sni-cert-key': ['a.crt', 'a.key'] };
  const { args, repeats } = read(file({ args: { apiServer, scheduler: { 'tls-sni-cert-key': ['a,b', 'c,d'] } } }));
  expect(args.apiServer).toEqual({ 'service-account-issuer': 'z', 'tls-sni-cert-key': 'a.crt,a.key' });
  expect(repeats).toEqual([
    { component: 'apiServer', flag: 'service-account-issuer', value: 'a' },
    { component: 'scheduler', flag: 'tls-sni-cert-key', value: 'c,d' },
  ]);
});

test.each([
  [{ type: 'virtual', address: '10.0.0.100' }, '10.0.0.100:6443'],
  ['k8s.example', 'k8s.example:6443'],
  ['https://K8s.example:443/', 'k8s.example:443'],
])('the endpoint %j', (endpoint, meant) => {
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
  [{ args: { apiServer: { 'authorization-mode': 'RBAC' } } }, {}, /without Node locks out every kubelet/],
  [{ args: { apiServer: { 'authorization-mode': ['Node', 'Webhook'] } } }, {}, /without RBAC/],
  [{ args: { apiServer: { 'enable-bootstrap-token-auth': false } } }, {}, /no node could join/],
  [{ args: { apiServer: { 'bind-address': '127.0.0.1' } } }, {}, /on loopback/],
  [{ kubelet: { cgroupDriver: 'cgroupfs' } }, {}, /cgroupDriver must be systemd/],
  [
    { workers: { a: { host: 'b', args: { kubelet: { 'cgroup-driver': 'cgroupfs' } } } } },
    {},
    /cgroup-driver must be systemd/,
  ],
  [{ kubelet: { containerRuntimeEndpoint: 'unix:///run/crio.sock' } }, {}, /containerd's socket/],
  [{}, { keys: { '/registry/configmaps/default/a': 'x' } }, /where Kubernetes keeps its own data/],
  [{}, { keys: { '/registry/secrets/default/a': { absent: true } } }, /where Kubernetes keeps its own data/],
  [{ endpoint: 'virtual' }, {}, /address is required/],
  [{ endpoint: { type: 'virtual', address: '10.0.0.1' } }, {}, /a host's own/],
  [{ endpoint: { type: 'virtual', address: '10.254.0.9' } }, {}, /range of services .* overlaps/],
  [{ files: { 'audit.yaml': { file: 'a' } } }, {}, /cannot be a file's path/],
  [{ files: { '/etc/kubernetes/pki/ca.key': { file: 'a' } } }, {}, /belongs to the host's system, kubeadm/],
  [{ files: { '/etc/passwd': { file: 'a' } } }, {}, /belongs to the host's system/],
  [{ args: { controllerManager: { controllers: ['-ttl'] } } }, {}, /turns off the replicaset controller/],
  [{ args: { controllerManager: { controllers: '*,-node-lifecycle-controller' } } }, {}, /turns off the nodelifecycle/],
  [{ files: { '/etc/a': { file: 'a', env: 'A' } } }, {}, /needs one source/],
  [{ args: { kubelet: { '--v': '2' } } }, {}, /without dashes/],
  [{ kubeProxy: { mode: 'userspace' } }, {}, /no such mode/],
  [{ source: { type: 'package', repository: 'https://ops:secret@mirror.example' } }, {}, /^(?!.*secret).*login/],
  [{}, { tls: 'auto' }, /cannot verify/],
  [{}, { tls: { type: 'files', cert: '/c', key: '/k', ca: '/a' } }, /etcdClient/],
  [{}, { runtime: 'static-pod', source: { type: 'image', ref: 'etcd:v3.5.30' } }, /cannot be a static pod on a node/],
])('%j with etcd %j', (kubernetes, etcd, complaint) => {
  expect(complaintsOf(file(kubernetes, etcd))).toEqual([expect.stringMatching(complaint)]);
});
