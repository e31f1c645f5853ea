import { spawnSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { hasOption } from '../../src/catalog/options/check.js';
import { ownerOf } from '../../src/catalog/options/owned.js';
import { OPTIONS, type OptionType } from '../../src/catalog/options/table.js';
import { etcdProgram, HAS_V32, HAS_V33, V32, VERSIONS } from '../support/builds.js';
import { loopback } from '../support/loopback.js';
import { createWorkspace } from '../support/workspace.js';

const UNKNOWN_FLAG = 'flag provided but not defined: -';

function output(version: string, args: string[]): string {
  const { stdout, stderr } = spawnSync(etcdProgram(version), args, { encoding: 'utf8', timeout: 30_000 });
  return stdout + stderr;
}

/** etcd stops at the first flag that it cannot read, so a last, unknown one keeps it from starting. */
function verdict(version: string, name: string, value: string): 'accepted' | 'unknown' | 'refused' {
  const [line] = output(version, [`--${name}=${value}`, '--the-end']).split('\n');
  if (line === `${UNKNOWN_FLAG}the-end`) return 'accepted';
  return line === `${UNKNOWN_FLAG}${name}` ? 'unknown' : 'refused';
}

/** A value of the type that etcd reads as no other type, and whether etcd itself checks the type. */
function sampleOf(type: OptionType): { value: string; typed: boolean } {
  switch (type.kind) {
    case 'boolean':
      return { value: 'true', typed: true };
    case 'integer':
      return { value: String(type.max), typed: true };
    case 'duration':
      return { value: '1m30s', typed: true };
    case 'retention':
      return { value: '1', typed: false };
    case 'word':
      return { value: type.words.at(-1) ?? '', typed: false };
    default:
      return { value: 'http://127.0.0.1:1', typed: false };
  }
}

describe.each([V32, ...new Set(Object.values(VERSIONS))])('etcd %s', (version) => {
  const check = test.skipIf((version === VERSIONS.v33 && !HAS_V33) || (version === V32 && !HAS_V32));

  check('has no flag that is neither in the table nor owned', () => {
    const flags = output(version, ['--help']).match(/(?<=^\s+--)[a-z0-9-]+/gm) ?? [];
    expect(flags.length).toBeGreaterThan(50);
    expect(flags.filter((flag) => !hasOption(flag, version) && !ownerOf(flag))).toEqual([]);
  });

  check('has exactly the options that the table gives it, with their types', () => {
    for (const [name, { type }] of OPTIONS) {
      const { value, typed } = sampleOf(type);
      const present = hasOption(name, version);
      expect.soft(verdict(version, name, value), name).toBe(present ? 'accepted' : 'unknown');
      if (present && typed) expect.soft(verdict(version, name, '@'), name).not.toBe('accepted');
    }
  });
});

test('at the ends of the ranges that the file allows, etcd takes writes', async () => {
  const [net, workspace] = [loopback(), createWorkspace()];
  const ranges = {
    'max-request-bytes': ['1KiB', '1TiB'],
    'quota-backend-bytes': ['1MiB', -1],
    'max-txn-ops': [1, 1_000_000],
    'max-concurrent-streams': [16, 2 ** 32 - 1],
    'heartbeat-interval': [10, 100],
    'election-timeout': [100, 1000],
    'backend-batch-interval': ['1ms', '1m'],
    'auto-compaction-retention': ['1s', '876000h'],
    'experimental-compaction-sleep-interval': ['1ns', '1m'],
    'experimental-corrupt-check-time': ['1s', '1000h'],
    'grpc-keepalive-timeout': ['100ms', '1h'],
    'auth-token-ttl': [1, 2 ** 31],
  };
  for (const end of [0, 1]) {
    const options = Object.fromEntries(Object.entries(ranges).map(([name, ends]) => [name, ends[end]]));
    workspace.write(net.spec(1, { options, keys: { '/in/a/transaction': end } }));
    await workspace.ok('apply', '--yes');
    expect(await workspace.etcdctl('put', 'key', 'x'.repeat(500))).toBe('OK\n');
  }
});
