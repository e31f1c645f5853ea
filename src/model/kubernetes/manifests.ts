import type { JsonObject } from '../../spec/kubernetes/types.js';

export interface ObjectRef {
  apiVersion: string;
  kind: string;
  /** Unset for the default one too. */
  namespace?: string;
  name: string;
}

export interface ObjectChange {
  object: ObjectRef;
  /** `unknown` where there is no API yet. */
  verdict: 'create' | 'change' | 'unknown';
  /** Of the object in its file, under a key that readers of a plan do not have. */
  digest: string;
  /** Both without the values of a Secret. */
  before?: JsonObject;
  after?: JsonObject;
  /** Why the dry run failed, where an earlier object may mend that. */
  doubt?: string;
}

/** The manifests, set beside the live objects. */
export interface Comparison {
  declared: ObjectRef[];
  /** In the order in which they are applied. */
  changes: ObjectChange[];
  /** What has left the manifests and still exists. Unset where the API could not be asked. */
  departed?: ObjectRef[];
  /** With `prune`, the other objects that each departed namespace or definition holds, by its identity. */
  occupants?: Record<string, string[]>;
  /** Why the API of a running cluster could not be asked. Nothing is applied unseen. */
  postponed?: string;
  rejected?: { object: ObjectRef; origin: string; reason: string };
}

export function refOf({ apiVersion, kind, metadata }: JsonObject): ObjectRef {
  const { namespace, name } = (metadata ?? {}) as JsonObject;
  const own = namespace && namespace !== 'default' ? String(namespace) : undefined;
  return { apiVersion: String(apiVersion), kind: String(kind), namespace: own, name: String(name) };
}

/** Enough of an object for kubectl to find it. */
export function stubOf({ apiVersion, kind, namespace, name }: ObjectRef): JsonObject {
  return { apiVersion, kind, metadata: { namespace, name } };
}

export function groupOf({ apiVersion }: ObjectRef): string {
  return apiVersion.replace(/\/?[^/]*$/, '');
}

/** The same in every version of its API. */
export function identityOf(ref: ObjectRef): string {
  return `${groupOf(ref)} ${labelOf(ref)}`;
}

export function labelOf({ kind, namespace, name }: ObjectRef): string {
  return `${kind} ${namespace ? `${namespace}/` : ''}${name}`;
}

/** An object that has left the manifests is forgotten once it has this annotation. */
export const RELEASED = 'quorate/released';

export const isContainer = ({ kind }: ObjectRef): boolean =>
  kind === 'Namespace' || kind === 'CustomResourceDefinition';

/** The API group of a CustomResourceDefinition's objects, which its name gives after their plural. */
export const groupDefinedBy = ({ name }: ObjectRef): string => name.replace(/^[^.]*\./, '');

/** A webhook or a policy, which can turn away any write to the API. */
export const isAdmission = (ref: ObjectRef): boolean => groupOf(ref) === 'admissionregistration.k8s.io';
