import type { Declared } from '../../kubeadm/addons.js';
import { masked, withoutSecrets } from '../../kubeadm/secrets.js';
import {
  type Comparison,
  groupOf,
  identityOf,
  type ObjectChange,
  type ObjectRef,
  RELEASED,
} from '../../model/kubernetes/manifests.js';
import type { JsonObject } from '../../spec/kubernetes/types.js';
import { same } from '../../util/data.js';
import { type ApiHost, type ObjectSet, readLive, tryApplying } from './objects.js';

export type Digester = (text: string) => string;

/** What the API says of an object that is wrong in itself, whatever else exists. */
const MALFORMED =
  /is invalid|failed to create typed patch|BadRequest|cannot be handled as|strict decoding|unknown field/;

const metadataOf = (object: JsonObject | undefined): JsonObject => (object?.metadata ?? {}) as JsonObject;

/** Before the first control plane there is nothing to ask, so all are applied. */
export function forNewApi(declared: Declared[], digestOf: Digester): Comparison {
  return {
    declared: declared.map(({ ref }) => ref),
    changes: declared.map(({ ref, object }) => ({
      object: ref,
      verdict: 'unknown',
      digest: digestOf(JSON.stringify(object)),
    })),
  };
}

/** Sets the manifests beside the live objects, by a dry run on the server. `earlier` is what has come from them before. */
export async function compareManifests(
  api: ApiHost,
  declared: Declared[],
  earlier: ObjectRef[],
  digestOf: Digester,
): Promise<Comparison> {
  const refs = declared.map(({ ref }) => ref);
  const identities = new Set(refs.map(identityOf));
  const left = earlier.filter((ref) => !identities.has(identityOf(ref)));
  const { live, isUnserved } = await readLive(api, [...refs, ...left]);
  const coming = refs.filter((ref) => ref.kind === 'Namespace' && !live.get(ref)).map(({ name }) => name);
  // An object of a namespace that does not exist yet is checked in one that does.
  const trialOf = ({ ref, object }: Declared): JsonObject =>
    coming.includes(ref.namespace ?? '')
      ? { ...object, metadata: { ...metadataOf(object), namespace: 'default' } }
      : object;
  const trials = new Map(declared.filter(({ ref }) => !isUnserved(ref)).map((own) => [own, trialOf(own)]));
  const [placed, moved] = [true, false].map((inPlace) =>
    [...trials].filter(([{ object }, trial]) => (object === trial) === inPlace).map(([, trial]) => trial),
  );
  const outcomes = new Map([...(await tryApplying(api, placed ?? [])), ...(await tryApplying(api, moved ?? []))]);

  const changes: ObjectChange[] = [];
  const redefined: string[] = [];
  for (const own of declared) {
    const { ref, object, origin } = own;
    const [before, trial] = [live.get(ref), trials.get(own)];
    const outcome = trial ? outcomes.get(trial) : `the API has no kind ${ref.kind} in ${ref.apiVersion}`;
    const doubt =
      typeof outcome === 'object' ? undefined : withoutSecrets(outcome ?? 'too many others failed before it', [object]);
    const isBuiltIn = !groupOf(ref).includes('.');
    const isCertain = trial
      ? MALFORMED.test(doubt ?? '') &&
        !redefined.includes(groupOf(ref)) &&
        (trial === object || !/immutable|may not/.test(doubt ?? ''))
      : isBuiltIn;
    // Any other fault may be mended by an object that is applied before it.
    if (doubt && outcome && (isCertain || changes.length === 0))
      return { declared: refs, changes, rejected: { object: ref, origin, reason: doubt } };
    const after = before && typeof outcome === 'object' ? outcome : object;
    if (before && !doubt && same(essenceOf(before), essenceOf(after))) continue;
    if (ref.kind === 'CustomResourceDefinition') redefined.push(ref.name.replace(/^[^.]*\./, ''));
    changes.push({
      object: ref,
      verdict: before ? 'change' : 'create',
      digest: digestOf(JSON.stringify(object)),
      before: before && !doubt ? masked(essenceOf(before)) : undefined,
      after: masked(essenceOf(after), before),
      doubt: trial === object || !trial ? doubt : undefined,
    });
  }
  return { declared: refs, changes, departed: departedAmong(left, refs, live) };
}

/** An object can have two spellings, and its ID tells that the files still have it. */
function departedAmong(left: ObjectRef[], declared: ObjectRef[], live: ObjectSet): ObjectRef[] {
  const kept = new Set(declared.map((ref) => metadataOf(live.get(ref)).uid));
  return left.filter((ref) => {
    const { uid, deletionTimestamp, annotations } = metadataOf(live.get(ref));
    return uid !== undefined && !kept.has(uid) && !deletionTimestamp && !Object.hasOwn(Object(annotations), RELEASED);
  });
}

/** Without what the server keeps for itself, nor kubectl's copy of the whole object, which would show a Secret's values. */
function essenceOf({ status: _, ...object }: JsonObject): JsonObject {
  const { name, namespace, labels, annotations, finalizers, ownerReferences } = metadataOf(object);
  const notes = Object.entries(annotations ?? {}).filter(([key]) => !/last-applied|kapp\.k14s\.io\/original/.test(key));
  const metadata = {
    name,
    namespace,
    labels,
    annotations: notes.length > 0 ? Object.fromEntries(notes) : undefined,
    finalizers,
    ownerReferences,
  };
  return { ...object, metadata };
}
