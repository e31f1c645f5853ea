import { fitsWell, roomToDefragment } from '../../catalog/store-limits.js';
import { EtcdClient } from '../../etcd/client.js';
import { compactTo, compactUntil } from '../../etcd/compaction.js';
import { readPage } from '../../etcd/dial.js';
import { parseMetrics } from '../../etcd/metrics.js';
import type { MemberInstance } from '../../model/facts.js';
import type { MemberStatus } from '../../model/member.js';
import { votingNodes } from '../../model/queries.js';
import { requireRoom } from '../../render/etcdctl.js';
import type { StepOf } from '../../steps/step.js';
import { failure, messageOf, QuorateError } from '../../util/errors.js';
import { MINUTE, sleep } from '../../util/time.js';
import { formatBytes } from '../../util/units.js';
import { type Context, siteOf } from './context.js';

const LONG_CALL = 30 * MINUTE;
/** etcd commits its database this often, and only a commit brings its figures up to date. */
const COMMIT_INTERVAL = 150;
const WORTHWHILE = { share: 0.05, bytes: 512 * 1024 };

async function ask<T>(
  context: Context,
  purpose: string,
  work: (client: EtcdClient) => Promise<T>,
  through?: MemberInstance,
): Promise<T> {
  const node = through ?? votingNodes(context.facts).find(({ healthy }) => healthy);
  try {
    if (!node) throw new Error('the cluster has no quorum');
    context.checkLock();
    return await EtcdClient.use(await context.endpoint(node), LONG_CALL, work);
  } catch (error) {
    if (error instanceof QuorateError && error.code === 'disk-full') throw error;
    const full = isFull(error);
    const hint = full
      ? 'The live data fills the quota. Delete keys, or raise the option quota-backend-bytes and apply.'
      : 'See `quorate doctor`.';
    throw failure(full ? 'no-space' : 'etcd-refused', `could not ${purpose}: ${messageOf(error)}`, hint);
  }
}

function isFull(error: unknown): boolean {
  return messageOf(error).includes('database space exceeded');
}

/** A lease goes through raft and counts against the quota as a key does, and leaves nothing among the keys. */
async function write(client: EtcdClient): Promise<void> {
  const lease = await client.call('Lease/LeaseGrant', { 1: 60 });
  await client.call('Lease/LeaseRevoke', { 1: lease.integer(2) });
}

export function compact({ extent }: StepOf<'compact'>, context: Context): Promise<void> {
  const voters = votingNodes(context.facts);
  const node = voters.find(({ healthy }) => healthy);
  const work = async (client: EtcdClient): Promise<void> => {
    await client.linearizableRead();
    const { revision } = await client.status();
    if (extent === 'as-needed' && node) {
      const fits = async (): Promise<boolean> => {
        const bytes = await bytesInUse(await client.status(), node, context);
        return voters.every(({ settings }) => fitsWell(settings, bytes));
      };
      const { from, to } = await compactUntil(client, revision, fits);
      const kept = `the history from revision ${to} to ${revision} is kept`;
      context.note(to === from ? `nothing was dropped: ${kept}` : `dropped the history from revision ${from}; ${kept}`);
      return;
    }
    await compactTo(client, revision);
    if ((await client.alarms()).length > 0) return;
    // Freed pages are counted as free only after further commits.
    for (let round = 0; round < 3; round++) {
      await write(client).catch((error: unknown) => isFull(error) || Promise.reject(error));
      await sleep(COMMIT_INTERVAL);
    }
  };
  return ask(context, 'compact', work, node);
}

/** etcd 3.3 tells it only among its metrics. Failing that too, all of the database counts. */
async function bytesInUse(
  { dbSize, dbSizeInUse }: MemberStatus,
  node: MemberInstance,
  context: Context,
): Promise<number> {
  if (dbSizeInUse !== undefined) return dbSizeInUse;
  const samples = parseMetrics(await readPage(await context.endpoint(node), '/metrics', MINUTE));
  return samples.find(({ name }) => name === 'etcd_mvcc_db_total_size_in_use_in_bytes')?.value ?? dbSize;
}

/** Each member compacts at its own pace. */
async function settled(client: EtcdClient): Promise<MemberStatus> {
  let status = await client.status();
  for (const deadline = performance.now() + 5 * MINUTE; performance.now() < deadline; ) {
    const before = status.dbSizeInUse ?? 0;
    await sleep(2 * COMMIT_INTERVAL);
    status = await client.status();
    if ((status.dbSizeInUse ?? 0) >= before) break;
  }
  return status;
}

export function defragment(step: StepOf<'defragment'>, context: Context): Promise<void> {
  const { node, host } = siteOf(context, step);
  const work = async (client: EtcdClient): Promise<void> => {
    const status = await settled(client);
    const { dbSize, dbSizeInUse = 0, alarms } = status;
    if (
      !step.scrub &&
      alarms.length === 0 &&
      dbSize - dbSizeInUse < Math.max(WORTHWHILE.bytes, WORTHWHILE.share * dbSize)
    ) {
      context.note(`skipped ${node.name}: there is nothing to gain in its ${formatBytes(dbSize)}`);
      return;
    }
    const kibibytes = Math.ceil(roomToDefragment(await bytesInUse(status, node, context)) / 1024);
    await host.run(requireRoom(node.dataDir, kibibytes), { purpose: `find room in ${node.dataDir} to defragment it` });
    await client.call('Maintenance/Defragment');
    context.note(`${node.name} went from ${formatBytes(dbSize)} to ${formatBytes((await client.status()).dbSize)}`);
  };
  return ask(context, `defragment ${node.name}`, work, node);
}

export function disarm(_: StepOf<'disarm'>, context: Context): Promise<void> {
  return ask(context, 'clear the alarm', async (client) => {
    for (const alarm of await client.alarms()) if (alarm.kind === 'NOSPACE') await client.disarm(alarm);
  });
}

export function proveWrite(_: StepOf<'prove-write'>, context: Context): Promise<void> {
  return ask(context, 'write', write);
}
