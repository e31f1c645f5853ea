import { parseUrl, type Url } from '../util/address.js';

/** Where a member serves `/metrics`. `listen-client-http-urls` takes every HTTP page away from the client port. */
export function metricsListeners(
  options: Record<string, string>,
  option: 'listen-metrics-urls' | 'listen-client-http-urls',
): Url[] {
  return (options[option]?.split(',') ?? []).flatMap((url) => parseUrl(url.trim().replace(/\/$/, '')) ?? []);
}

export interface Sample {
  name: string;
  labels: Record<string, string>;
  value: number;
}

/** etcd's own series in a page of Prometheus's text format. */
export function parseMetrics(page: string): Sample[] {
  return [...page.matchAll(/^(etcd_\w+)(?:\{(.*)\})? (\S+)$/gm)].map(([, name = '', labels = '', value]) => ({
    name,
    labels: Object.fromEntries([...labels.matchAll(/(\w+)="([^"]*)"/g)].map(([, key, text]) => [key, text])),
    value: Number(value),
  }));
}

export interface Latency {
  count: number;
  /** In milliseconds. */
  p99: number;
}

/** Interpolates within a bucket, as Prometheus's `histogram_quantile` does. */
export function latencyOf(samples: Sample[], histogram: string): Latency | undefined {
  const buckets = samples
    .filter(({ name }) => name === `${histogram}_bucket`)
    .map(({ labels, value }) => ({ bound: Number(labels.le?.replace('Inf', 'Infinity')), count: value }))
    .sort((a, b) => a.bound - b.bound);
  const count = buckets.at(-1)?.count;
  if (count === undefined) return undefined;
  const rank = 0.99 * count;
  const at = buckets.findIndex((bucket) => bucket.count >= rank);
  const [below = { bound: 0, count: 0 }, above = below] = [buckets[at - 1], buckets[at]];
  const share = (rank - below.count) / (above.count - below.count || 1);
  const seconds = Number.isFinite(above.bound) ? below.bound + (above.bound - below.bound) * share : below.bound;
  return { count, p99: seconds * 1000 };
}
