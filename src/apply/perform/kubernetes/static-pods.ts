import { handOver } from '../../../kubeadm/keeper.js';
import { type ControlSettings, PROGRAMS } from '../../../model/kubernetes/settings.js';
import { initConfiguration } from '../../../render/kubernetes/kubeadm-config.js';
import { COMPONENTS, type Component } from '../../../spec/kubernetes/types.js';
import { lines, type Script, sh } from '../../../util/shell.js';
import type { Context } from '../context.js';
import { kubeOf, LONG, registrationOf, type Workbench } from './context.js';
import { awaitPod, readPod } from './gate.js';
import { stamping } from './keys.js';

/**
 * Makes new pods of these components, and of any other that has ended, and waits until all are healthy. It asks nothing
 * of the API. The API server goes first, since the others end when they cannot reach it. Gives whether it made any.
 */
export async function startPods(
  context: Context,
  bench: Workbench,
  control: ControlSettings,
  components: readonly Component[],
): Promise<boolean> {
  let made = false;
  for (const batch of [COMPONENTS.slice(0, 1), COMPONENTS.slice(1)]) {
    const pods = await Promise.all(
      batch.map(async (component) => ({ component, ...(await readPod(bench, component, control)) })),
    );
    const fresh = pods.filter(({ component, pids }) => components.includes(component) || pids.length === 0);
    if (fresh.length > 0) {
      const script = lines(
        bench.scratch({ init: initConfiguration(control, registrationOf(context, bench.node), { patched: true }) }),
        // Without a checksum it counts as changed, so a run that dies half way is finished by the next.
        bench.recording({ controlSum: undefined }),
        stamping(control.cluster),
        batch.includes('apiServer') && handingOver(context, bench),
        ...fresh.map(
          ({ component }) =>
            sh`kubeadm init phase control-plane ${PROGRAMS[component].replace('kube-', '')} --config ${bench.scratchPath('init')}`,
        ),
      );
      await bench.run(`start the control plane of ${bench.node.name}`, script, LONG);
      made = true;
    }
    for (const pod of pods) {
      if (fresh.includes(pod)) await awaitPod(bench, pod.component, control, pod);
      else if (!pod.healthy) await awaitPod(bench, pod.component, control, { ...pod, pids: [] });
    }
  }
  return made;
}

/** The virtual address moves before its API server stops, and not some seconds after. */
export function handingOver(context: Context, { node }: Workbench): Script | false {
  const relief = kubeOf(context).nodes.some(
    ({ site, control }) => site.id !== node.site.id && control?.serving && control.keeping,
  );
  return relief && node.record?.keeper !== undefined && handOver(node.record.keeper);
}

/** Starts what has ended, with the recorded settings. */
export async function revivePods(
  context: Context,
  bench: Workbench,
  components: readonly Component[] = [],
): Promise<void> {
  const { record, control: seen, name } = bench.node;
  if (!record?.control || record.upgrading) return;
  const made = await startPods(context, bench, record.control, components);
  if (made && seen?.intact) await bench.recordWorking(`record the settings of ${name}`, { control: record.control });
}
