import { readIntake } from '../../etcd/intake.js';
import { readerOf } from '../../host/reader.js';
import type { Facts } from '../../model/facts.js';
import { messageOf } from '../../util/errors.js';
import { SECOND } from '../../util/time.js';
import type { Context, Place } from './context.js';
import { Headway } from './headway.js';
import { serviceAt } from './service.js';

const LOOK_INTERVAL = 3 * SECOND;

/** How calls fail while a member is behind. More data mends no other failure, such as a refused certificate. */
const BEHIND = /no answer|timed out|deadline exceeded|in sync with leader|too many requests/i;

export function largestDatabase({ nodes }: Facts): number {
  return Math.max(0, ...nodes.map(({ status }) => status?.dbSize ?? 0));
}

/** Watches the members of one wait. They share a clock, since one may be waiting for another to make up a quorum. */
export class CatchUp {
  private readonly watched = new Map<string, { headway: Headway; lookedAt: number }>();
  private latest = 0;

  constructor(private readonly context: Context) {}

  /** When any of them last advanced. `error` is how a call to this one has just failed. */
  async advancedAt({ node, host }: Place, error: unknown): Promise<number> {
    const { facts, note } = this.context;
    const now = performance.now();
    const watch = this.watched.get(node.id) ?? {
      headway: new Headway(node.name, largestDatabase(facts), note),
      lookedAt: now,
    };
    this.watched.set(node.id, watch);
    const [runtime, service] = serviceAt(node);
    if (!runtime || !service || now - watch.lookedAt < LOOK_INTERVAL || !BEHIND.test(messageOf(error)))
      return this.latest;
    watch.lookedAt = now;
    // A host that does not answer shows no advance, and the wait's own failure is the one to report.
    const intake = await runtime
      .inspect(service, readerOf(host))
      .then(({ process }) => process && readIntake(readerOf(host), node.dataDir, process.pid))
      .catch(() => undefined);
    if (intake && watch.headway.advances(intake, now)) this.latest = performance.now();
    return this.latest;
  }

  summaryOf({ node }: Place): string | undefined {
    return this.watched.get(node.id)?.headway.summary;
  }
}
