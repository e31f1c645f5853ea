import { DEFAULT_HEARTBEAT_MS, numberOf } from '../../catalog/options/in-force.js';
import { latencyOf, type Sample } from '../../etcd/metrics.js';
import { entriesOf, nameOf } from '../../model/queries.js';
import { SECOND } from '../../util/time.js';
import { judgeEach, nodeNamed, onDuty, unknown, valueIn, warning } from './remarks.js';
import type { Check, ClockOffset, Evidence, Remark } from './types.js';

/** Below this, one slow moment would be the 99th percentile. */
const ENOUGH_SAMPLES = 200;
/** etcd's own limit, above which it complains in its log. */
const MOST_SKEW = SECOND;

const FASTER_DISK = 'Give etcd a faster disk, or one of its own.';

interface Limit {
  histogram: string;
  what: string;
  ms: number;
  advice: string;
}

function* judgeLatency(samples: Sample[], name: string, { histogram, what, ms, advice }: Limit): Iterable<Remark> {
  const { count = 0, p99 = 0 } = latencyOf(samples, histogram) ?? {};
  if (count < ENOUGH_SAMPLES) yield unknown(name, 'too few samples so far', 'Look again once it has run for longer.');
  else if (p99 > ms) {
    yield warning(name, `1% of its ${what} took over ${Math.round(p99)} ms, and the limit is ${ms} ms`, advice);
  }
}

function diskLatency(limit: Limit): Check {
  return (evidence) =>
    judgeEach(
      evidence,
      (name) => evidence.metrics.get(name),
      (samples, name) => judgeLatency(samples, name, limit),
    );
}

export const fsync = diskLatency({
  histogram: 'etcd_disk_wal_fsync_duration_seconds',
  what: 'log writes',
  ms: 10,
  advice: FASTER_DISK,
});

export const commit = diskLatency({
  histogram: 'etcd_disk_backend_commit_duration_seconds',
  what: 'database commits',
  ms: 25,
  advice: FASTER_DISK,
});

export function peerLatency(evidence: Evidence): Iterable<Remark> {
  const { facts } = evidence;
  return judgeEach(
    evidence,
    (name) => evidence.metrics.get(name),
    function* (samples, name) {
      const node = nodeNamed(evidence, name);
      for (const peer of entriesOf(facts).filter(({ id }) => id !== node?.status?.id)) {
        const towards = samples.filter(({ labels }) => labels.To === peer.id);
        yield* judgeLatency(towards, name, {
          histogram: 'etcd_network_peer_round_trip_time_seconds',
          what: `round trips to ${nameOf(facts, peer)}`,
          ms: numberOf(node?.settings, 'heartbeat-interval', DEFAULT_HEARTBEAT_MS),
          advice: 'Mend the network, or raise the options heartbeat-interval and election-timeout to suit it.',
        });
      }
    },
  );
}

export function* clocks(evidence: Evidence): Iterable<Remark> {
  const vague = ({ least, most }: ClockOffset): boolean => most - least > 2 * MOST_SKEW;
  yield* judgeEach(
    evidence,
    (name) => evidence.clocks.get(name),
    (offset, name) => (vague(offset) ? [unknown(name, 'host too slow to answer', 'Look again later.')] : []),
  );
  const read = onDuty(evidence).flatMap(({ name }) => {
    const offset = valueIn(evidence.clocks.get(name));
    return offset ? [{ name, ...offset }] : [];
  });
  // Only the skew that no delay on the way can explain counts.
  const gap = (a: ClockOffset, b: ClockOffset): number => Math.max(a.least - b.most, b.least - a.most);
  const rivals = (own: ClockOffset): typeof read => read.filter((other) => gap(own, other) > MOST_SKEW);
  const most = Math.max(...read.map((own) => rivals(own).length));
  for (const own of read) {
    const [other] = rivals(own);
    if (!other || rivals(own).length < most) continue;
    const skew = `${(gap(own, other) / SECOND).toFixed(1)} s ${own.least > other.least ? 'ahead of' : 'behind'}`;
    yield warning(own.name, `its clock is ${skew} that of ${other.name}`, 'Keep time with NTP on every host.');
  }
}
