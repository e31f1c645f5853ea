import type { Facts } from '../../model/facts.js';
import type { KubeFacts } from '../../model/kubernetes/facts.js';
import { hasQuorum } from '../../model/queries.js';
import type { KubernetesSpec } from '../../spec/kubernetes/types.js';
import type { Spec } from '../../spec/types.js';
import type { Change, Planner } from '../goal.js';

/** What a Kubernetes planner sees. */
export interface KubeContext {
  name: string;
  spec: KubernetesSpec;
  facts: Facts;
  kube: KubeFacts;
}

/** Kubernetes is left alone while etcd has no quorum: nothing of it could be checked. */
export function plannerOf(plan: (context: KubeContext) => Iterable<Change>): Planner {
  return (spec, facts) => {
    const context = kubeContextOf(spec, facts);
    return context && hasQuorum(facts) ? plan(context) : [];
  };
}

export function kubeContextOf({ name, kubernetes }: Spec, facts: Facts): KubeContext | undefined {
  return kubernetes && facts.kubernetes && { name, spec: kubernetes, facts, kube: facts.kubernetes };
}
