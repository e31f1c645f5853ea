import {
  type Comparison,
  groupDefinedBy,
  groupOf,
  identityOf,
  isAdmission,
  isContainer,
  labelOf,
  type ObjectChange,
  type ObjectRef,
  RELEASED,
} from '../../model/kubernetes/manifests.js';
import { controlNodes } from '../../model/kubernetes/queries.js';
import { CLUSTER } from '../../steps/place.js';
import type { Step } from '../../steps/step.js';
import { firstFew, listed, same, union, uniqueBy } from '../../util/data.js';
import { invalid } from '../../util/errors.js';
import { type Change, changeOf } from '../goal.js';
import { isDue } from '../store/upkeep.js';
import type { KubeContext } from './context.js';

/** Kubernetes' and kubeadm's own, which a manifest can only have altered. */
const SYSTEM =
  /^(Namespace (default|kube-(system|public|node-lease))|Node .*|Service (kubernetes|kube-system\/kube-dns)|ServiceAccount (.*\/)?default|\w+ kube-system\/(coredns|kube-proxy|kubeadm[-:].*|kubelet-config|quorate)|ConfigMap kube-public\/cluster-info|Cluster(Role|RoleBinding) ((system|kubeadm):.*|cluster-admin|admin|edit|view))$/;

const MOST_NAMED = 20;

export function applyNetwork({ spec, kube: { api, network } }: KubeContext): Change[] {
  if (network && api && api.published.network !== network)
    return changeOf([{ host: CLUSTER, action: 'apply-network', digest: network }]);
  return changeOf(
    spec.network.type === 'none' && api?.published.network ? [{ host: CLUSTER, action: 'release-network' }] : [],
  );
}

/** An object is on record before it is made, and until it is gone. */
export function* applyManifests({ spec, facts, kube: { api, manifests } }: KubeContext): Iterable<Change> {
  if (!api || !manifests || manifests.postponed) return;
  const recorded = api.published.objects ?? [];
  const remaining = manifests.departed?.filter((object) => !isSystem(object) && isDue(facts, deletionOf(object)));
  const objects = uniqueBy([...manifests.declared, ...(remaining ?? recorded)], identityOf).sort((a, b) =>
    identityOf(a) < identityOf(b) ? -1 : 1,
  );
  const applying = manifests.changes.map(applicationOf);
  const deleting = spec.prune ? (remaining ?? []).filter((object) => dependentsOf(object, manifests).length === 0) : [];
  yield* changeOf(same(recorded, objects) ? [] : [{ host: CLUSTER, action: 'record-objects', objects }]);
  yield* changeOf(applying.filter((step) => isDue(facts, step)));
  // A namespace or a kind goes after what is in it.
  yield* changeOf(deleting.toSorted((a, b) => Number(isContainer(a)) - Number(isContainer(b))).map(deletionOf));
}

/** A webhook or policy that is going, or that may be what turns writes away, comes before all that needs to write. */
export function clearAdmission({ spec, facts, kube }: KubeContext): Change[] {
  const { api, manifests } = kube;
  if (!api || !manifests) return [];
  const ailing =
    manifests.changes.some(({ doubt }) => doubt?.includes('webhook')) ||
    controlNodes(kube).some(({ control }) => control?.ailing.length);
  const steps = [
    ...(spec.prune ? (manifests.departed ?? []) : []).filter(isAdmission).map(deletionOf),
    ...manifests.changes
      .filter(({ object, verdict }) => ailing && verdict === 'change' && isAdmission(object))
      .map(applicationOf),
  ];
  return changeOf(steps.filter((step) => isDue(facts, step)));
}

const applicationOf = (change: ObjectChange): Step => ({ host: CLUSTER, action: 'apply-object', ...change });

const deletionOf = (object: ObjectRef): Step => ({ host: CLUSTER, action: 'delete-object', object });

const isSystem = (object: ObjectRef): boolean => SYSTEM.test(labelOf(object));

/** The objects that would go with this one, and have not left the manifests. */
function dependentsOf(object: ObjectRef, { declared, occupants }: Comparison): string[] {
  const { kind, name } = object;
  // Which kind a definition's name stands for is not known here, so its whole group counts.
  const own = declared.filter((other) =>
    kind === 'Namespace' ? other.namespace === name : groupOf(other) === groupDefinedBy(object),
  );
  return isContainer(object) ? union(own.map(labelOf), occupants?.[identityOf(object)] ?? []) : [];
}

export function checkManifests({ kube }: KubeContext): void {
  const { object, origin, reason } = kube.manifests?.rejected ?? {};
  if (object)
    throw invalid(
      'bad-manifest',
      `${origin}: the API would refuse ${labelOf(object)}: ${reason}`,
      'Correct it. Nothing was changed.',
    );
}

export function manifestWarnings({ spec, kube: { manifests } }: KubeContext): string[] {
  if (manifests?.postponed && manifests.declared.length > 0)
    return [`The manifests are left for the next apply, since they cannot be compared: ${manifests.postponed}.`];
  const departed = manifests?.departed?.filter((object) => !isSystem(object)) ?? [];
  if (!manifests || departed.length === 0) return [];
  if (spec.prune) {
    return departed.flatMap((object) => {
      const dependents = dependentsOf(object, manifests);
      return dependents.length > 0
        ? [`${labelOf(object)} has left the manifests, and stays because it holds ${firstFew(dependents)}.`]
        : [];
    });
  }
  const names = [
    ...departed.slice(0, MOST_NAMED).map(labelOf),
    ...(departed.length > MOST_NAMED ? [`${departed.length - MOST_NAMED} more`] : []),
  ];
  return [
    `These have left the manifests, and stay in the cluster: ${listed(names)}. Set kubernetes.prune to delete them, or annotate them with ${RELEASED}=true to have them forgotten.`,
  ];
}
