import { isNearlyFull } from '../../catalog/store-limits.js';
import { EtcdClient } from '../../etcd/client.js';
import { type Endpoint, readPage } from '../../etcd/dial.js';
import { reasonFromLog } from '../../etcd/log.js';
import { complaintOf, PROBE_TIMEOUT } from '../../etcd/probe.js';
import type { Host } from '../../host/host.js';
import { readListeners } from '../../host/network.js';
import { readerOf } from '../../host/reader.js';
import type { HostComponent } from '../../model/component.js';
import { clash } from '../../model/listeners.js';
import { votingNodes } from '../../model/queries.js';
import { clientOrProxyId } from '../../model/record.js';
import { runtimeOf } from '../../runtimes/index.js';
import { startedFrom } from '../../runtimes/stamp.js';
import { isLoopback } from '../../util/address.js';
import { failure } from '../../util/errors.js';
import { MINUTE, retry, SECOND, sleep } from '../../util/time.js';
import type { Context } from './context.js';

export type Daemon = NonNullable<HostComponent['daemon']>;

const SERVING_PATIENCE = 20 * SECOND;

/** A proxy opens its port before it has checked its settings, so it must be seen there twice. */
export async function awaitListening(
  { service, runtime: settings, listeners }: Daemon,
  title: string,
  host: Host,
): Promise<void> {
  const runtime = runtimeOf(settings);
  let [up, down] = [0, 0];
  for (const deadline = performance.now() + 2 * MINUTE; down < 3 && performance.now() < deadline; await sleep(200)) {
    const reader = readerOf(host);
    const [{ process, crashed }, open] = await Promise.all([runtime.inspect(service, reader), readListeners(reader)]);
    const serving =
      process && startedFrom(process, service) && listeners.every((own) => open.some((other) => clash(own, other)));
    [up, down] = [serving ? up + 1 : 0, crashed ? down + 1 : 0];
    if (up >= 2) return;
  }
  const log = await host.run(runtime.logs(service, { lines: 1000, lastRun: true }), { purpose: 'read the log' });
  throw failure(
    'proxy-failed',
    `${title} did not come up. Its log says: ${reasonFromLog(log) ?? 'nothing'}`,
    'Correct the file and apply again.',
  );
}

/** Calls the cluster through the proxy. While the members' TLS changes, the proxy speaks that of only some of them. */
export async function awaitServing(
  component: HostComponent,
  before: HostComponent | undefined,
  host: Host,
  context: Context,
): Promise<void> {
  const proxy = context.facts.clientsAndProxies.find(
    ({ declared }) => clientOrProxyId(declared.member) === component.id,
  )?.declared.member;
  const voters = votingNodes(context.facts).filter(({ healthy }) => healthy);
  if (!proxy || !component.daemon || voters.length === 0) return;
  // One that has only ever served its own host need not answer at the host's address.
  const wasPublic = before?.daemon?.listeners.some(({ address }) => !isLoopback(address));
  const isPublic = component.daemon.listeners.some(({ address }) => !isLoopback(address));
  const address = wasPublic && !isPublic ? proxy.client.address : component.daemon.service.port.address;
  const writable = voters.every(
    ({ status, settings }) => !status?.alarms.length && !(settings && isNearlyFull(settings, status?.dbSize ?? 0)),
  );
  const call = async (endpoint: Endpoint): Promise<void> => {
    if (!proxy.mode?.startsWith('v2'))
      return EtcdClient.use(endpoint, PROBE_TIMEOUT, (etcd) =>
        writable ? etcd.proveWrite() : etcd.linearizableRead(),
      );
    if (!(await readPage(endpoint, '/version', PROBE_TIMEOUT)).includes('etcdserver'))
      throw new Error('it reaches no member');
  };
  const calls = (): Promise<void>[] =>
    voters.map(async (voter) => {
      const { side, credentials } = await context.endpoint(voter);
      // A gateway shows the members' certificates, which need not name it.
      const unverified = { cert: credentials.cert, key: credentials.key };
      await call({
        host,
        side: { ...side, address, listen: [address], port: proxy.client.port },
        credentials: unverified,
      });
    });
  await retry(() => Promise.any(calls()), { forMs: SERVING_PATIENCE, everyMs: 200 }).catch((error: unknown) => {
    const cause = complaintOf(error instanceof AggregateError ? error.errors[0] : error);
    throw failure(
      'proxy-failed',
      `${component.title} is up, but does not serve (${cause})`,
      'Correct the file and apply again.',
    );
  });
}
