import { Readable } from 'node:stream';
import fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { connect } from '../../src/host/connect.js';
import { readFile, writeFile } from '../../src/host/files.js';
import { readerOf } from '../../src/host/reader.js';
import { sh } from '../../src/util/shell.js';
import { createWorkspace } from '../support/workspace.js';

const host = connect({ name: 'localhost', privileged: false, ssh: { sudo: false } });
afterAll(() => host.close());

const purpose = 'test';
const special = fc.constantFrom(...'\'"\\$`!*?[]{}()<>|&;#~%= \t\r\n-aé😀', '$(id)', '$nl', '--a=');
const word = fc.oneof(
  fc.string({ unit: special }),
  fc.string({ unit: 'binary' }).filter((text) => !text.includes('\0')),
);

test('any words reach a real shell as they are', async () => {
  const property = fc.asyncProperty(word, fc.array(word), async (first, rest) => {
    const printed = await host.run(sh`printf '%s\0' ${first} ${rest}`, { purpose });
    expect(printed.split('\0')).toEqual([first, ...rest, '']);
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

test('any text is written and read back', async () => {
  const path = createWorkspace().path(`it's $a "file"`);
  const property = fc.asyncProperty(word, async (content) => {
    await host.run(writeFile({ path, content, mode: '600' }), { purpose });
    expect(await readFile(readerOf(host), path)).toBe(content);
  });
  await fc.assert(property, { seed: 1, numRuns: 30 });
});

test('input that a failing script leaves unread is not taken for commands', async () => {
  const bytes = Buffer.from('echo injected\n'.repeat(20_000));
  const input = { size: bytes.length, stream: Readable.from([bytes]) };
  await expect(host.run(sh`echo why >&2; false`, { purpose, input })).rejects.toThrow(
    'could not test on localhost: why',
  );
  expect(await host.run(sh`echo next`, { purpose })).toBe('next\n');
});

test.each([
  ['longer', 4],
  ['shorter', 4000],
])('input that is %s than announced ends the shell, and reaches it as no command', async (_, size) => {
  const trace = createWorkspace().path('ran');
  const input = { size, stream: Readable.from([Buffer.from('data'), Buffer.from(`touch ${trace}\n`)]) };
  await expect(host.run(sh`cat`, { purpose, input })).rejects.toThrow('changed its size');
  expect(await host.run(sh`[ -e ${trace} ] || echo untouched`, { purpose })).toBe('untouched\n');
});
