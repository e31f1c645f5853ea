import { DRAINED } from '../../../kubeadm/tools.js';
import { objectOf } from '../../../model/kubernetes/queries.js';
import { budgetsOf, isEvictedBy, isFinished, nameOf, type Pod } from '../../../model/kubernetes/workloads.js';
import { PRINT_BUDGETS, parseBudgets } from '../../../observe/kubernetes/workloads.js';
import type { StepOf } from '../../../steps/step.js';
import { firstFew, union } from '../../../util/data.js';
import { failure } from '../../../util/errors.js';
import { lines, sh } from '../../../util/shell.js';
import { MINUTE, SECOND, sleep } from '../../../util/time.js';
import type { Context } from '../context.js';
import { apiOf, kubeOf, type Workbench } from './context.js';

const PATIENCE = { drain: 10 * MINUTE, replacements: MINUTE };
/** On a host that has just died, no pod is ever seen to end. This counts from the end of a pod's grace period. */
const OVERDUE = 10 * SECOND;
/** A pod that is not ready at this age is not merely starting. */
const YOUTH = 5 * MINUTE;
const EVICTIONS_AT_ONCE = 5;

/** Each eviction is asked for from here, a few at a time, so none comes after the run has ended. */
export async function drainNode(step: StepOf<'drain-node'>, context: Context): Promise<void> {
  const { member } = step;
  const api = apiOf(context);
  const object = objectOf(kubeOf(context), member);
  const ours = !object?.cordoned || object.drained;
  const cordon = JSON.stringify({ metadata: { annotations: { [DRAINED]: 'true' } }, spec: { unschedulable: true } });
  await awaitReplacements(api, step, context);
  if (ours) await api.run(`cordon ${member}`, sh`kubectl patch node ${member} --type merge --patch ${cordon}`);
  try {
    await evictAll(api, step, context);
  } catch (error) {
    // If this fails too, the annotation tells the next run.
    if (ours) await uncordonNode(step, context).catch(() => {});
    throw error;
  }
}

export async function uncordonNode({ member }: { member: string }, context: Context): Promise<void> {
  const patch = JSON.stringify({ metadata: { annotations: { [DRAINED]: null } }, spec: { unschedulable: null } });
  await apiOf(context).run(`uncordon ${member}`, sh`kubectl patch node ${member} --type merge --patch ${patch}`);
}

function checkSignal({ signal }: Context, member: string): void {
  if (signal?.aborted) throw failure('interrupted', `stopped draining ${member}`, 'Run the command again to finish.');
}

/** By the clock of the API server, which wrote the pods' times. */
async function timeAt(api: Workbench): Promise<number> {
  return Number(await api.run('read the clock', sh`date +%s`)) * SECOND;
}

/** A workload without a budget would lose its last pod here while those from the node before are still starting. */
async function awaitReplacements(api: Workbench, step: StepOf<'drain-node'>, context: Context): Promise<void> {
  const [now, deadline] = [await timeAt(api), performance.now() + PATIENCE.replacements];
  for (let rounds = 0; performance.now() < deadline; rounds++, await sleep(SECOND)) {
    checkSignal(context, step.member);
    const pods = (await api.pods()) ?? [];
    const own = pods.filter((pod) => pod.node === step.member && pod.ready && isEvictedBy(step, pod));
    const bare = pods.filter((pod) => pod.node === step.member && !pod.owner && !isFinished(pod));
    if (rounds === 0 && step.reason === 'upgrade' && bare.length > 0)
      context.note(`no controller would replace ${firstFew(bare.map(nameOf))}, so the drain leaves them`);
    const owners = new Set(own.flatMap(({ owner }) => owner?.id ?? []));
    const starting = pods.filter(
      (pod) =>
        owners.has(pod.owner?.id ?? '') &&
        pod.node !== step.member &&
        !pod.ready &&
        !pod.ends &&
        !isFinished(pod) &&
        now - pod.created < YOUTH,
    );
    if (starting.length === 0) return;
    if (rounds === 0) context.note(`waiting for ${firstFew(starting.map(nameOf))} to be ready`);
  }
}

async function evictAll(api: Workbench, step: StepOf<'drain-node'>, context: Context): Promise<void> {
  const { member } = step;
  let told: string | undefined;
  let fewest = Number.POSITIVE_INFINITY;
  for (let deadline = performance.now() + PATIENCE.drain; ; await sleep(told ? 2 * SECOND : SECOND / 2)) {
    const [pods, now] = await Promise.all([api.pods(member), timeAt(api)]);
    const left = pods?.filter((pod) => isEvictedBy(step, pod) && !(pod.ends && now > pod.ends + OVERDUE));
    if (left?.length === 0) return;
    // A budget may let the pods go only one by one, and that is progress.
    if (left && left.length < fewest) [fewest, deadline] = [left.length, performance.now() + PATIENCE.drain];
    const due = left?.filter(({ ends }) => !ends) ?? [];
    const refusals: [Pod, string][] = [];
    checkSignal(context, member);
    for (let i = 0; i < due.length; i += EVICTIONS_AT_ONCE) {
      checkSignal(context, member);
      refusals.push(...(await evict(api, due.slice(i, i + EVICTIONS_AT_ONCE))));
    }
    const hindrance = await hindranceOf(api, refusals);
    if (hindrance && hindrance !== told) context.note(`waiting: ${hindrance}`);
    told = hindrance;
    if (performance.now() < deadline) continue;
    const cause = hindrance ?? (left ? `${firstFew(left.map(nameOf))} did not end` : 'the API does not answer');
    throw failure(
      'drain',
      `no pod has left ${member} for ${PATIENCE.drain / MINUTE} minutes: ${cause}`,
      'Give its pods room elsewhere, or loosen their disruption budget, and apply again.',
    );
  }
}

/** Gives those that were refused, each with the API's words. */
async function evict(api: Workbench, pods: Pod[]): Promise<[Pod, string][]> {
  const calls = pods.map(({ namespace, name }) => {
    const eviction = JSON.stringify({ apiVersion: 'policy/v1', kind: 'Eviction', metadata: { namespace, name } });
    const path = `/api/v1/namespaces/${namespace}/pods/${name}/eviction`;
    return sh`said=$(printf %s ${eviction} | kubectl --request-timeout=5s create --raw ${path} --filename=- 2>&1) && said=; echo "$said" | tail -n 1 | cut -c 1-300`;
  });
  const answers = (await api.run('evict pods', lines(...calls), 2 * MINUTE)).split('\n');
  return pods.flatMap((pod, i): [Pod, string][] =>
    answers[i] && !answers[i].includes('(NotFound)') ? [[pod, answers[i]]] : [],
  );
}

async function hindranceOf(api: Workbench, refusals: [Pod, string][]): Promise<string | undefined> {
  const [[first, words] = []] = refusals;
  if (!first) return undefined;
  const budgets = parseBudgets(await api.run('list the disruption budgets', sh`${PRINT_BUDGETS} || :`)) ?? [];
  const held = refusals
    .filter(([pod, said]) => /disruption ?budget/i.test(said) && budgetsOf(pod, budgets).length > 0)
    .map(([pod]) => pod);
  if (held.length === 0) return `${nameOf(first)} cannot be evicted: ${words}`;
  const names = union(held.flatMap((pod) => budgetsOf(pod, budgets)).map(nameOf));
  return `the disruption budget ${firstFew(names)} does not let ${firstFew(held.map(nameOf))} go`;
}
