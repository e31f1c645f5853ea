import type { Manifest } from '../../../kubeadm/manifests.js';
import type { JsonObject } from '../../../spec/kubernetes/types.js';
import type { StepOf } from '../../../steps/step.js';
import { failure, messageOf, QuorateError } from '../../../util/errors.js';
import { sh } from '../../../util/shell.js';
import { MINUTE, retry, SECOND } from '../../../util/time.js';
import type { Context } from '../context.js';
import { apiOf, publishing, type Workbench } from './context.js';

/** What others need to exist first. */
const FOUNDATIONS = ['Namespace', 'CustomResourceDefinition'];

export async function applyManifests({ addon, digest }: StepOf<'apply-manifests'>, context: Context): Promise<void> {
  const api = apiOf(context);
  const manifests = (await context.addons?.get(addon)) ?? [];
  const part = (wanted: boolean): Manifest[] =>
    manifests
      .map(({ origin, objects }) => ({
        origin,
        objects: objects.filter(({ kind }) => FOUNDATIONS.includes(String(kind)) === wanted),
      }))
      .filter(({ objects }) => objects.length > 0);
  await api.run('note what is being applied', publishing({ [addon]: `${digest} unfinished` }));
  for (const { origin, objects } of [...part(true), ...part(false)]) {
    // A new kind takes a moment to be served, and a webhook to be started.
    const passing = (error: unknown): boolean =>
      /no matches for kind|failed calling webhook|serviceaccount .* not found/.test(messageOf(error));
    await retry(() => apply(api, origin, objects), { forMs: 2 * MINUTE, everyMs: 2 * SECOND, when: passing });
  }
  await api.run('record what was applied', publishing({ [addon]: digest }));
}

export async function releaseNetwork(_: unknown, context: Context): Promise<void> {
  await apiOf(context).run('forget the network', publishing({ network: '' }));
}

async function apply(api: Workbench, origin: string, items: JsonObject[]): Promise<void> {
  const script = sh`kubectl apply --server-side --force-conflicts --field-manager quorate -f - >/dev/null`;
  await api
    .feed(`apply ${origin}`, script, JSON.stringify({ apiVersion: 'v1', kind: 'List', items }), 10 * MINUTE)
    .catch((error: unknown) => {
      throw error instanceof QuorateError
        ? failure(error.code, withoutSecrets(error.message, items), error.hint)
        : error;
    });
}

/** The API quotes a value that it rejects. */
function withoutSecrets(message: string, objects: JsonObject[]): string {
  const secrets = objects.filter(({ kind }) => kind === 'Secret');
  const values = secrets.flatMap(({ data, stringData }) => [
    ...Object.values(data ?? {}),
    ...Object.values(stringData ?? {}),
  ]);
  return values
    .map(String)
    .filter((value) => value.length > 3)
    .reduce((text, value) => text.replaceAll(value, '(not shown)'), message);
}
