// Which refusals of a dry run stop a plan.
import { groupDefinedBy, groupOf, type ObjectChange, type ObjectRef } from '../../model/kubernetes/manifests.js';

export const UNTRIED = 'too many others failed before it';
export const UNKNOWN_KIND = 'the API has no kind';

/** What the API says of an object that is wrong in itself, whatever else exists. */
const MALFORMED =
  /is invalid|failed to create typed patch|BadRequest|cannot be handled as|strict decoding|unknown field/;

/** Whether the API would still refuse the object once these changes have been made. */
export function isFinal(
  refusal: string,
  ref: ObjectRef,
  earlier: ObjectChange[],
  { isMoved, hasPolicies }: Record<'isMoved' | 'hasPolicies', boolean>,
): boolean {
  const group = groupOf(ref);
  // A webhook that is down says nothing of the object, and this very plan may be what removes it.
  if (refusal === UNTRIED || refusal.includes('failed calling webhook')) return false;
  if (earlier.some(({ object }) => object.kind === 'CustomResourceDefinition' && groupDefinedBy(object) === group))
    return false;
  // An operator's pod may define kinds of its own.
  if (refusal.startsWith(UNKNOWN_KIND))
    return (
      !group.includes('.') ||
      group.endsWith('.k8s.io') ||
      !earlier.some(({ object }) => /^(apps|batch)$/.test(groupOf(object)))
    );
  if (isMoved) return MALFORMED.test(refusal) && !/immutable|may not|denied/.test(refusal);
  // A policy from the manifests must not stand in the way of its own change or removal.
  if (/denied/.test(refusal) && hasPolicies) return false;
  return MALFORMED.test(refusal) || /namespaces ".*" not found/.test(refusal) || earlier.length === 0;
}
