import { createPrivateKey } from 'node:crypto';
import { expect, test } from 'vitest';
import { cipherOf, ciphersFor, encryptionConfiguration, resourceOf, rulesIn } from '../../src/kubeadm/encryption.js';
import { cluster, LARGE } from './kubernetes-support.js';

const restarts = ({ all }) => all.flatMap(({ summary }) => /^restart kube-apiserver on (.*)/.exec(summary)?.[1] ?? []);
const everywhere = (purpose: string) => ['a', 'b', 'c'].map((name) => `${name} ${purpose}`);
const ciphersIn = (text: string) => ciphersFor(rulesIn(text), 'secrets');
const OWN = { args: { apiServer: { 'encryption-provider-config': '/etc/own.yaml' } } };

/** As the first release left it. */
async function unencrypted() {
  const made = await cluster(LARGE);
  const { api, nodes } = made.facts().kubernetes;
  for (const { record } of nodes.filter(({ control }) => control)) delete record.control.cluster.encryption;
  Object.assign(api.published, { cluster: nodes[0].record.control.cluster, secrets: undefined });
  return made;
}

test('the key follows from the shared keys as it always has, or stored Secrets would be lost', () => {
  // The Ed25519 key whose 32 bytes are all zero.
  const der = Buffer.from(`302e020100300506032b657004220420${'00'.repeat(32)}`, 'hex');
  const serviceAccount = createPrivateKey({ key: der, format: 'der', type: 'pkcs8' }).export({
    format: 'pem',
    type: 'pkcs8',
  });
  const written = encryptionConfiguration({ serviceAccount }, 'written');
  expect(written).toContain('secret: v44nRMvWXMvLqsWxWf/WwPWbpl4kJRJ/SwFXGusBzks=');
  expect(ciphersIn(written).map(({ name }) => name)).toEqual(['secretbox:quorate-86c15476', 'identity']);
  expect(ciphersIn(encryptionConfiguration({ serviceAccount }, 'readable'))).toEqual(ciphersIn(written).toReversed());
});

test.each([
  ['k8s\0\n\fv1', 'identity'],
  ['k8s:enc:aescbc:v1:key1:\xff:', 'aescbc:key1'],
  ['k8s:enc:kms:v2:vault:\0', 'kms:vault'],
])('the value %j was written with %s', (value, name) => {
  expect(cipherOf(Buffer.from(value, 'latin1'))).toBe(name);
});

test.each([
  ['configmaps', '/registry/configmaps/default/a', true],
  ['configmaps', '/registry/secrets/default/a', false],
  ['deployments.apps', '/registry/deployments/default/a', true],
  ['*.apps', '/registry/secrets/default/a', false],
  ['*.', '/registry/secrets/default/a', true],
  ['*.', '/registry/example.com/widgets/a', false],
  ['*.example.com', '/registry/example.com/widgets/a', true],
  ['*.*', '/registry/example.com/widgets/a', true],
  ['nodes', '/registry/minions/a', true],
])('a rule for %s covers %s: %s', (resource, key, covered) => {
  const [{ name }] = ciphersFor([{ resources: [resource], ciphers: [{ name: 'kms:a' }] }], resourceOf(key));
  expect(name).toBe(covered ? 'kms:a' : 'identity');
});

test('every server reads encrypted Secrets before one writes them, and etcd then drops the old copies', async () => {
  const { plan } = await unencrypted();
  const whole = plan({});
  expect(restarts(whole)).toEqual([...everywhere('to read encrypted Secrets'), ...everywhere('to encrypt Secrets')]);
  expect(
    whole.all
      .slice(7)
      .map(({ action }) => action)
      .filter((action) => action !== 'wait'),
  ).toEqual(['encrypt-secrets', 'compact', 'defragment', 'defragment', 'defragment', 'record-encryption']);
  expect(restarts(plan({}, { dead: [3] }))).toEqual(everywhere('to read encrypted Secrets').slice(0, 2));
});

test("an operator's own configuration is left alone", async () => {
  const { plan, node } = await cluster({ ...LARGE, ...OWN });
  expect([plan({}).all, node('a').record.control.cluster.encryption]).toEqual([[], undefined]);
});

const [plain, old, fresh] = [
  { name: 'identity' },
  { name: 'aescbc:old', digest: '1' },
  { name: 'aescbc:new', digest: '2' },
];

test.each([
  ['a key that stored Secrets need is dropped', ['aescbc:old'], [fresh, old], [fresh], /with the key aescbc:old/],
  [
    'a key keeps its name and changes its value',
    ['aescbc:old'],
    [old],
    [{ ...old, digest: '3' }],
    /with the key aescbc:old/,
  ],
  ['the key that is being written with is dropped', [], [old, fresh], [fresh], /with the key aescbc:old/],
  ['identity is dropped too soon', ['identity'], [old, plain], [old], /in the clear/],
  ['a new key comes first at once', ['aescbc:old'], [old], [fresh, old], /other API servers cannot read/],
  ['a new key comes second', ['aescbc:old'], [old], [old, fresh], undefined],
  ['a key that nothing needs is dropped', ['aescbc:new'], [fresh, old], [fresh], undefined],
])('%s', async (_, stored, running, wanted, refusal) => {
  const { plan, facts } = await cluster({ ...LARGE, ...OWN });
  facts().kubernetes.encryption = [
    { resource: 'secrets', stored, running: Array(3).fill(running), wanted: Array(3).fill(wanted) },
  ];
  if (refusal) expect(() => plan({})).toThrow(refusal);
  else expect(plan({}).reasons).toEqual([]);
});

test('a new issuer is accepted everywhere before it signs, and the old one stays accepted', async () => {
  const { plan, apply, node, facts } = await cluster(LARGE);
  const change = { args: { apiServer: { 'service-account-issuer': 'https://new' } } };
  const former = 'https://kubernetes.default.svc.cluster.local';
  expect(restarts(plan(change))).toEqual([
    ...everywhere('to accept the tokens of https://new'),
    ...everywhere('to issue tokens as https://new'),
  ]);
  apply(change);
  expect(node('a').record.control.cluster.repeats).toMatchObject([{ value: former }]);
  expect(facts().kubernetes.keys.footprint.issuers).toEqual([former, 'https://new']);
  expect(restarts(plan({}))).toEqual(everywhere(`to issue tokens as ${former}`));
});
