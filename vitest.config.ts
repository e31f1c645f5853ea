import { existsSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { defineConfig } from 'vitest/config';
import { ROOT, TEST_CACHE } from './scripts/paths.mjs';
import { labPool } from './test/lab/pool.js';
import { LongestFirst } from './test/support/longest-first.js';
import { disksInMemory } from './test/support/memory.js';

const MINUTE = 60_000;

/** What `npm test` runs of each suite. Every other file is in the long tier. */
const SHORT_TIER = {
  quick: [
    'test/{unit,scenarios}/**/*.test.ts',
    'test/simulation/histories.test.ts',
    'test/simulation/elections.test.ts',
  ],
  cluster: ['test/cluster/runs.test.ts'],
  hosts: ['test/hosts/create.test.ts'],
  package: ['test/package/install.test.ts'],
};
for (const file of Object.values(SHORT_TIER).flat())
  if (!file.includes('*') && !existsSync(join(ROOT, file))) throw new Error(`The short tier's ${file} does not exist`);

/** Set by scripts/test.mjs. Without it, both tiers are on offer. */
const tier = process.env.QUORATE_TEST_TIER;

function inTier(suite) {
  const short = SHORT_TIER[suite.name] ?? [];
  if (tier === 'short') return { ...suite, include: short };
  return tier === 'long' ? { ...suite, exclude: short } : suite;
}

// Named outright, because tests get an XDG cache folder of their own.
const env = { QUORATE_TEST_CACHE: TEST_CACHE };
// Every start of Node would parse these certificates, which only npm needs.
const offline = { ...env, NODE_EXTRA_CA_CERTS: '' };
const setupFiles = ['test/support/setup.ts'];

const slow = { env, setupFiles, testTimeout: 10 * MINUTE, hookTimeout: 10 * MINUTE };
const inLab = (suite) => ({ ...suite, pool: labPool, setupFiles: [...suite.setupFiles, 'test/support/lab.ts'] });

/** Saves CPU in the hosts and workspaces, and in Go programs: a fifth of a short run of kubectl or etcdctl. */
const thrifty = { HOSTLAB_THRIFTY: '1', GOMAXPROCS: '1', GOGC: '400' };

/** These suites share one queue. Their files often wait for etcd or a kubelet, so there are more workers than cores. */
const together = {
  ...slow,
  env: { ...offline, ...disksInMemory(), ...thrifty },
  setupFiles: [...setupFiles, 'test/support/timer-slack.ts'],
  maxWorkers: Math.min(2 * availableParallelism(), 6),
  sequence: { groupOrder: 1 },
};

const projects = [
  {
    name: 'quick',
    include: ['test/{unit,scenarios,simulation}/**/*.test.ts'],
    env: offline,
    setupFiles,
    testTimeout: 5 * MINUTE,
    hookTimeout: MINUTE,
    // The long tier has too few of these files to fill the cores, so there they join the others' queue.
    ...(tier === 'long' ? { maxWorkers: together.maxWorkers, sequence: together.sequence } : { maxWorkers: '100%' }),
  },
  { ...together, name: 'cluster', include: ['test/cluster/**/*.test.ts'] },
  { ...inLab(together), name: 'hosts', include: ['test/hosts/**/*.test.ts'] },
  { ...inLab(together), name: 'kubernetes', include: ['test/kubernetes/*.test.ts'], testTimeout: 15 * MINUTE },
  { ...together, name: 'package', include: ['test/package/**/*.test.ts'], env },
  { ...inLab(slow), name: 'bench', include: ['bench/*.bench.ts'], maxWorkers: 1, sequence: { groupOrder: 2 } },
  { ...inLab(slow), name: 'chaos', include: ['test/chaos/*.chaos.ts'], sequence: { groupOrder: 3 } },
];

export default defineConfig({
  test: {
    globalSetup: ['test/support/build-cli.ts'],
    teardownTimeout: MINUTE,
    sequence: { sequencer: LongestFirst },
    projects: projects.map((suite) => ({ test: inTier(suite) })),
  },
});
