import { appendFileSync, readFileSync } from 'node:fs';
import { output, type Result } from '../test/support/run.js';
import type { Workspace } from '../test/support/workspace.js';

export type Side = 'baseline' | 'quorate' | 'ansible';

interface Options {
  jobs: string[];
  sides: Side[];
  rounds: number;
  /** The file in which scripts/bench.mjs collects the samples. */
  samples: string;
}

if (!process.env.QUORATE_BENCH) throw new Error('Start the benchmark with npm run bench');
export const options: Options = JSON.parse(process.env.QUORATE_BENCH);

// Parsing these would add the same delay to every start of Node, and so flatter the ratios to `node -e 0`.
delete process.env.NODE_EXTRA_CA_CERTS;

export const wanted = (job: string) => options.jobs.includes(job);

/** Adds a sample to one of the rows that table.mjs lists. */
export function record(row: string, side: Side, value: number) {
  appendFileSync(options.samples, `${JSON.stringify({ row, side, value })}\n`);
  process.stdout.write(`${row}, ${side}: ${Number(value.toFixed(3))}\n`);
}

export async function timed(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}

/** Runs the two in turn, so that both meet the same machine. */
export async function compare(row: string, baseline: () => Promise<number>, quorate: () => Promise<number>) {
  for (let round = 0; round < options.rounds; round++) {
    record(row, 'baseline', await baseline());
    record(row, 'quorate', await quorate());
  }
}

export function logInToAll(addresses: string[]) {
  return output('sh', [
    '-c',
    'for a; do ssh "root@$a" true & all="$all $!"; done; for p in $all; do wait $p || exit; done',
    'sh',
    ...addresses,
  ]);
}

/** Runs a command, and adds the most memory that Quorate's process held, as it reports on its way out. */
export async function withPeak(workspace: Workspace, ...args: string[]): Promise<Result & { peakMb: number }> {
  const hook = `process.on('exit', () => require('fs').writeFileSync('peak', String(process.resourceUsage().maxRSS)))`;
  workspace.env.NODE_OPTIONS = `--require=${workspace.write(hook, 'peak.cjs')}`;
  const result = await workspace.ok(...args).finally(() => delete workspace.env.NODE_OPTIONS);
  return { ...result, peakMb: (Number(readFileSync(workspace.path('peak'), 'utf8')) * 1024) / 1e6 };
}
