import { expect, test } from 'vitest';
import { fromJSONSchema } from 'zod';
import { jsonSchema } from '../../src/spec/json-schema.js';
import { parseSpec } from '../../src/spec/load.js';
import { useWorkspace } from '../support/workspace.js';

const workspace = useWorkspace();
const fileOf = (member: string) => ({ name: 'prod', etcd: { version: '3.5.30', members: { [member]: '10.0.0.1' } } });

test('quorate.yml is read where there is no quorate.yaml, unless -f names that', async () => {
  const member = async () => (await workspace.ok('validate', '--json')).json.members[0].name;
  workspace.write(fileOf('short'), 'quorate.yml');
  expect(await member()).toBe('short');
  expect((await workspace.quorate('validate', '-f', 'quorate.yaml')).stderr).toContain('there is no such file');
  expect((await workspace.quorate('init')).code).not.toBe(0);
  workspace.write(fileOf('long'), 'quorate.yaml');
  expect(await member()).toBe('long');
});

test('a key at the top that starts with x- may hold anchors', () => {
  const text =
    'x-wals: &wals { max-wals: 9 }\nname: prod\netcd:\n  version: 3.5.30\n  members: { a: db1 }\n  options: *wals\n';
  expect(parseSpec(text, 'quorate.yaml').etcd.members[0].options['max-wals']).toBe('9');
  expect(() => parseSpec(`${text}  x-more: 1\n`, 'quorate.yaml')).toThrow('unknown key "x-more" in etcd');
  const editor = fromJSONSchema(jsonSchema());
  expect(['x-wals', 'wals'].map((key) => editor.safeParse({ ...fileOf('a'), [key]: {} }).success)).toEqual([
    true,
    false,
  ]);
});
