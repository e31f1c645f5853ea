import { OWN_MARKS } from '../../../kubeadm/tools.js';
import { objectOf } from '../../../model/kubernetes/queries.js';
import type { StepOf } from '../../../steps/step.js';
import { lines, sh } from '../../../util/shell.js';
import type { Context } from '../context.js';
import { apiOf, kubeOf } from './context.js';

export async function strandVolumes({ host, volumes }: StepOf<'strand-volumes'>, context: Context): Promise<void> {
  for (const { name, path } of volumes)
    context.note(`the data of ${name} stays ${path ? `in ${path} ` : ''}on ${host}`);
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
