// The planners alone. The lab shows that steps work.
import { expect, test } from 'vitest';
import { bareHost, cluster, LARGE, nodes, SMALL } from './kubernetes-support.js';

test('renamed nodes leave and join again one at a time', async () => {
  const { plan } = await cluster(SMALL);
  expect(plan({}).steps).toBe('');
  expect(plan({ workers: nodes('x@2 y@3') }).steps).toBe(
    'drain v, delete v, reset v, configure x, join x, drain w, delete w, reset w, configure y, join y',
  );
});

test('a node stays until its successor has joined', async () => {
  const { plan } = await cluster(SMALL);
  expect(plan({ workers: nodes('v@2 x@4') }).steps).toBe('configure x, join x, drain w, delete w, reset w');
  expect(plan({ workers: nodes('v@2 x@4') }, { dead: [4] })).toMatchObject({
    steps: '',
    blocked: 'drain w, delete w, reset w',
  });
});

test('a sole control plane moves: the new one serves before anything is pointed at it', async () => {
  const { plan } = await cluster(SMALL);
  expect(plan({ controlPlane: nodes('d@4') }).steps).toMatch(
    /^configure d, init d, configure v, configure w, .*drain c, delete c, reset c/,
  );
  expect(() => plan({ controlPlane: nodes('d@1') })).toThrow(/no API server serving/);
});

test('a sole control plane that is dead is replaced', async () => {
  const { plan } = await cluster(SMALL);
  expect(plan({ controlPlane: nodes('d@4') }, { dead: [1] }).steps).toMatch(
    /^configure d, init d, delete c, .*configure v, configure w/,
  );
  expect(plan({ controlPlane: nodes('c@4') }, { dead: [1] }).steps).toMatch(
    /^configure c, init c, .*configure v, configure w/,
  );
});

test('a host that comes back does not drain its successor', async () => {
  const { plan, node, facts } = await cluster(SMALL);
  facts().kubernetes.nodes.push({ ...node('v'), ...bareHost({ address: '10.0.0.9', host: { name: '10.0.0.9' } }) });
  expect(plan({ workers: nodes('v@2 w@3 x@9') }).steps).toBe('reset v, configure x, join x');
});

test('control planes are upgraded before any kubelet, and only with every node there', async () => {
  const { plan } = await cluster(LARGE);
  expect(plan({ version: '1.34.3' }).steps).toBe(
    'upgrade a, upgrade b, upgrade c, drain a, configure a, drain b, configure b, drain c, configure c, configure w',
  );
  // The sole worker's pods had nowhere to go.
  expect((await cluster(SMALL)).plan({ version: '1.34.3' }).steps).toContain(
    'drain v, configure v, drain w, configure w',
  );
  expect(plan({ version: '1.34.3' }, { dead: [4] })).toMatchObject({
    steps: '',
    reasons: expect.arrayContaining(['no upgrade starts without w']),
  });
  expect(() => plan({ version: '1.34.3', controlPlane: nodes('a@1 b@2 d@5') })).toThrow(/c cannot leave in the middle/);
});

test('an upgrade that was cut short is finished, from the old version if its API server is down', async () => {
  const { plan, node } = await cluster(SMALL);
  Object.assign(node('c').record, { upgrading: '1.34.3' });
  Object.assign(node('c').control, { intact: false });
  expect(plan({ version: '1.34.3' }).steps).toMatch(/^upgrade c, drain c/);
  expect(() => plan({})).toThrow(/upgrade of c to 1.34.3 is unfinished/);
  Object.assign(node('c').control, { serving: false });
  expect(plan({ version: '1.34.3' }).steps).toMatch(/^configure c, upgrade c/);
});

test('certificates are renewed near their end, on the one that is down first', async () => {
  const { plan, node, facts } = await cluster(LARGE);
  for (const name of ['a', 'c']) node(name).control.certificate.notAfter = facts().now + 86_400_000;
  node('c').control.serving = false;
  expect(plan({}).steps).toBe('configure c, configure a');
});

test('the API servers follow each member that changes its TLS, and none changes while one could not', async () => {
  const { plan } = await cluster(LARGE);
  expect(plan({}, { etcd: { client: 'none' } }).steps).toMatch(
    /^(restart \S+, configure a, configure b, configure c(, |$)){3}$/,
  );
  expect(plan({}, { etcd: { client: 'none' }, dead: [3] })).toMatchObject({
    steps: '',
    reasons: expect.arrayContaining(['the API server on c cannot be reached, and could not follow']),
  });
});

test('a node whose host is mistyped stays, and one that moves leaves only once its new host is set up', async () => {
  const { plan } = await cluster(SMALL);
  const moved = { workers: nodes('v@9 w@3') };
  expect(plan(moved, { dead: [9] })).toMatchObject({ steps: '', blocked: 'drain v, delete v, reset v' });
  expect(plan(moved, { dead: [2, 9] })).toMatchObject({ steps: '', blocked: 'drain v, delete v' });
  expect(plan(moved).steps).toBe('configure v, drain v, delete v, reset v, join v');
});

test('names that move along a row of hosts leave one node out at a time, and a circle is refused', async () => {
  const { plan } = await cluster(SMALL);
  expect(plan({ workers: nodes('w@2 x@3') }).steps).toBe(
    'drain w, delete w, reset w, configure x, join x, drain v, delete v, reset v, configure w, join w',
  );
  expect(() => plan({ workers: nodes('w@2 v@3') })).toThrow(/would swap hosts/);
});

test('a node leaves only once the others that report are ready', async () => {
  const { plan, facts } = await cluster(SMALL);
  facts().kubernetes.api.nodes.find(({ name }) => name === 'v').ready = false;
  expect(
    plan({ workers: nodes('v@2') })
      .all.map(({ summary }) => summary)
      .slice(0, 2),
  ).toEqual(['wait until v is ready', 'drain w']);
});

test("a kubelet's settings reach the workers first, and a control plane's kubelet counts as its API server", async () => {
  const { plan } = await cluster(LARGE);
  const change = { kubelet: { maxPods: 200 } };
  expect(plan(change).steps).toBe('configure w, configure a, configure b, configure c');
  expect(plan(change, { dead: [2, 3] })).toMatchObject({ steps: 'configure w', blocked: 'configure a' });
});

test('a setting that was recorded and then ended the control plane is taken back first, without the API', async () => {
  const { plan, node } = await cluster(SMALL);
  node('c').record.node.kubelet = { cgroupDriver: 'cgroupfs' };
  node('c').control.serving = false;
  expect(plan({}).steps).toMatch(/^configure c, revive c/);
});

test.each([
  ['cgroup v1', { cgroupV1: true }, '1.35.0', /cgroup v1, which Kubernetes 1.35.0 refuses/],
  ['containerd 1', { containerd: 1 }, '1.38.0', /needs containerd 2/],
])('a worker with %s is refused before any control plane moves', async (_, platform, version, cause) => {
  const { plan, node } = await cluster({ ...SMALL, version: `1.${version.split('.')[1] - 1}.0` });
  Object.assign(node('w').platform, platform);
  expect(plan({}).steps).toBe('');
  expect(() => plan({ version })).toThrow(cause);
  const excuses = {
    kubelet: { failCgroupV1: false },
    ignorePreflightErrors: ['SystemVerification', 'ContainerRuntimeVersion'],
  };
  expect(plan({ version, ...excuses }).steps).toContain('upgrade c');
});

test('a host that is too small does not become a control plane', async () => {
  const { plan, node } = await cluster(LARGE);
  node('w').platform.cpus = 1;
  expect(() => plan({ controlPlane: nodes('a@1 b@2 c@3 w@4'), workers: undefined })).toThrow(
    /needs 2 processors, and it has 1/,
  );
});

test("firewalld's hint names what the pod network and the virtual address need", async () => {
  const { plan, node } = await cluster({ ...SMALL, network: 'none' });
  Object.assign(node('w'), { firewalld: true, record: undefined });
  const endpoint = { type: 'virtual', address: '10.0.0.100' };
  expect(plan({ network: 'flannel', endpoint }).warnings.join()).toMatch(
    /6443\/tcp, 10250\/tcp, 8472\/udp and the protocol vrrp/,
  );
  expect(plan({ network: 'calico' }).warnings.join()).toMatch(/179\/tcp and IP protocol 4/);
});

test('a virtual address is held until nothing calls it, and is not given up in place', async () => {
  const { plan } = await cluster({ ...LARGE, endpoint: { type: 'virtual', address: '10.0.0.100' } });
  const summaries = plan({ endpoint: { type: 'virtual', address: '10.0.0.101' } }).all.map(({ summary }) => summary);
  expect(summaries.filter((summary) => /^let a |kube-proxy/.test(summary))).toEqual([
    'let a hold 10.0.0.101 and 10.0.0.100, with keepalived',
    'restart kube-proxy with new settings, one node at a time',
    'let a hold 10.0.0.101, with keepalived',
  ]);
  expect(() => plan({ endpoint: '10.0.0.100:6443' })).toThrow(/nothing would hold 10.0.0.100/);
});
