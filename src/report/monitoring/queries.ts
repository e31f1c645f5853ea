import type { Spec } from '../../spec/types.js';
import { selectorOf } from './scrape.js';

/** The PromQL that the rules and the dashboard share, for one cluster. */
export interface Queries {
  of(metric: string, ...matchers: string[]): string;
  rate(counter: string, ...matchers: string[]): string;
  p99(histogram: string): string;
  quotaShare: string;
  /** Per member and method, the calls that failed through the server's fault. */
  failedCalls: string;
  calls: string;
}

const SERVER_FAULTS = 'grpc_code=~"Unknown|Internal|Unavailable|DataLoss|DeadlineExceeded|ResourceExhausted"';

export function queriesFor(spec: Spec): Queries {
  const of: Queries['of'] = (metric, ...matchers) => `${metric}{${[selectorOf(spec), ...matchers].join()}}`;
  const rate: Queries['rate'] = (counter, ...matchers) => `rate(${of(counter, ...matchers)}[5m])`;
  // A watch that its client ends counts as Unavailable, so streams are left out.
  const calls = (...matchers: string[]): string =>
    `sum by (etcd_cluster, member, grpc_method) (${rate('grpc_server_handled_total', 'grpc_type="unary"', ...matchers)})`;
  return {
    of,
    rate,
    p99: (histogram) => `histogram_quantile(0.99, ${rate(`${histogram}_bucket`)})`,
    quotaShare: `${of('etcd_mvcc_db_total_size_in_bytes')} / (${of('etcd_server_quota_backend_bytes')} > 0)`,
    failedCalls: calls(SERVER_FAULTS),
    calls: calls(),
  };
}
