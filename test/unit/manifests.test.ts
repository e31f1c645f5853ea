import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { Addons } from '../../src/kubeadm/addons.js';
import { parseManifest, readManifests } from '../../src/kubeadm/manifests.js';
import { parseSpec } from '../../src/spec/load.js';
import { createWorkspace } from '../support/workspace.js';
import { fileWith } from './spec-support.js';

const object = (name) => `apiVersion: v1\nkind: ConfigMap\nmetadata: { name: ${name} }\n`;
const parse = (text) => parseManifest('m.yaml', Buffer.from(text)).objects;

test('a folder gives its YAML and JSON at any depth, in order', async () => {
  const workspace = createWorkspace();
  for (const name of ['b.yml', 'a/z.yaml', 'c.JSON', 'README.md', '.hidden/x.yaml'])
    workspace.write(object('x'), `m/${name}`);
  const found = await readManifests([workspace.path('m')]);
  expect(found.map(({ origin }) => origin.slice(workspace.dir.length))).toEqual([
    '/m/a/z.yaml',
    '/m/b.yml',
    '/m/c.JSON',
  ]);
  await expect(readManifests([workspace.path('gone')])).rejects.toThrow(/gone cannot be read: ENOENT/);
});

test.each([
  ['CRLF and a BOM', Buffer.from(`\ufeff${object('a').replaceAll('\n', '\r\n')}`)],
  ['UTF-16', Buffer.from(`\ufeff${object('a')}`, 'utf16le')],
  ['Latin-1 in a comment', Buffer.from(`# Jos\u00e9\n${object('a')}`, 'latin1')],
  ['empty documents', Buffer.from(`---\n# nothing\n---\n${object('a')}---\n`)],
  [
    'a list',
    Buffer.from(
      '{"apiVersion":"v1","kind":"List","items":[{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"}}]}',
    ),
  ],
])('%s', (_, bytes) => {
  expect(parseManifest('m', bytes).objects).toEqual([{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a' } }]);
});

test('values mean what they mean to Kubernetes', () => {
  const [{ data }] = parse(
    `${object('a')}data: { mode: 0644, flag: yes, day: 2026-01-02, time: 1:30, quoted: "on", <<: { m: 1 } }\n`,
  );
  expect(data).toEqual({ mode: 420, flag: true, day: '2026-01-02', time: '1:30', quoted: 'on', m: 1 });
});

test.each([
  [`${object('a')}data: { password: "hunter2 }\n`, /^m.yaml:\d is not valid YAML/],
  [`${object('a')}---\npassword: hunter2\n`, /^m.yaml:5 is not a Kubernetes object/],
  ['apiVersion: v1\nkind: Secret\nstringData: { a: hunter2 }\n', /^m.yaml:1 has a Secret without a name/],
  [`${object('a')}data: *hunter2\n`, /alias/],
  [Buffer.from(`${object('a')}data: { a: hunter2\u00e9 }\n`, 'latin1'), /^m.yaml:4 is not valid UTF-8/],
])('a slip names its line and not its text', (text, complaint) => {
  expect(() => parse(text)).toThrow(complaint);
  expect(() => parse(text)).not.toThrow(/hunter2/);
});

test("a network's manifest is fetched only when it is needed, and checked", async () => {
  let requests = 0;
  const flannel = `${object('cfg')}data: { net-conf.json: '{ "Network": "10.244.0.0/16" }' }\n`;
  const server = createServer((_, response) => {
    requests++;
    response.end(flannel);
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => void server.close());
  const addons = (network) => {
    const manifest = `http://127.0.0.1:${server.address().port}/flannel.yml`;
    const kubernetes = {
      version: '1.34.3',
      controlPlane: { a: 'a' },
      network: { manifest, pods: '10.9.0.0/16', ...network },
    };
    return new Addons(parseSpec(fileWith({ version: '3.5.30' }, { kubernetes }), '/q.yaml').kubernetes);
  };
  expect(await addons({ type: 'flannel' }).networkDigest()).toMatch(/^flannel \w+$/);
  expect(requests).toBe(0);
  const [{ object: config }] = await addons({ type: 'flannel' }).network();
  expect(config.data['net-conf.json']).toBe('{ "Network": "10.9.0.0/16" }');
  await expect(addons({ type: 'flannel', sha256: '0'.repeat(64) }).network()).rejects.toThrow(/has the checksum/);
  await expect(addons({ type: 'calico' }).network()).rejects.toThrow(/is not calico's manifest/);
});
