import { expect, test } from 'vitest';
import { checkOptions, hasOption, normaliseOptions } from '../../src/catalog/options/check.js';
import { ownerOf } from '../../src/catalog/options/owned.js';
import { OPTIONS } from '../../src/catalog/options/table.js';

function complaints(options: Record<string, string>, version: string | undefined): string[] {
  return checkOptions(normaliseOptions(options), version).map(({ message, hint }) => `${message} | ${hint}`);
}

test.each([
  ['pre-vote', 'OFF', 'false'],
  ['enable-pprof', 'yes', 'true'],
  ['snapshot-count', '0100', '100'],
  ['snapshot-count', '10_000', '10000'],
  ['quota-backend-bytes', '8GiB', '8589934592'],
  ['quota-backend-bytes', '8 GB', '8000000000'],
  ['max-request-bytes', '1.5Mi', '1572864'],
  ['election-timeout', '2.5s', '2500'],
  ['auto-compaction-retention', '1000', '1000'],
  ['log-outputs', 'stderr, /var/log/etcd.log', 'stderr,/var/log/etcd.log'],
])('%s: %s becomes %s', (name, typed, flag) => {
  expect(normaliseOptions({ [name]: typed })).toEqual({ [name]: flag });
  expect(complaints({ [name]: typed }, '3.5.16')).toEqual([]);
});

test.each<[Record<string, string>, string | undefined, RegExp]>([
  [{ 'snapshot-cuont': '1' }, undefined, /Did you mean "snapshot-count".*extraOptions/],
  [{ ETCD_SNAPSHOT_COUNT: '1' }, undefined, /Did you mean "snapshot-count"/],
  [{ election_timeout: '5000', 'heartbeat-interval': '500' }, undefined, /Did you mean "election-timeout"/],
  [{ toString: '1' }, undefined, /unknown etcd option/],
  [{ proxy: 'OFF' }, undefined, /Quorate's to set/],
  [{ 'initial-advertise-peer-urls': 'x' }, undefined, /peerAddress/],
  [{ 'peer-trusted-ca-file': 'x' }, undefined, /`tls`/],

  [{ 'snapshot-count': '1.5' }, undefined, /whole number/],
  [{ 'quota-backend-bytes': '8G' }, undefined, /8GiB/],
  [{ 'election-timeout': '60000' }, undefined, /at most 50000/],
  [{ 'heartbeat-interval': '0' }, undefined, /at least 1/],
  [{ 'grpc-keepalive-timeout': '20' }, undefined, /a duration/],
  [{ 'log-level': 'warning' }, undefined, /must be debug, info, warn/],
  [{ 'listen-metrics-urls': 'http://db.example:2381' }, undefined, /IP address/],
  [{ 'feature-gates': 'InitialCoruptCheck=true' }, '3.6.0', /Did you mean "InitialCorruptCheck"/],

  [{ 'feature-gates': 'FastLeaseKeepAlive=false' }, '3.6.14', /FastLeaseKeepAlive needs etcd 3.7 /],
  [{ 'feature-gates': 'LeaseCheckpointPersist=true' }, '3.6.14', /needs LeaseCheckpoint/],
  [{ 'feature-gates': 'AllAlpha=true,LeaseCheckpoint=false' }, '3.7.1', /needs LeaseCheckpoint/],
  [{ 'v2-deprecation': 'write-only-skip-check' }, '3.5.31', /needs etcd 3.5.32/],
  [{ 'v2-deprecation': 'write-only-skip-check' }, '3.6.10', /needs etcd 3.6.13/],
  [{ 'enable-v2': 'true' }, '3.6.0', /removed in etcd 3.6/],
  [{ debug: 'true' }, '3.5.0', /`log-level: debug`/],
  [{ 'experimental-initial-corrupt-check': 'true' }, '3.7.0', /InitialCorruptCheck=true/],
  [{ 'experimental-memory-mlock': 'true' }, '3.8.0', /`memory-mlock`/],
  [{ 'memory-mlock': 'true' }, '3.5.16', /needs etcd 3.6.*`experimental-memory-mlock`/],
  [{ 'tls-min-version': 'TLS1.3' }, '3.5.7', /needs etcd 3.5.8/],
  [{ logger: 'capnslog' }, '3.5.0', /removed in etcd 3.5/],

  [{ 'max-request-bytes': '10' }, undefined, /at least 1KiB, or ordinary writes are rejected/],
  [{ 'max-request-bytes': '0' }, undefined, /at least 1KiB/],
  [{ 'max-request-bytes': '9223372036854775807' }, undefined, /at most 1TiB/],
  [{ 'max-txn-ops': '0' }, undefined, /every transaction/],
  [{ 'max-concurrent-streams': '1' }, undefined, /at least 16/],
  [{ 'quota-backend-bytes': '8' }, undefined, /at least 1MiB/],
  [{ 'quota-backend-bytes': '128TiB' }, undefined, /at most 1TiB/],
  [{ 'heartbeat-interval': '1' }, undefined, /at least 10ms/],
  [{ 'heartbeat-interval': '10', 'election-timeout': '50' }, undefined, /unseats the leader/],
  [{ 'backend-batch-interval': '999us' }, undefined, /at least 1ms/],
  [{ 'backend-batch-interval': '1m0.5s' }, undefined, /at most 1m/],
  [{ 'auto-compaction-retention': '1ms' }, undefined, /at least 1s/],
  [{ 'auto-compaction-retention': '2562048' }, undefined, /at most 876000h/],
  [{ 'experimental-compaction-sleep-interval': '1h' }, undefined, /at most 1m/],
  [{ 'experimental-corrupt-check-time': '1ns' }, undefined, /at least 1s/],
  [{ 'compact-hash-check-time': '1ms' }, undefined, /at least 1s/],
  [{ 'downgrade-check-time': '1ms' }, undefined, /at least 1s/],
  [{ 'grpc-keepalive-timeout': '1ms' }, undefined, /at least 100ms/],
  [{ 'bcrypt-cost': '31' }, undefined, /at most 15/],
  [{ 'auth-token-ttl': '9223372036854775807' }, undefined, /at most 2147483648/],

  [{ 'heartbeat-interval': '201' }, undefined, /1000 ms by default/],
  [{ 'election-timeout': '499' }, undefined, /100 ms by default/],
  [{ 'election-timeout': 'soon', 'heartbeat-interval': '500' }, undefined, /whole number of milliseconds/],
  [{ 'auto-compaction-mode': 'revision', 'auto-compaction-retention': '1h' }, undefined, /number of revisions/],
  [{ 'memory-mlock': 'true', 'experimental-memory-mlock': 'true' }, '3.6.0', /cannot both be set/],
  [{ 'feature-gates': 'CompactHashCheck=true', 'experimental-compact-hash-check-enabled': 'true' }, '3.6.0', /both/],
])('%j on %s', (options, version, complaint) => {
  expect(complaints(options, version)).toEqual([expect.stringMatching(complaint)]);
});

test.each<Record<string, string>>([
  {
    'quota-backend-bytes': '0',
    'max-concurrent-streams': '0',
    'auto-compaction-retention': '0',
    'corrupt-check-time': '0s',
  },
  { 'quota-backend-bytes': '-1', 'auto-compaction-mode': 'revision', 'auto-compaction-retention': '5000000' },
  { 'quota-backend-bytes': '1MiB', 'max-request-bytes': '1KiB', 'max-txn-ops': '1', 'max-concurrent-streams': '16' },
  { 'heartbeat-interval': '10', 'election-timeout': '100', 'auto-compaction-retention': '1s', 'bcrypt-cost': '15' },
])('%j is workable', (options) => {
  expect(complaints(options, undefined)).toEqual([]);
});

test('without a version, an option of any version passes', () => {
  expect(complaints({ 'enable-v2': 'true', 'log-format': 'console' }, undefined)).toEqual([]);
});

test('a backport counts for its own series only', () => {
  const versions = ['3.3.27', '3.4.24', '3.4.25', '3.5.7', '3.5.8', '3.6.0'];
  expect(versions.filter((version) => hasOption('tls-min-version', version))).toEqual(['3.4.25', '3.5.8', '3.6.0']);
});

test('no option is also owned, and every successor is there when it is needed', () => {
  for (const [name, { successor, removed = '' }] of OPTIONS) {
    expect(ownerOf(name), name).toBeUndefined();
    if (successor) expect(hasOption(successor.replace(/:.*/, ''), removed), name).toBe(true);
  }
});

test.each<[Record<string, string>, string]>([
  [{ 'feature-gates': 'PriorityRequest=true,FastLeaseKeepAlive=false' }, '3.7.0'],
  [{ 'feature-gates': 'LeaseCheckpointPersist=true,LeaseCheckpoint=true' }, '3.6.14'],
  [{ 'feature-gates': 'LeaseCheckpointPersist=true', 'experimental-enable-lease-checkpoint': 'true' }, '3.6.14'],
  [{ 'v2-deprecation': 'write-only-skip-check' }, '3.5.32'],
  [{ 'v2-deprecation': 'write-only-skip-check' }, '3.7.0'],
])('%j is right for etcd %s', (options, version) => {
  expect(complaints(options, version)).toEqual([]);
});
