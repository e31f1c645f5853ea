import { atLeast } from '../../catalog/version.js';

/** The same in every supported version. */
const CONSTANT = new Map(
  Object.entries({
    'heartbeat-interval': '100',
    'election-timeout': '1000',
    'initial-election-tick-advance': 'true',
    'strict-reconfig-check': 'true',
    'max-snapshots': '5',
    'max-wals': '5',
    'quota-backend-bytes': '0',
    'backend-batch-limit': '0',
    'auto-compaction-mode': 'periodic',
    'max-txn-ops': '128',
    'max-request-bytes': '1572864',
    'grpc-keepalive-min-time': '5s',
    'grpc-keepalive-interval': '2h0m0s',
    'grpc-keepalive-timeout': '20s',
    'auth-token': 'simple',
    'self-signed-cert-validity': '1',
    debug: 'false',
    'log-level': 'info',
    'log-output': 'default',
    'log-outputs': 'default',
    metrics: 'basic',
    'enable-pprof': 'false',
    'force-new-cluster': 'false',
    'initial-cluster-token': 'etcd-cluster',
    'discovery-fallback': 'proxy',
    'proxy-failure-wait': '5000',
    'proxy-refresh-interval': '30000',
    'proxy-dial-timeout': '1000',
    'proxy-write-timeout': '5000',
    'proxy-read-timeout': '0',
  }),
);

/** The release that changed the default, with the values before and since. */
const CHANGED = new Map([
  ['snapshot-count', { in: '3.6', before: '100000', since: '10000' }],
  ['enable-v2', { in: '3.4', before: 'true', since: 'false' }],
  ['pre-vote', { in: '3.5', before: 'false', since: 'true' }],
  ['logger', { in: '3.5', before: 'capnslog', since: 'zap' }],
]);

/** What etcd takes when the flag is not set, where that is certain. */
export function etcdDefault(flag: string, version: string | undefined): string | undefined {
  const change = CHANGED.get(flag);
  if (!change || !version) return CONSTANT.get(flag);
  return atLeast(version, change.in) ? change.since : change.before;
}
