// One control plane grows to three, behind a virtual address and then a load balancer, each a worker too
// and two of them etcd members. The tests run in order.
import { beforeAll, expect, test } from 'vitest';
import { NEWER, useBalancer, useKubernetes } from '../support/kubernetes.js';

const cluster = useKubernetes(4);
const { lab, workspace } = cluster;
const endpoint = useBalancer(lab, [1, 2, 3]);

const nodesOn = (hosts: number[]) => Object.fromEntries(hosts.map((i) => [`ctl0${i}`, lab.address(i)]));
const source = { type: 'path', dir: `/share/kubernetes/bin/${NEWER}` };

let members = [1, 3, 4];
/** It starts out as a cluster whose Secrets are in the clear. */
const PLAIN = '/etc/kubernetes/plain.yaml';
let settings: Record<string, unknown> = {
  source,
  network: 'none',
  controlPlane: nodesOn([1]),
  files: { [PLAIN]: { file: 'plain.yaml' } },
  args: { apiServer: { 'encryption-provider-config': PLAIN } },
};
const fileWith = (change = {}) => cluster.file(members, { ...settings, ...change }, { auth: { enabled: true } });

function edit(change: object, ...args: string[]) {
  settings = { ...settings, ...change };
  return cluster.apply(fileWith(), ...args);
}

const servers = () => Promise.all([1, 2, 3].map((i) => cluster.process(i, 'kube-apiserver')));

async function whileAsking(work: () => Promise<unknown>) {
  const caller = cluster.keepAsking();
  const outcome = await work().then(
    () => undefined,
    (error) => error,
  );
  const { calls, failures } = await caller.stop();
  expect(outcome).toBeUndefined();
  expect(failures).toEqual([]);
  expect(calls).toBeGreaterThan(3);
}

beforeAll(async () => {
  const install =
    'apt-get -qq update; apt-get -qqy --no-install-recommends install containerd iptables conntrack /share/kubernetes/v1.34/deb/kubernetes-cni*';
  await Promise.all([1, 2, 3].map((i) => lab.on(i, i < 3 ? `${install} keepalived` : install)));
  const resources = [{ resources: ['secrets'], providers: [{ identity: {} }] }];
  workspace.write(
    { apiVersion: 'apiserver.config.k8s.io/v1', kind: 'EncryptionConfiguration', resources },
    'plain.yaml',
  );
});

test("programs of another version, or a containerd set up otherwise, are refused before anything's changed", async () => {
  const older = fileWith({ source: { type: 'path', dir: '/share/kubernetes/bin/1.33.4' } });
  expect(await cluster.refusal(older)).toMatchObject({
    exit: 3,
    message: expect.stringContaining('has kubelet 1.33.4'),
  });
  await lab.on(
    1,
    `cp /etc/containerd/config.toml /root; printf 'version = 2\\nroot = "/srv/containerd"\\n' >/etc/containerd/config.toml`,
  );
  expect(await cluster.refusal(fileWith())).toMatchObject({
    exit: 3,
    message: expect.stringContaining('SystemdCgroup'),
  });
  await lab.on(1, 'cp /root/config.toml /etc/containerd; test ! -e /var/lib/quorate');
});

/** Written for these tests, with the parts of the makers' manifests that hold the pod range. */
function daemonSet(name: string, namespace: string, container: object) {
  const labels = { app: name };
  const template = {
    metadata: { labels },
    spec: { nodeSelector: { absent: 'true' }, containers: [{ name, image: 'absent', ...container }] },
  };
  return {
    apiVersion: 'apps/v1',
    kind: 'DaemonSet',
    metadata: { name, namespace },
    spec: { selector: { matchLabels: labels }, template },
  };
}

test("flannel's and Calico's manifests are applied with the pod range", async () => {
  const pods = '10.77.0.0/16';
  const data = { 'net-conf.json': '{\n  "Network": "10.244.0.0/16",\n  "Backend": { "Type": "vxlan" }\n}\n' };
  const flannel = [
    { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'kube-flannel-cfg', namespace: 'kube-flannel' }, data },
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'kube-flannel' } },
    daemonSet('kube-flannel', 'kube-flannel', {}),
  ];
  workspace.write({ apiVersion: 'v1', kind: 'List', items: flannel }, 'flannel.yml');
  workspace.write(
    daemonSet('calico-node', 'kube-system', { env: [{ name: 'IP', value: 'autodetect' }] }),
    'calico.yaml',
  );

  await edit({ network: { type: 'flannel', pods, manifest: 'flannel.yml' } });
  await cluster.login();
  const applied = (await cluster.get('-n', 'kube-flannel', 'configmap', 'kube-flannel-cfg')).data['net-conf.json'];
  expect(JSON.parse(applied)).toEqual({ Network: pods, Backend: { Type: 'vxlan' } });
  const [flanneld] = (await cluster.get('-n', 'kube-flannel', 'daemonset', 'kube-flannel')).spec.template.spec
    .containers;
  expect([flanneld.args, flanneld.env[0].valueFrom.fieldRef.fieldPath]).toEqual([
    ['--iface=$(NODE_ADDRESS)'],
    'status.hostIP',
  ]);
  expect((await cluster.get('node', 'ctl01')).spec.podCIDR).toBe('10.77.0.0/24');
  await cluster.expectConverged();

  const calico = { network: { type: 'calico', pods, manifest: 'calico.yaml' } };
  expect(await cluster.refusal(fileWith(calico))).toMatchObject({ exit: 3, code: 'fixed' });
  await edit({ network: { type: 'none', pods } });
  await edit(calico);
  const [{ env }] = (await cluster.get('-n', 'kube-system', 'daemonset', 'calico-node')).spec.template.spec.containers;
  expect(env).toContainEqual({ name: 'CALICO_IPV4POOL_CIDR', value: pods });
  expect(env).toContainEqual({ name: 'IP_AUTODETECTION_METHOD', value: 'kubernetes-internal-ip' });
  await edit({ network: { type: 'none', pods } });
  await edit({ network: { type: 'bridge', pods } });
});

const VIRTUAL = '10.0.175.100';

async function holders(hosts = [1, 2]) {
  const held = await Promise.all(hosts.map((i) => lab.on(i, `ip -o address show to ${VIRTUAL}`)));
  return hosts.filter((_, index) => held[index]);
}

test('a second control plane joins behind a virtual address, which follows a server that serves', async () => {
  await edit({
    endpoint: { type: 'virtual', address: VIRTUAL },
    controlPlane: nodesOn([1, 2]),
    workers: nodesOn([1, 2]),
  });
  await cluster.login();
  expect(await lab.on(1, 'grep server: /etc/kubernetes/kubelet.conf')).toContain(`${VIRTUAL}:6443`);
  const [first, ...rivals] = await holders();
  const second = 3 - first;
  expect(rivals).toEqual([]);

  const server = await cluster.process(first, 'kube-apiserver');
  await whileAsking(() => workspace.ok('restart', `ctl0${first}`, '--yes'));
  expect(await cluster.process(first, 'kube-apiserver')).not.toBe(server);
  expect(await holders()).toEqual([second]);
  expect((await workspace.quorate('status', '--json')).json.kubernetes.endpointHolder).toBe(`ctl0${second}`);

  await lab.crash(second);
  await cluster.eventually('the API to answer again', () =>
    cluster.kubectl('--request-timeout=3s', 'get', '--raw', '/readyz'),
  );
  expect(await holders([first])).toEqual([first]);
  await lab.boot(second);
  await cluster.eventually('both to be healthy', () => workspace.ok('status'));
  expect(await holders()).toHaveLength(1);
});

test('the endpoint, the issuer and the encryption change in stages that both servers can follow', async () => {
  await cluster.kubectl('create', 'secret', 'generic', 'till', '--from-literal=pin=correct-horse');
  expect(await cluster.snapshotHolds('correct-horse')).toBe(true);
  const token = await cluster.kubectl('create', 'token', 'default');

  // kubeadm would sort this issuer after the default one.
  const issuer = 'https://tokens.example';
  const done = await edit({ endpoint, files: undefined, args: { apiServer: { 'service-account-issuer': issuer } } });
  expect(done.filter((summary) => /control plane on|kube-apiserver|Secret|keepalived/.test(summary))).toEqual([
    ...[1, 2].map((i) => `restart the control plane on ctl0${i} with new certificates`),
    ...[1, 2].map((i) => `restart kube-apiserver on ctl0${i} to issue tokens as ${issuer}`),
    ...done.filter((summary) => summary.endsWith('without a restart')),
    // These two run side by side.
    ...Array(2).fill(expect.stringMatching(/^remove keepalived's service from /)),
    'write every Secret again, encrypted',
    'record that etcd holds no Secret in the clear',
  ]);
  await cluster.login();
  expect(await cluster.kubectl('config', 'view', '-o', 'jsonpath={.clusters[0].cluster.server}')).toBe(
    `https://${endpoint}`,
  );
  expect(await lab.on(1, 'grep server: /etc/kubernetes/kubelet.conf')).toContain(endpoint);
  expect([await holders(), (await lab.attempt(2, `test -e ${PLAIN}`)).code]).toEqual([[], 1]);

  const [, claims] = (await cluster.kubectl('create', 'token', 'default')).split('.');
  expect(JSON.parse(Buffer.from(claims, 'base64url').toString()).iss).toBe(issuer);
  expect([await cluster.accepts(1, token), await cluster.accepts(2, token)]).toEqual([true, true]);
  expect(await cluster.snapshotHolds('correct-horse')).toBe(false);
  expect(atob((await cluster.get('secret', 'till')).data.pin)).toBe('correct-horse');
  expect(
    await cluster.refusal(
      fileWith({
        files: { [PLAIN]: { file: 'plain.yaml' } },
        args: { apiServer: { 'encryption-provider-config': PLAIN } },
      }),
    ),
  ).toMatchObject({
    exit: 3,
    message: expect.stringMatching(/^Secrets are stored with the key secretbox:quorate-/),
  });
  expect((await cluster.plan(fileWith())).steps).toEqual([]);
});

test("etcd's CA is replaced while kubectl keeps answering", async () => {
  const trusted = () => lab.on(2, 'cat /etc/kubernetes/pki/quorate/*.crt');
  const before = await trusted();
  await whileAsking(() => workspace.ok('certs', 'rotate', '--ca', '--yes'));
  expect(await trusted()).toBe((await workspace.connection()).ca);
  expect(await trusted()).not.toContain(before);
  await cluster.kubectl('create', 'namespace', 'after');
  await cluster.expectConverged();
});

test('certificates are renewed while kubectl keeps answering', async () => {
  const shown = async () => {
    const script = (i: number) =>
      `openssl s_client -connect ${lab.address(i)}:6443 </dev/null 2>/dev/null | openssl x509 -noout -serial`;
    return Promise.all([1, 2].map((i) => workspace.shell(script(i))));
  };
  const before = await shown();
  await whileAsking(() => workspace.ok('certs', 'rotate', '--yes'));
  expect((await shown()).filter((serial) => before.includes(serial))).toEqual([]);
});

test('a third control plane joins', async () => {
  await edit({ controlPlane: nodesOn([1, 2, 3]), workers: nodesOn([1, 2, 3]) });
  expect(await cluster.nodes()).toEqual([1, 2, 3].map((i) => `ctl0${i} Ready v${NEWER}`));
  for (const i of [1, 2, 3]) {
    expect(await cluster.kubectl('--server', `https://${lab.address(i)}:6443`, 'get', '--raw', '/readyz')).toBe('ok');
    expect((await cluster.get('node', `ctl0${i}`)).spec.taints ?? []).not.toContainEqual(
      expect.objectContaining({ key: 'node-role.kubernetes.io/control-plane' }),
    );
  }
  expect(await workspace.etcdctl('auth', 'status')).toContain('true');
  await cluster.expectConverged();
});

test('an etcd member is replaced while kubectl keeps answering', async () => {
  members = [1, 2, 4];
  await whileAsking(async () => {
    const done = await edit({}, '--allow', 'remove');
    expect(done.filter((summary) => /^(promote|restart|remove etcd03)/.test(summary))).toEqual([
      expect.stringMatching(/^promote etcd02/),
      ...[1, 2, 3].map((i) => `restart kube-apiserver on ctl0${i} to follow etcd`),
      expect.stringMatching(/^remove etcd03/),
    ]);
  });
  const urls = members.map((i) => `https://${lab.address(i)}:2379`);
  for (const server of await servers()) expect(server).toContain(`--etcd-servers=${urls} `);
  expect(await lab.on(3, 'ls /var/lib/quorate/test')).toBe('node.json\n');
  expect(await lab.on(2, 'ls /var/lib/quorate/test')).toContain('kubernetes-keys.json');
});

test('the last API server that serves is left alone, and dead control planes leave through it', async () => {
  await lab.crash(3);
  await lab.on(2, 'ip route add blackhole 10.0.175.1/32');
  const sole = await cluster.process(1, 'kube-apiserver');
  workspace.write(fileWith({ args: { apiServer: { 'service-account-issuer': 'https://tokens.example', v: 2 } } }));
  const { code, json } = await workspace.quorate('apply', '--yes', '--json');
  expect([code, json.blocked]).toEqual([
    1,
    expect.arrayContaining([expect.objectContaining({ reason: expect.stringContaining('no API server serving') })]),
  ]);
  expect(await cluster.process(1, 'kube-apiserver')).toBe(sole);

  await lab.on(2, 'ip route del blackhole 10.0.175.1/32');
  const done = await edit({ controlPlane: nodesOn([1]), workers: undefined }, '--allow', 'remove');
  expect(done).toEqual(
    expect.arrayContaining(['delete the node ctl03', 'drain ctl02', 'reset ctl02, and remove its kubelet']),
  );
  expect(await cluster.nodes()).toEqual([`ctl01 Ready v${NEWER}`]);
  await cluster.expectConverged();
});
