import { downOn, objectOf } from '../../../model/kubernetes/queries.js';
import { type NodeSettings, PROGRAMS } from '../../../model/kubernetes/settings.js';
import { COMPONENTS } from '../../../spec/kubernetes/types.js';
import { failure } from '../../../util/errors.js';
import { lines, sh } from '../../../util/shell.js';
import { SECOND } from '../../../util/time.js';
import type { Context } from '../context.js';
import { findApi, kubeOf, type Workbench } from './context.js';
import { awaitCalm, printPids } from './gate.js';
import { PodGate, SEE_JOURNAL } from './pod-gate.js';
import { revivePods } from './static-pods.js';

/** A kubelet that dislikes its settings may get as far as calling the API before it ends. */
const SETTLING = 3 * SECOND;
/** How long a part of the control plane may be without a process before the new kubelet is blamed. */
const GRACE = 30 * SECOND;

/** Nothing while no API could tell of the node's pods. */
export async function gateOf(context: Context, bench: Workbench): Promise<PodGate | undefined> {
  const [api, object] = [apiFor(context, bench), objectOf(kubeOf(context), bench.node.name)];
  return api && object && PodGate.open(api, bench, object);
}

/** Another control plane's, if there is one: the node's own may not outlive its kubelet. */
function apiFor(context: Context, { node }: Workbench): Workbench | undefined {
  return findApi(context, node) ?? findApi(context);
}

/** The gate: the same process lives on, has called the API, the node is as ready as it was, and pods run on it. */
export async function restartKubelet(
  context: Context,
  bench: Workbench,
  settings: NodeSettings,
  gate?: PodGate,
): Promise<void> {
  const { name, source } = settings;
  const version = source.type === 'path' ? bench.node.versions.kubelet : settings.version;
  const api = kubeOf(context).api && apiFor(context, bench);
  const wasReady = objectOf(kubeOf(context), name)?.ready === true;
  const lease = sh`kubectl --request-timeout=5s -n kube-node-lease get lease ${name} -o jsonpath={.spec.renewTime} || :`;
  const started = await bench.run('restart the kubelet', lines(sh`systemctl restart kubelet`, PRINT_PID));
  const [since, lastCall] = [performance.now(), await api?.run('read its lease', lease)];
  const watch = watcherOf(bench, started, gate !== undefined);
  await awaitCalm(
    () => watch().then(() => (performance.now() - since < SETTLING ? 'it has only just started' : undefined)),
    SEE_JOURNAL,
  );
  // The settings before these may have ended the very API server that is to be asked.
  if (!gate && bench.node.control?.serving) await revivePods(context, bench);
  if (!api) return;
  await awaitCalm(async () => {
    await watch();
    if ([lastCall, ''].includes(await api.run('read its lease', lease)))
      return `the kubelet on ${name} has not called the API`;
    const object = (await api.nodes().catch(() => [])).find((candidate) => candidate.name === name);
    const fit = object?.podRange && object.version === version && (object.ready || !wasReady);
    return fit ? undefined : `${name} is not ready on ${version}: ${object?.complaint ?? 'it has not said so'}`;
  }, SEE_JOURNAL);
  await gate?.pass(context.note, watch);
  if (gate && wasReady) await awaitResolver(bench, settings);
}

/** Only new pods get a new resolver, so no running one would show that it is wrong. */
async function awaitResolver(bench: Workbench, settings: NodeSettings): Promise<void> {
  const firstOf = (own: NodeSettings | undefined): string | undefined =>
    own?.args['cluster-dns']?.split(',')[0] ?? [own?.kubelet.clusterDNS ?? []].flat().map(String)[0];
  const address = firstOf(settings);
  if (!address || address === firstOf(bench.node.record?.node)) return;
  const dial = sh`timeout 3 bash -c 'exec <"/dev/tcp/$0/53"' ${address} 2>/dev/null || [ $? = 127 ] || echo silent`;
  const complaint = `no DNS server answers at ${address}, which new pods on ${settings.name} would ask`;
  await awaitCalm(
    async () => ((await bench.run('try the DNS server', dial)) ? complaint : undefined),
    'Correct clusterDNS.',
    10 * SECOND,
  );
}

const PRINT_PID = sh`systemctl show -p MainPID --value kubelet`;

/** Gives a check that throws once the kubelet has ended, or with `strict` a static pod. It asks only the host. */
function watcherOf(bench: Workbench, started: string, strict: boolean): () => Promise<void> {
  const { name, record } = bench.node;
  const healthy =
    strict && record?.control ? COMPONENTS.filter((component) => !downOn(bench.node).includes(component)) : [];
  const script = lines(
    PRINT_PID,
    ...healthy.map((component) => sh`[ -n "$(${printPids(component)})" ] || echo ${PROGRAMS[component]}`),
  );
  let whole = performance.now();
  return async () => {
    const [pid, missing] = (await bench.run('look at the kubelet', script)).split('\n');
    if (pid === '0' || pid !== started.trim()) {
      const journal = sh`journalctl --sync 2>/dev/null || :
journalctl --quiet --no-pager --output cat --lines 300 --identifier kubelet | grep -E '^([EF][0-9]{4} |[Ee]rror)' | tail -n 1 | cut -c 1-600`;
      const message = `the kubelet on ${name} ended: ${(await bench.run('read its log', journal)).trim()}`;
      throw failure('unhealthy', message, 'Correct the cause, and apply again.');
    }
    if (!missing) whole = performance.now();
    else if (performance.now() - whole > GRACE)
      throw failure('unhealthy', `${missing} no longer runs on ${name}`, SEE_JOURNAL);
  };
}
