import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { Headway } from '../../src/apply/perform/headway.js';
import type { Host } from '../../src/host/host.js';
import { Session } from '../../src/host/session.js';
import { localTransport } from '../../src/host/transport.js';
import { reportingUploads, runWhileWriting } from '../../src/host/watched.js';
import { sh } from '../../src/util/shell.js';
import { MINUTE, SECOND } from '../../src/util/time.js';
import { MIB } from '../../src/util/units.js';

const NOTHING = { snapshot: 0, log: 0, database: 0, loaded: 0 };

afterEach(() => void vi.useRealTimers());

function follow(measure: string, mebibytes: number[]) {
  const notes: string[] = [];
  const headway = new Headway('m', 100 * MIB, (note) => notes.push(note));
  const advances = mebibytes.map((amount, i) => headway.advances({ ...NOTHING, [measure]: amount * MIB }, i * MINUTE));
  return { advances, notes, summary: headway.summary };
}

test('a transfer advances until it stalls, and says where it is', () => {
  expect(follow('snapshot', [0, 5, 5.5, 6, 6])).toEqual({
    advances: [false, true, false, true, false],
    notes: [5, 6].map((n) => `m has received ${n}.0 MiB of a database of about 100.0 MiB`),
    summary: 'got no further than 6.0 MiB of the database',
  });
});

test.each(['log', 'database', 'loaded'])('what %s had at the first look is no advance, and more is', (measure) => {
  expect(follow(measure, [50, 50, 52]).advances).toEqual([false, false, true]);
});

test('a transfer may start again, but not for ever', () => {
  const { advances } = follow(
    'snapshot',
    Array.from({ length: 40 }, (_, i) => (i % 2) * 90),
  );
  expect(advances.slice(0, 4)).toEqual([false, true, false, true]);
  expect(advances.slice(-10)).not.toContain(true);
});

test('an upload outlasts its time limit while it advances, and is reported', async () => {
  const folder = mkdtempSync(`${tmpdir()}/quorate-`);
  const session = new Session(localTransport().spawnShell(true), 'none');
  onTestFinished(() => {
    session.kill();
    rmSync(folder, { recursive: true });
  });
  await session.ready();
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] });
  const notes: string[] = [];
  const plain = { run: (script, { input }) => session.run(script, { input, timeoutMs: MINUTE }) } as unknown as Host;
  const upload = (pauseMs: number) => {
    async function* stream() {
      for (const text of 'abc') {
        vi.advanceTimersByTime(pauseMs);
        yield Buffer.from(text);
      }
    }
    const options = { purpose: 'copy it', input: { size: 3, stream: stream() } };
    return reportingUploads(plain, (note) => notes.push(note)).run(sh`cat >${folder}/copy`, options);
  };
  await upload(50 * SECOND);
  expect(readFileSync(`${folder}/copy`, 'utf8')).toBe('abc');
  expect(notes).toEqual([1, 2, 3].map((n) => `copy it: sent ${n} B of 3 B`));
  await expect(upload(61 * SECOND)).rejects.toMatchObject({ stderr: expect.stringContaining('no answer within 60 s') });
});

test('a script is awaited while its folder grows, and no longer', async () => {
  vi.useFakeTimers();
  let looks = 0;
  const run = async ({ text }) => (text.startsWith('du ') ? `${Math.min(++looks, 30)}\t/d/\n` : new Promise(() => {}));
  const notes: string[] = [];
  const writing = { purpose: 'copy', folder: '/d', stallMs: MINUTE };
  const outcome = runWhileWriting({ name: 'h', run } as Host, sh`cp`, writing, (note) => notes.push(note)).catch(
    String,
  );
  await vi.advanceTimersByTimeAsync(10 * MINUTE);
  expect(await outcome).toContain('/d has not grown for 60 s');
  expect(notes.at(-1)).toBe('copy: /d has grown to 30 KiB');
});
