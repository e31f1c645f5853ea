import { askHealth } from '../../../kubeadm/tools.js';
import type { NodeObject } from '../../../model/kubernetes/facts.js';
import { type ControlSettings, PROGRAMS } from '../../../model/kubernetes/settings.js';
import type { Component } from '../../../spec/kubernetes/types.js';
import type { StepOf } from '../../../steps/step.js';
import { listed } from '../../../util/data.js';
import { failure } from '../../../util/errors.js';
import { lines, type Script, sh } from '../../../util/shell.js';
import { MINUTE, SECOND, sleep } from '../../../util/time.js';
import { formatSpan } from '../../../util/units.js';
import type { Context } from '../context.js';
import { apiOf, type Workbench } from './context.js';

const PATIENCE = 5 * MINUTE;
const EVERY = SECOND / 2;
/** The kubelet starts a container that ends again at once, and then after ten seconds. */
const STARTS_OF_A_CRASH_LOOP = 3;

/** Repeats `look` until it has no complaint. When the time is up, the last one is the error. */
export async function awaitCalm(
  look: () => Promise<string | undefined>,
  hint: string,
  patience = PATIENCE,
): Promise<void> {
  for (const deadline = performance.now() + patience; ; await sleep(EVERY)) {
    const complaint = await look();
    if (complaint === undefined) return;
    if (performance.now() > deadline) throw failure('unhealthy', `after ${formatSpan(patience)}, ${complaint}`, hint);
  }
}

/** The processes of a static pod, and the logs of its containers, of which each start makes one. */
export interface PodState {
  pids: string[];
  logs: string[];
  healthy: boolean;
}

/** A pod may run an API server of its own, but not in the host's network. */
export function printPids(component: Component): Script {
  return sh`for file in $(grep -slx ${PROGRAMS[component].slice(0, 15)} /proc/[0-9]*/comm); do
  pid=\${file#/proc/}; pid=\${pid%/comm}
  [ ! "/proc/$pid/ns/net" -ef /proc/self/ns/net ] || echo "$pid"
done`;
}

function logsOf(component: Component): Script {
  return sh`/var/log/pods/kube-system_${PROGRAMS[component]}-*/${PROGRAMS[component]}/*.log`;
}

/** While one of the `outgoing` processes runs, the answer could be its own, so the pod is not asked and not healthy. */
export async function readPod(
  bench: Workbench,
  component: Component,
  control: ControlSettings,
  outgoing: string[] = [],
): Promise<PodState> {
  const script = lines(
    sh`pids=$(${printPids(component)}); echo "$pids"; ls ${logsOf(component)} 2>/dev/null || :`,
    ...outgoing.map((old) => sh`for pid in $pids; do [ "$pid" != ${old} ] || pids=; done`),
    sh`[ -z "$pids" ] || ${askHealth(component, control)} 2>/dev/null || :`,
  );
  const rows = (await bench.run(`look at ${PROGRAMS[component]}`, script)).split('\n');
  return {
    pids: rows.filter((row) => /^\d+$/.test(row)),
    logs: rows.filter((row) => row.startsWith('/')),
    healthy: rows.at(-1) === 'ok',
  };
}

/** Passes once a process other than `before`'s is healthy: the old one answers until the kubelet has ended it. */
export async function awaitPod(
  bench: Workbench,
  component: Component,
  control: ControlSettings,
  before: PodState,
): Promise<void> {
  const starts = new Set<string>();
  const what = `${PROGRAMS[component]} on ${bench.node.name}`;
  await awaitCalm(async () => {
    const { pids, logs, healthy } = await readPod(bench, component, control, before.pids);
    if (healthy) return undefined;
    for (const log of logs.filter((path) => !before.logs.includes(path))) starts.add(log);
    if (starts.size < STARTS_OF_A_CRASH_LOOP || pids.length > 0) return `${what} is not healthy`;
    throw failure(
      'unhealthy',
      `${what} keeps ending:\n${await lastWords(bench, component)}`,
      'Correct the cause, and apply again.',
    );
  }, "See its log in /var/log/pods, and the kubelet's journal.");
}

export async function lastWords(bench: Workbench, component: Component): Promise<string> {
  // The newest container may not have said anything yet.
  const script = sh`for log in $(ls -t ${logsOf(component)} 2>/dev/null | head -n 2); do
  cut -d ' ' -f 4- "$log" | grep -E '^([EF][0-9]{4} |[Ee]rror|exec )' | tail -n 3 | cut -c 1-400 | grep . && break
done || :`;
  return (await bench.run('read its log', script)).trim();
}

export async function awaitNodes({ names, until }: StepOf<'wait-nodes'>, context: Context): Promise<void> {
  const api = apiOf(context);
  await awaitCalm(async () => {
    const objects = await api.nodes().catch(() => []);
    const found = (name: string): NodeObject | undefined => objects.find((object) => object.name === name);
    const late = names.filter((name) => !(until === 'ready' ? found(name)?.ready : found(name)?.podRange));
    const [first] = late;
    const reason =
      until === 'ready' ? found(first ?? '')?.complaint : 'the controller manager has given it no pod range';
    return first && `${listed(late)} ${late.length > 1 ? 'are' : 'is'} not ${until}${reason ? `: ${reason}` : ''}`;
  }, "See `quorate doctor`, and the kubelet's journal there.");
}
