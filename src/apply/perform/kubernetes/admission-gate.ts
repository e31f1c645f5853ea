// A webhook or a policy that turns away the renewal of leases ends the scheduler and the controller manager in seconds.
import { groupOf, labelOf, type ObjectRef } from '../../../model/kubernetes/manifests.js';
import { objectIn } from '../../../observe/kubernetes/rows.js';
import { failure } from '../../../util/errors.js';
import { sh } from '../../../util/shell.js';
import { SECOND, sleep } from '../../../util/time.js';
import type { Workbench } from './context.js';
import { orBack } from './rollback.js';

/** API servers take up a new policy within a second. */
const TAKING_EFFECT = 2 * SECOND;

/** Puts the object back as it was if, after `work`, the control plane could no longer write. */
export async function withAdmissionGate(api: Workbench, object: ObjectRef, work: () => Promise<void>): Promise<void> {
  const [name, what] = [`${object.kind}.${groupOf(object)}/${object.name}`, labelOf(object)];
  const found = await api.run(`read ${what}`, sh`kubectl get --ignore-not-found -o json ${name}`);
  const wasRefused = await whyNoWrite(api);
  await work();
  if (wasRefused) return;
  const before = objectIn<{ metadata: object }>(found);
  const undo = async (): Promise<void> => {
    if (!found) await api.run(`delete ${what}`, sh`kubectl delete ${name}`);
    else
      await api.feed(`put ${what} back`, sh`kubectl replace --filename=-`, [
        { ...before, metadata: { ...before.metadata, resourceVersion: undefined } },
      ]);
  };
  await orBack(async () => {
    await sleep(TAKING_EFFECT);
    const refusal = await whyNoWrite(api);
    if (refusal)
      throw failure(
        'unhealthy',
        `${what} turns away the control plane's own writes: ${refusal}`,
        'Leave kube-system out of what it covers.',
      );
  }, undo);
}

async function whyNoWrite(api: Workbench): Promise<string> {
  const script = sh`kubectl -n kube-system patch lease kube-scheduler --dry-run=server --type merge --patch '{}' 2>&1 | grep -E 'failed calling webhook|denied' | cut -c 1-400`;
  return (await api.run('try a write', script)).trim();
}
