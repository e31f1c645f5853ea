// In older releases, a database that the leader sends during a defragmentation is overwritten with the copy of the
// old one. The member serves from the file that it has open, so no hash shows the damage until it restarts.
import { needsGuard } from '../../catalog/flaws.js';
import { EtcdClient } from '../../etcd/client.js';
import { type Endpoint, readMetrics } from '../../etcd/dial.js';
import type { MemberInstance } from '../../model/facts.js';
import { runningVersion } from '../../model/queries.js';
import { failure, messageOf } from '../../util/errors.js';
import { MINUTE, retry } from '../../util/time.js';
import { type Performers, siteOf } from './context.js';

type Defragment = Performers<'defragment'>['defragment'];

const SNAPSHOTS_RECEIVED = 'etcd_snap_db_save_total_duration_seconds_count';

export function guardDefragment(defragment: Defragment): Defragment {
  return async (step, context) => {
    const { node } = siteOf(context, step);
    const version = runningVersion(node);
    if (version && !needsGuard(version, 'defragment-race')) return defragment(step, context);
    const watched = await withoutSnapshot(node, await context.endpoint(node), () => defragment(step, context));
    if (!watched) context.note(`the metrics of ${node.name} do not tell whether it was sent a snapshot meanwhile`);
  };
}

/** Does `work` once the member has caught up, and fails if it was sent a snapshot even so. Gives whether that could be seen. */
export async function withoutSnapshot(
  { name, settings }: Pick<MemberInstance, 'name' | 'settings'>,
  endpoint: Endpoint,
  work: () => Promise<void>,
): Promise<boolean> {
  const received = async (): Promise<number | undefined> => {
    const samples = await readMetrics(endpoint, settings?.options ?? {}).catch(() => []);
    return samples.find((sample) => sample.name === SNAPSHOTS_RECEIVED)?.value;
  };
  const before = await received();
  // Only a member that lags is sent one, and any that was counted above has been applied once this returns.
  const read = (): Promise<void> => EtcdClient.use(endpoint, MINUTE, (client) => client.linearizableRead());
  await retry(read, { forMs: MINUTE, everyMs: 100 }).catch((error: unknown) => {
    throw failure(
      'member-lags',
      `did not defragment ${name}, which has not caught up with the leader: ${messageOf(error)}`,
      'See `quorate status`, and run the command again once it is healthy.',
    );
  });
  await work();
  const after = await received();
  if (before === undefined || after === undefined) return false;
  if (after <= before) return true;
  throw failure(
    'data-suspect',
    `${name} was sent a snapshot while it was defragmented, which can corrupt its database in this release of etcd`,
    `Replace its data: run \`quorate stop ${name}\`, move its data directory aside, and run \`quorate apply --allow remove\`.`,
  );
}
