import { DRAINED, OWN_MARKS } from '../../../kubeadm/tools.js';
import { objectOf } from '../../../model/kubernetes/queries.js';
import type { StepOf } from '../../../steps/step.js';
import { listed } from '../../../util/data.js';
import { failure, messageOf, QuorateError } from '../../../util/errors.js';
import { lines, type Script, sh } from '../../../util/shell.js';
import { MINUTE } from '../../../util/time.js';
import type { Context } from '../context.js';
import { apiOf, kubeOf } from './context.js';

const DRAIN_MINUTES = 10;
/** On a host that has just died, no pod is ever seen to end. This counts from the end of a pod's grace period. */
const OVERDUE = '--skip-wait-for-delete-timeout=10';
const STAYING = 'quorate/stays';

/** Nothing would start a pod without a controller again, so it is evicted only from a node that leaves. */
export async function drainNode({ member, leaving }: StepOf<'drain-node'>, context: Context): Promise<void> {
  const api = apiOf(context);
  const object = objectOf(kubeOf(context), member);
  const template =
    '{range .items[*]}{.metadata.namespace} {.metadata.name} {.metadata.ownerReferences[0].kind}{"\\n"}{end}';
  const list = sh`kubectl get pods --all-namespaces --field-selector spec.nodeName=${member} -o jsonpath=${template}`;
  const rows = leaving ? [] : (await api.run('list its pods', list)).split('\n').map((row) => row.split(' '));
  const bare = rows.filter(([, name, owner]) => name && !owner).map(([space = '', name = '']) => ({ space, name }));
  const label = (word: string): Script =>
    lines(
      ...bare.map(
        ({ space, name }) => sh`kubectl -n ${space} label --overwrite pod ${name} ${word} >/dev/null 2>&1 || :`,
      ),
    );
  if (bare.length > 0)
    context.note(`no controller would replace ${listed(bare.map(({ name }) => name))}, so the drain leaves them`);
  const options = ['--ignore-daemonsets', '--delete-emptydir-data', `--timeout=${DRAIN_MINUTES}m`, OVERDUE];
  const script = lines(
    !object?.cordoned && sh`kubectl annotate --overwrite node ${member} ${DRAINED}=true >/dev/null`,
    label(`${STAYING}=true`),
    sh`outcome=0; said=$(kubectl drain ${member} ${options} ${leaving ? '--force' : `--pod-selector=!${STAYING}`} 2>&1) || outcome=$?`,
    label(`${STAYING}-`),
    sh`[ $outcome = 0 ] || { printf '%s\n' "$said" | grep -i error | sort -u | tail -n 4 >&2; exit 1; }`,
  );
  await api.run(`drain ${member}`, script, (DRAIN_MINUTES + 2) * MINUTE).catch(async (error: unknown) => {
    if (!(error instanceof QuorateError) || error.code !== 'host-command') throw error;
    if (!object?.cordoned || object.drained) await uncordonNode({ member }, context);
    throw failure(
      'drain',
      messageOf(error),
      'Give its pods room elsewhere, or loosen their disruption budget, and apply again.',
    );
  });
}

export async function uncordonNode({ member }: { member: string }, context: Context): Promise<void> {
  const patch = JSON.stringify({ metadata: { annotations: { [DRAINED]: null } }, spec: { unschedulable: null } });
  await apiOf(context).run(`uncordon ${member}`, sh`kubectl patch node ${member} --type merge --patch ${patch}`);
}

export async function deleteNode({ member }: StepOf<'delete-node'>, context: Context): Promise<void> {
  await apiOf(context).run(`delete ${member}`, sh`kubectl delete node --ignore-not-found -- ${member}`);
}

export async function labelNode({ member, marks }: StepOf<'label-node'>, context: Context): Promise<void> {
  const object = objectOf(kubeOf(context), member);
  const { own = marks, marks: found = marks } = object ?? {};
  const dropped = Object.keys(own.labels).filter((key) => !Object.hasOwn(marks.labels, key));
  const labels = { ...Object.fromEntries(dropped.map((key) => [key, null])), ...marks.labels };
  const patch = JSON.stringify({ metadata: { labels, annotations: { [OWN_MARKS]: JSON.stringify(marks) } } });
  const taints = [
    ...own.taints
      .filter((taint) => !marks.taints.includes(taint) && found.taints.includes(taint))
      .map((taint) => `${taint}-`),
    ...marks.taints.filter((taint) => !found.taints.includes(taint)),
  ];
  const script = lines(
    // Controllers change a node's taints too, and kubectl does not try again.
    ...taints.map(
      (taint) => sh`taint() { kubectl taint --overwrite node ${member} ${taint}; }; taint 2>/dev/null || taint`,
    ),
    sh`kubectl patch node ${member} --type merge --patch ${patch}`,
  );
  await apiOf(context).run(`label ${member}`, script);
}
