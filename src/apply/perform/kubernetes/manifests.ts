import type { Declared } from '../../../kubeadm/addons.js';
import { withoutSecrets } from '../../../kubeadm/secrets.js';
import { APPLY } from '../../../kubeadm/tools.js';
import { identityOf, isAdmission, labelOf, stubOf } from '../../../model/kubernetes/manifests.js';
import type { StepOf } from '../../../steps/step.js';
import { failure, messageOf, QuorateError } from '../../../util/errors.js';
import { sh } from '../../../util/shell.js';
import { MINUTE, retry, SECOND } from '../../../util/time.js';
import type { Context } from '../context.js';
import { withAdmissionGate } from './admission-gate.js';
import { addonsOf, apiOf, publishing } from './context.js';

export async function applyObject({ object }: StepOf<'apply-object'>, context: Context): Promise<void> {
  const declared = (await addonsOf(context).objects()).get(identityOf(object));
  if (!declared) throw new Error(`the manifests have no ${labelOf(object)}`);
  const work = (): Promise<void> => apply(context, `${labelOf(object)} of ${declared.origin}`, [declared]);
  await (isAdmission(object) ? withAdmissionGate(apiOf(context), object, work) : work());
}

/** It does not wait: a finalizer can hold an object for any length of time. */
export async function deleteObject({ object }: StepOf<'delete-object'>, context: Context): Promise<void> {
  await apiOf(context).feed(
    `delete ${labelOf(object)}`,
    sh`kubectl delete --ignore-not-found --wait=false --filename=-`,
    [stubOf(object)],
  );
}

export async function recordObjects({ objects }: StepOf<'record-objects'>, context: Context): Promise<void> {
  await apiOf(context).run('record the objects', publishing({ objects }));
}

export async function applyNetwork({ digest }: StepOf<'apply-network'>, context: Context): Promise<void> {
  const api = apiOf(context);
  await api.run('note what is being applied', publishing({ network: `${digest} unfinished` }));
  await apply(context, "the network's manifest", await addonsOf(context).network());
  await api.run('record what was applied', publishing({ network: digest }));
}

export async function releaseNetwork(_: unknown, context: Context): Promise<void> {
  await apiOf(context).run('forget the network', publishing({ network: '' }));
}

async function apply(context: Context, what: string, declared: Declared[]): Promise<void> {
  const objects = declared.map(({ object }) => object);
  // A new kind takes a moment to be served, and a webhook to be started.
  const passing = (error: unknown): boolean =>
    !context.signal?.aborted &&
    /no matches for kind|failed calling webhook|serviceaccount .* not found/.test(messageOf(error));
  await retry(() => apiOf(context).feed(`apply ${what}`, sh`kubectl ${APPLY} >/dev/null`, objects), {
    forMs: 2 * MINUTE,
    everyMs: 2 * SECOND,
    when: passing,
  }).catch((error: unknown) => {
    throw error instanceof QuorateError
      ? failure(error.code, withoutSecrets(error.message, objects), error.hint)
      : error;
  });
}
