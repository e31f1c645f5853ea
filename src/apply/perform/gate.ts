import { minorOf } from '../../catalog/version.js';
import { EtcdClient } from '../../etcd/client.js';
import { readClusterVersion } from '../../etcd/dial.js';
import { reasonFromLog } from '../../etcd/log.js';
import { complaintOf, PROBE_TIMEOUT } from '../../etcd/probe.js';
import { readerOf } from '../../host/reader.js';
import type { Facts, MemberInstance } from '../../model/facts.js';
import { votingNodes } from '../../model/queries.js';
import type { StepOf } from '../../steps/step.js';
import { failure, messageOf, QuorateError } from '../../util/errors.js';
import { MINUTE, retry, SECOND, sleep } from '../../util/time.js';
import { type Context, type Place, siteOf } from './context.js';
import { launch, serviceAt, stop } from './service.js';

const POLL_INTERVAL = 20;
const CRASH_CHECK_INTERVAL = 400;

const DAMAGE =
  /corrupt|crc mismatch|tocommit|invalid database|checksum|\bwal\b|snap(shot)?\b|page \d|freelist|bolt|^panic/i;
const REPLACE = 'If its data is damaged and the others have a quorum, stop it, move its data directory away and apply.';

/** A minute, and longer for slow elections and for a database that has to be loaded or sent at 10 MB/s. */
export function patienceFor({ nodes }: Facts): number {
  const election = Math.max(...nodes.map(({ settings }) => Number(settings?.options['election-timeout'] ?? 0)));
  const bytes = Math.max(...nodes.map(({ status }) => status?.dbSize ?? 0));
  return MINUTE + 10 * election + bytes / 10_000;
}

/** Passes once enough of the nodes serve, and fails as soon as too many have crashed for that. */
export async function awaitHealth({ nodes, need }: StepOf<'wait'>, context: Context): Promise<void> {
  const over = new AbortController();
  const deadline = performance.now() + patienceFor(context.facts);
  let [served, failed] = [0, 0];
  try {
    await new Promise<void>((resolve, reject) => {
      for (const site of nodes.map((node) => siteOf(context, { node }))) {
        awaitMember(site, context, deadline, over.signal).then(
          () => ++served >= need && resolve(),
          (error: unknown) => ++failed > nodes.length - need && reject(error),
        );
      }
    });
  } finally {
    over.abort();
  }
}

async function awaitMember(site: Place, context: Context, deadline: number, over: AbortSignal): Promise<void> {
  const settled = new AbortController();
  const signal = AbortSignal.any([over, settled.signal]);
  const serving = retry(async () => (signal.aborted ? undefined : checkServing(site.node, context)), {
    forMs: deadline - performance.now(),
    everyMs: POLL_INTERVAL,
    when: (error) => !(error instanceof QuorateError),
  }).then(
    () => undefined,
    (error: unknown) => {
      if (error instanceof QuorateError) throw error;
      return `did not become healthy in time (${complaintOf(error)})`;
    },
  );
  const crash = awaitExit(site, signal).then(() => 'does not stay up');
  const trouble = await Promise.race([serving, crash]).finally(() => settled.abort());
  if (trouble !== undefined && !over.aborted) throw await explain(site, trouble);
}

export async function checkServing(node: MemberInstance, context: Context): Promise<void> {
  await EtcdClient.use(await context.endpoint(node), PROBE_TIMEOUT, async (client) => {
    const { leader, learner } = await client.status();
    if (!leader) throw new Error('it has no leader');
    if (!learner) await client.linearizableRead();
  });
}

/** Ends when the service has exited, or nobody is waiting any more. One sighting may be of a process in mid-start. */
async function awaitExit({ node, host }: Place, signal: AbortSignal): Promise<void> {
  const [runtime, service] = serviceAt(node);
  for (let sightings = 0; sightings < 2; ) {
    await sleep(sightings === 0 ? CRASH_CHECK_INTERVAL : POLL_INTERVAL * 5);
    if (signal.aborted || !service) return;
    sightings = (await runtime?.inspect(service, readerOf(host)))?.crashed ? sightings + 1 : 0;
  }
}

async function lastRunOf({ node, host }: Place): Promise<string> {
  const [runtime, service] = serviceAt(node);
  if (!runtime || !service) return '';
  return host.run(runtime.logs(service, { lines: 1000, lastRun: true }), { purpose: 'read the log' }).catch(() => '');
}

async function explain(site: Place, trouble: string): Promise<Error> {
  const { name } = site.node;
  const reason = reasonFromLog(await lastRunOf(site));
  return failure(
    'member-failed',
    `${name} ${trouble}${reason ? `. Its log says: ${reason}` : ''}`,
    `See \`quorate logs ${name}\`.${DAMAGE.test(reason ?? '') ? ` ${REPLACE}` : ''}`,
  );
}

/** A joiner that gets as far as counting the members has sound flags, free ports and peers that accept it. */
export async function rehearse(step: StepOf<'rehearse'>, context: Context): Promise<void> {
  const found = siteOf(context, step);
  const site = { ...found, node: { ...found.node, settings: step.settings } };
  await launch(step, context);
  await awaitExit(site, AbortSignal.timeout(30 * SECOND));
  const passed = (await lastRunOf(site)).includes('member count is unequal');
  const error = passed ? undefined : await explain(site, 'could not join, so it was not added');
  await stop(step, context);
  if (error) throw error;
}

export async function awaitVersion({ series }: StepOf<'wait-version'>, context: Context): Promise<void> {
  const check = async (node: MemberInstance): Promise<void> => {
    const endpoint = await context.endpoint(node);
    const agreed = await readClusterVersion(endpoint, PROBE_TIMEOUT);
    const { storageVersion = series } = await EtcdClient.use(endpoint, PROBE_TIMEOUT, (client) => client.status());
    if (agreed !== series || minorOf(storageVersion) > minorOf(series)) throw new Error(`${node.name} is at ${agreed}`);
  };
  const voters = votingNodes(context.facts);
  await retry(() => Promise.all(voters.map(check)), { forMs: patienceFor(context.facts), everyMs: 200 }).catch(
    (error: unknown) => {
      throw failure(
        'cluster-version',
        `the cluster did not reach version ${series}: ${messageOf(error)}`,
        'See `quorate status`.',
      );
    },
  );
}
