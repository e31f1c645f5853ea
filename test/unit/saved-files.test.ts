import { execFileSync } from 'node:child_process';
import {
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test } from 'vitest';
import { readRegularFile, saveFiles } from '../../src/operations/files.js';

let folder = '';
const at = (name: string) => join(folder, name);
const fifo = (path: string) => execFileSync('mkfifo', [path]);

beforeEach(() => {
  folder = mkdtempSync(join(tmpdir(), 'quorate-saved-'));
  writeFileSync(at('app.crt'), 'old certificate');
  writeFileSync(at('own'), 'own');
  fifo(at('fifo'));
});
afterEach(() => rmSync(folder, { recursive: true }));

test('regular files are replaced, and a key is for its owner alone', async () => {
  writeFileSync(at('app.key'), 'old key', { mode: 0o644 });
  await saveFiles(folder, { 'app.crt': 'certificate', 'app.key': 'key', 'ca.crt': 'CA' });
  expect(['app.crt', 'app.key', 'ca.crt'].map((name) => readFileSync(at(name), 'utf8'))).toEqual([
    'certificate',
    'key',
    'CA',
  ]);
  expect(lstatSync(at('app.key')).mode & 0o777).toBe(0o600);
});

test.each<[string, string, (path: string) => unknown]>([
  ['a FIFO', 'not a regular file', fifo],
  ['a folder', 'not a regular file', (path) => mkdirSync(path)],
  ['a link to a FIFO', 'a link', (path) => symlinkSync(at('fifo'), path)],
  ['a link to a file', 'a link', (path) => symlinkSync(at('own'), path)],
  ['a link to nothing', 'a link', (path) => symlinkSync(at('gone'), path)],
])('%s stays, and so do the files that were to be saved with it', async (_, what, make) => {
  make(at('app.key'));
  const state = () => readdirSync(folder).map((name) => [name, lstatSync(at(name)).ino, lstatSync(at(name)).mode]);
  const before = state();
  await expect(saveFiles(folder, { 'app.crt': 'certificate', 'app.key': 'key' })).rejects.toMatchObject({
    code: 'cannot-write',
    message: `cannot write ${at('app.key')}: it is ${what}`,
  });
  expect(state()).toEqual(before);
  expect(readFileSync(at('app.crt'), 'utf8')).toBe('old certificate');
  expect(readFileSync(at('own'), 'utf8')).toBe('own');
});

test('looking at what an earlier run saved does not wait on a FIFO', async () => {
  expect(await Promise.all(['own', 'fifo', 'gone'].map((name) => readRegularFile(at(name))))).toEqual(['own', '', '']);
});
