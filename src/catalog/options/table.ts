export type OptionType =
  | { kind: 'boolean' | 'duration' | 'text' | 'list' | 'json' }
  /** A count of hours or revisions, or a duration. */
  | { kind: 'retention' }
  /** Further listeners. */
  | { kind: 'urls' }
  /** `Name=true` entries. */
  | { kind: 'gates' }
  | { kind: 'integer'; min: bigint; max: bigint; unit?: 'bytes' | 'milliseconds' }
  | { kind: 'word'; words: string[] };

export interface Option {
  type: OptionType;
  /** The first release that has it, for each series that gained it separately. Absent: 3.2 has it. */
  since?: string[];
  /** The same for those of its values that came later. */
  valuesSince?: Record<string, string[]>;
  /** The first series without it. */
  removed?: string;
  /** What replaces it: an option, or an option with its value. */
  successor?: string;
  /** The feature gate that replaces it. */
  gate?: string;
}

const INT64 = 2n ** 63n - 1n;

const boolean: OptionType = { kind: 'boolean' };
const duration: OptionType = { kind: 'duration' };
const text: OptionType = { kind: 'text' };
const list: OptionType = { kind: 'list' };
const urls: OptionType = { kind: 'urls' };
const count = integer(0n, INT64);
const raftTime: OptionType = { kind: 'integer', min: 1n, max: 50_000n, unit: 'milliseconds' };
const tlsVersion = word('TLS1.2', 'TLS1.3');
const freelist = word('array', 'map');

function integer(min: bigint, max: bigint): OptionType {
  return { kind: 'integer', min, max };
}

function word(...words: string[]): OptionType {
  return { kind: 'word', words };
}

/** An experimental option that lost its prefix in 3.6, and its old name in 3.7. */
function graduated(name: string, type: OptionType, since?: string[]): Record<string, Option> {
  return {
    [`experimental-${name}`]: { type, since, removed: '3.7', successor: name },
    [name]: { type, since: ['3.6'] },
  };
}

/** An experimental switch that became a feature gate in 3.6. */
function gated(gate: string, since?: string[]): Option {
  return { type: boolean, since, removed: '3.7', successor: `feature-gates: ${gate}=true`, gate };
}

/** Every flag of etcd 3.2 to 3.7 that an operator may set. Those that Quorate sets are in options-owned.ts. */
const TABLE: Record<string, Option> = {
  // Raft
  'heartbeat-interval': { type: raftTime },
  'election-timeout': { type: raftTime },
  'initial-election-tick-advance': { type: boolean },
  'pre-vote': { type: boolean, since: ['3.4'] },
  'strict-reconfig-check': { type: boolean },
  'raft-read-timeout': { type: duration, since: ['3.5'] },
  'raft-write-timeout': { type: duration, since: ['3.5'] },
  'max-learners': { type: integer(1n, INT64), since: ['3.6'] },
  'snapshot-count': { type: count },
  ...graduated('snapshot-catchup-entries', count, ['3.5']),
  ...graduated('downgrade-check-time', duration, ['3.5']),
  'next-cluster-version-compatible': { type: boolean, since: ['3.4.32'], removed: '3.5' },

  // Storage
  'max-snapshots': { type: count },
  'max-wals': { type: count },
  'wal-dir': { type: text },
  // A negative quota switches the quota off.
  'quota-backend-bytes': { type: { kind: 'integer', min: -1n, max: INT64, unit: 'bytes' } },
  'backend-batch-interval': { type: duration, since: ['3.4'] },
  'backend-batch-limit': { type: count, since: ['3.4'] },
  'experimental-backend-bbolt-freelist-type': {
    type: freelist,
    since: ['3.4'],
    removed: '3.5',
    successor: 'backend-bbolt-freelist-type',
  },
  'backend-bbolt-freelist-type': { type: freelist, since: ['3.5'] },
  'unsafe-no-fsync': { type: boolean, since: ['3.4.10'] },
  'auto-compaction-mode': { type: word('periodic', 'revision'), since: ['3.3'] },
  'auto-compaction-retention': { type: { kind: 'retention' } },
  ...graduated('compaction-batch-limit', count, ['3.4']),
  ...graduated('compaction-sleep-interval', duration, ['3.5.16']),
  ...graduated('bootstrap-defrag-threshold-megabytes', count, ['3.5']),
  ...graduated('memory-mlock', boolean, ['3.5']),
  ...graduated('corrupt-check-time', duration, ['3.3']),
  ...graduated('compact-hash-check-time', duration, ['3.5.5']),

  // Serving
  'max-txn-ops': { type: count, since: ['3.3'] },
  'max-request-bytes': { type: { kind: 'integer', min: 0n, max: INT64, unit: 'bytes' } },
  'max-concurrent-streams': { type: integer(0n, 2n ** 32n - 1n), since: ['3.4.19', '3.5.5'] },
  'grpc-keepalive-min-time': { type: duration },
  'grpc-keepalive-interval': { type: duration },
  'grpc-keepalive-timeout': { type: duration },
  'enable-grpc-gateway': { type: boolean, since: ['3.4'] },
  'listen-client-http-urls': { type: urls, since: ['3.4.25', '3.5.8'] },
  'socket-reuse-port': { type: boolean, since: ['3.5'] },
  'socket-reuse-address': { type: boolean, since: ['3.5'] },
  ...graduated('watch-progress-notify-interval', duration, ['3.4.11']),

  // Security
  'auth-token': { type: list },
  'auth-token-ttl': { type: count, since: ['3.4.10'] },
  'bcrypt-cost': { type: integer(4n, 31n), since: ['3.4'] },
  cors: { type: list },
  'host-whitelist': { type: list, since: ['3.4'] },
  'cipher-suites': { type: list, since: ['3.2.22', '3.3.7'] },
  'tls-min-version': { type: tlsVersion, since: ['3.4.25', '3.5.8'] },
  'tls-max-version': { type: tlsVersion, since: ['3.4.25', '3.5.8'] },
  'client-crl-file': { type: text, since: ['3.3'] },
  'peer-crl-file': { type: text, since: ['3.3'] },
  'client-cert-allowed-hostname': { type: list, since: ['3.4'] },
  'peer-cert-allowed-cn': { type: list, since: ['3.3'] },
  'peer-cert-allowed-hostname': { type: list, since: ['3.4'] },
  'self-signed-cert-validity': { type: integer(1n, INT64), since: ['3.5'] },
  ...graduated('peer-skip-client-san-verification', boolean, ['3.3.16']),

  // Logs, metrics and traces
  debug: { type: boolean, removed: '3.5', successor: 'log-level: debug' },
  'log-package-levels': { type: list, removed: '3.5', successor: 'log-level' },
  'log-output': { type: list, removed: '3.5', successor: 'log-outputs' },
  'log-outputs': { type: list, since: ['3.4'] },
  logger: { type: word('zap', 'capnslog'), since: ['3.4'] },
  'log-level': { type: word('debug', 'info', 'warn', 'error', 'dpanic', 'panic', 'fatal'), since: ['3.4'] },
  'log-format': { type: word('json', 'console'), since: ['3.6'] },
  'enable-log-rotation': { type: boolean, since: ['3.5'] },
  'log-rotation-config-json': { type: { kind: 'json' }, since: ['3.5'] },
  ...graduated('warning-apply-duration', duration, ['3.4.16']),
  ...graduated('warning-unary-request-duration', duration, ['3.6']),
  metrics: { type: word('basic', 'extensive') },
  'listen-metrics-urls': { type: urls, since: ['3.3'] },
  'enable-pprof': { type: boolean },
  ...graduated('enable-distributed-tracing', boolean, ['3.5']),
  ...graduated('distributed-tracing-address', text, ['3.5']),
  ...graduated('distributed-tracing-service-name', text, ['3.5']),
  ...graduated('distributed-tracing-instance-id', text, ['3.5']),
  ...graduated('distributed-tracing-sampling-rate', integer(0n, 1_000_000n), ['3.5.11']),

  // The v2 store
  'enable-v2': { type: boolean, removed: '3.6' },
  'experimental-enable-v2v3': { type: text, since: ['3.3'], removed: '3.6' },
  'v2-deprecation': {
    type: word('not-yet', 'write-only', 'write-only-skip-check', 'write-only-drop-data', 'gone'),
    since: ['3.5'],
    valuesSince: { 'write-only-skip-check': ['3.5.32', '3.6.13'] },
  },

  // Features
  'feature-gates': { type: { kind: 'gates' }, since: ['3.6'] },
  'experimental-initial-corrupt-check': gated('InitialCorruptCheck', ['3.3']),
  'experimental-compact-hash-check-enabled': gated('CompactHashCheck', ['3.5.5']),
  'experimental-enable-lease-checkpoint': gated('LeaseCheckpoint', ['3.4']),
  'experimental-enable-lease-checkpoint-persist': gated('LeaseCheckpointPersist', ['3.4.19', '3.5.2']),
  'experimental-stop-grpc-service-on-defrag': gated('StopGRPCServiceOnDefrag', ['3.5.14']),
  'experimental-txn-mode-write-with-shared-buffer': gated('TxnModeWriteWithSharedBuffer', ['3.5']),
};

export const OPTIONS: ReadonlyMap<string, Option> = new Map(Object.entries(TABLE));

/** Each gate with the first release that has it. */
export const FEATURE_GATES: ReadonlyMap<string, string> = new Map([
  ...[...Object.values(TABLE).flatMap(({ gate }) => gate ?? []), 'SetMemberLocalAddr', 'AllAlpha', 'AllBeta'].map(
    (gate) => [gate, '3.6'] as const,
  ),
  ['FastLeaseKeepAlive', '3.7'],
  ['PriorityRequest', '3.7'],
]);
