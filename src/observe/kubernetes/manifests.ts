import type { Declared } from '../../kubeadm/addons.js';
import { masked, withoutSecrets } from '../../kubeadm/secrets.js';
import {
  type Comparison,
  identityOf,
  isAdmission,
  type ObjectChange,
  type ObjectRef,
  RELEASED,
} from '../../model/kubernetes/manifests.js';
import type { JsonObject } from '../../spec/kubernetes/types.js';
import { same } from '../../util/data.js';
import { type ApiHost, type ObjectSet, readLive, tryApplying } from './objects.js';
import { readOccupants } from './occupants.js';
import { isFinal, UNKNOWN_KIND, UNTRIED } from './refusals.js';

export type Digester = (text: string) => string;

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
  pruning: boolean,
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

  const hasPolicies = [...refs, ...left].some(isAdmission);
  const changes: ObjectChange[] = [];
  for (const own of declared) {
    const { ref, object, origin } = own;
    const [before, trial] = [live.get(ref), trials.get(own)];
    const outcome = trial ? (outcomes.get(trial) ?? UNTRIED) : `${UNKNOWN_KIND} ${ref.kind} in ${ref.apiVersion}`;
    const doubt = typeof outcome === 'string' ? withoutSecrets(outcome, [object]) : undefined;
    const isMoved = trial !== undefined && trial !== object;
    if (doubt && isFinal(doubt, ref, changes, { isMoved, hasPolicies }))
      return { declared: refs, changes, rejected: { object: ref, origin, reason: doubt } };
    const after = before && typeof outcome === 'object' ? outcome : object;
    // Without a dry run, an object counts as unchanged if it has all that its file says.
    if (before && (doubt ? includes : same)(essenceOf(before), essenceOf(after))) continue;
    changes.push({
      object: ref,
      verdict: before ? 'change' : 'create',
      digest: digestOf(JSON.stringify(object)),
      before: before && !doubt ? masked(essenceOf(before)) : undefined,
      after: masked(essenceOf(after), before),
      doubt: isMoved ? undefined : doubt,
    });
  }
  const departed = departedAmong(left, refs, live);
  return { declared: refs, changes, departed, occupants: pruning ? await readOccupants(api, departed) : undefined };
}

function includes(whole: unknown, part: unknown): boolean {
  if (typeof part !== 'object' || part === null)
    return part === undefined || part === null || String(part) === String(whole);
  return Object.entries(part).every(([key, value]) => includes(Object(whole)[key], value));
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
