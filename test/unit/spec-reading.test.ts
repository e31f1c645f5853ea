import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { LIMITS } from '../../src/spec/limits.js';
import { loadSpec, parseSpec } from '../../src/spec/load.js';
import { complaintsOf, errorsOf, FILE, fileWith, membersOf, SAMPLE } from './spec-support.js';

const folder = mkdtempSync(join(tmpdir(), 'quorate-spec-'));
afterAll(() => rmSync(folder, { recursive: true }));

function load(contents: string | Buffer) {
  writeFileSync(join(folder, 'quorate.yaml'), contents);
  return loadSpec(join(folder, 'quorate.yaml'));
}

const utf16 = (text: string) => Buffer.from(text, 'utf16le');

test.each([
  ['a BOM', `\uFEFF${SAMPLE}`],
  ['CRLF', SAMPLE.replaceAll('\n', '\r\n')],
  ['CR', SAMPLE.replaceAll('\n', '\r')],
  ['Latin-1 in comments', Buffer.from(`# Jos\u00e9\n${SAMPLE.replace('3.5.16', '3.5.16 # Jos\u00e9')}`, 'latin1')],
  ['UTF-16LE and a BOM', utf16(`\uFEFF${SAMPLE}`)],
  ['UTF-16BE and a BOM', utf16(`\uFEFF${SAMPLE}`).swap16()],
  ['a v before the version', SAMPLE.replace('3.5.16', 'v3.5.16')],
  ['empty sections', `${SAMPLE}  listen:\n  extraOptions: ~\n  keys:\nkubernetes:\n`],
  ['document markers', `%YAML 1.1\n---\n${SAMPLE}---\n`],
  ['JSON', JSON.stringify(parse(SAMPLE, { merge: true }), null, '\t')],
])('a file with %s reads like a clean one', async (_, contents) => {
  expect(await load(contents)).toEqual(await load(SAMPLE));
});

test.each([
  ['Latin-1 in a value', Buffer.from('name: x\netcd:\n  dataDir: /srv/Jos\u00e9\n', 'latin1'), 'not valid UTF-8'],
  ['Latin-1 in a key', Buffer.from('name: x\netcd:\n  members: { Jos\u00e9: a }\n', 'latin1'), 'not valid UTF-8'],
  ['UTF-16LE without a BOM', utf16(SAMPLE), 'binary data'],
  ['UTF-16BE without a BOM', utf16(SAMPLE).swap16(), 'binary data'],
])('a file with %s is to be saved as UTF-8', async (_, contents, message) => {
  await expect(load(contents)).rejects.toMatchObject({
    code: 'invalid-file',
    message: expect.stringContaining(message),
    hint: expect.stringContaining('as UTF-8'),
  });
});

test('a key written beside a merge wins, and so does the earlier of two merged maps', () => {
  const members = membersOf(`name: x
etcd:
  source: path
  members:
    a: &a { host: a, user: one, service: one }
    b: &b { host: b, user: two, peerPort: 2 }
    c: { host: c, <<: [*b, *a] }
`);
  expect(members[2]).toMatchObject({ host: { name: 'c' }, user: 'two', service: 'one', peer: { port: 2 } });
});

test("scalars mean what was typed, and members keep the file's order", () => {
  const spec = parseSpec(
    `name: 0123
etcd:
  source: path
  extraOptions: { a: 3.10, b: OFF, c: 1e3, constructor: 0x10 }
  members: { no: a, 10: b, 2: c, constructor: d, null: e }
`,
    FILE,
  );
  expect(spec.name).toBe('0123');
  expect(spec.etcd.members.map(({ name }) => name)).toEqual(['no', '10', '2', 'constructor', 'null']);
  expect(Object.values(spec.etcd.members[0]?.extraOptions ?? {})).toEqual(['3.10', 'OFF', '1e3', '0x10']);
});

describe('what is not a Quorate file', () => {
  test.each([
    ['no such file', () => loadSpec(join(folder, 'absent.yaml'))],
    ['a folder', () => loadSpec(folder)],
    ['binary data', () => load('\x7fELF\0\0\0')],
    ['is empty', () => load('# nothing\n')],
    ['must be a map', () => load('- a\n')],
  ])('%s', async (message, attempt) => {
    await expect(attempt()).rejects.toMatchObject({
      code: 'invalid-file',
      message: expect.stringContaining(message),
      hint: expect.stringContaining('quorate init'),
    });
  });

  test.each([
    [`${SAMPLE}name: again\n`, /"name" is set twice/],
    [`${SAMPLE}---\nname: other\n`, /second YAML document/],
    [`${SAMPLE}__proto__: { polluted: yes }\n`, /cannot be a key/],
    [SAMPLE.replace('prod', '!vault prod'), /tag "!vault"/],
    [SAMPLE.replace('prod', '*prod'), /no anchor/],
    [SAMPLE.replace('prod', '{{ cluster }}'), /Templates are not expanded/],
    [SAMPLE.replace('  version', '\tversion'), /Indent with spaces/],
    [SAMPLE.replace('name: ', 'name:\u00a0'), /no-break space/],
  ])('bad YAML %#', (text, complaint) => {
    expect(complaintsOf(text)).toContainEqual(expect.stringMatching(complaint));
  });
});

describe('limits', () => {
  const laughs = Array.from({ length: 12 }, (_, i) => `l${i + 1}: &l${i + 1} [${`*l${i}, `.repeat(9)}]`).join('\n');
  const hosts = (count: number) => Object.fromEntries(Array.from({ length: count }, (_, i) => [`m${i}`, `db${i}`]));

  test.each([
    ['size', '#'.repeat(LIMITS.bytes + 1), /limit of 4 MiB/],
    ['depth', '['.repeat(100_000), /limit of 32 levels/],
    ['a cycle', 'a: &a [*a]', /limit of 32 levels/],
    ['expansion', `l0: &l0 x\n${laughs}`, /limit of 200000 values/],
    ['repeated text', `a: &a ${'x'.repeat(100_000)}\nb: [${'*a, '.repeat(50)}]`, /limit of 4 MiB/],
    ['aliases', `a: &a x\nb: [${'*a, '.repeat(LIMITS.aliases + 1)}]`, /limit of 20000 aliases/],
    ['lists', fileWith({ sans: Array(LIMITS.listItems + 1).fill('a') }), /limit of 1000/],
    ['options', fileWith({ options: hosts(LIMITS.options + 1) }), /limit of 200/],
    ['members', fileWith({ members: hosts(LIMITS.members + 1) }), /limit of 50/],
  ])('%s', async (_, text, message) => {
    await expect(load(text)).rejects.toMatchObject({ diagnostics: [{ message: expect.stringMatching(message) }] });
  });

  test('50 hosts and 10,000 entries fit', () => {
    const runtime = { type: 'systemd', env: hosts(10_000) };
    expect(membersOf(fileWith({ members: { ...hosts(49), last: { host: 'last', runtime } } }))).toHaveLength(50);
  });

  test('a flood of errors is cut short', () => {
    expect(errorsOf(fileWith(hosts(5000)))).toHaveLength(LIMITS.errors + 1);
  });
});

test('a damaged file gives a spec or diagnostics, never a crash', () => {
  const words = SAMPLE.split(/([\w./-]+)/);
  const junk = fc.oneof(
    fc.constantFrom('', '~', '[]', '{}', '[[a]]', '{ a: b }', '*tuning', '<<', '? ', '\n', '- ', '&x ', 'toString'),
    fc.constantFrom(...words),
    fc.string({ unit: 'binary', maxLength: 4 }),
  );
  const edits = fc.array(fc.tuple(fc.nat(words.length - 1), junk), { minLength: 1, maxLength: 4 });
  fc.assert(
    fc.property(edits, (changes) => {
      const damaged = changes.reduce((parts, [at, text]) => parts.with(at, text), words).join('');
      for (const { line, column, message, hint } of errorsOf(damaged)) {
        expect(Math.min(line, column, message.length, hint.length)).toBeGreaterThan(0);
      }
    }),
    { seed: 1, numRuns: 600 },
  );
});
