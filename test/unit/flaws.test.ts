import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { flawOf, needsGuard } from '../../src/catalog/flaws.js';
import { DEFAULT_VERSION } from '../../src/catalog/version.js';

test.each([
  ['3.4.23', /while it is defragmented. Use 3.4.38 /],
  ['3.5.2', /killed under load. Use 3.5.25 /],
  ['3.5.22', /while it is defragmented. Use 3.5.25 /],
  ['3.5.24', /recovered from one. Use 3.5.25 /],
  ['3.6.3', /learner's promotion. Use 3.6.6 /],
  ['3.6.4', /while it is defragmented. Use 3.6.6 /],
])('etcd %s has a known fault', (version, warning) => {
  expect(flawOf(version)?.warning).toMatch(warning);
});

test.each(['3.4.38', '3.5.25', '3.6.6', '3.7.0', DEFAULT_VERSION])('etcd %s has none', (version) => {
  expect([flawOf(version), needsGuard(version, 'defragment-race')]).toEqual([undefined, false]);
});

test('no example, page or hint proposes a release with a known fault', () => {
  const root = join(import.meta.dirname, '../..');
  const filesIn = (folder: string) =>
    readdirSync(join(root, folder), { recursive: true, encoding: 'utf8' }).map((name) => join(folder, name));
  const proposed = ['README.md', ...['docs', 'examples', 'src'].flatMap(filesIn)]
    .filter((file) => /\.(md|yaml|ts)$/.test(file))
    .flatMap((file) =>
      [...readFileSync(join(root, file), 'utf8').matchAll(/(?:version: |version=|as in )(3\.\d+\.\d+)/g)].map(
        ([, version = '']) => ({ file, version }),
      ),
    );
  expect(proposed.length).toBeGreaterThan(5);
  expect(proposed.filter(({ version }) => flawOf(version))).toEqual([]);
});
