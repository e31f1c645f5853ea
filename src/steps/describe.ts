import type { Facts } from '../model/facts.js';
import type { PlannedStep } from '../model/planned.js';
import { entryAt, nodeById } from '../model/queries.js';
import { definitionDiff } from './diff.js';
import { describeKubernetes } from './kubernetes/describe.js';
import { isKubeStep } from './kubernetes/step.js';
import type { Step } from './step.js';
import { describeStoreStep, isStoreStep } from './store-steps.js';
import { summaryOf } from './summary.js';
import { allowanceFor, isDisruptive, isIrreversible } from './weight.js';

/** A step in words, given the facts just before it. The printed plan, the JSON plan and the run all use this. */
export function describe(step: Step, facts: Facts): PlannedStep {
  if (isStoreStep(step)) return describeStoreStep(step);
  if (isKubeStep(step)) return describeKubernetes(step, facts);
  const { host, member, action } = step;
  const leaves = action === 'remove-member' && entryAt(facts, step.peerUrl)?.started === true;
  return {
    host,
    member,
    action,
    summary: summaryOf(step, facts),
    disruptive: isDisruptive(step, facts),
    irreversible: leaves || isIrreversible(step, facts),
    requires: leaves ? 'remove' : allowanceFor(step, facts),
    // Most callers never look, and a diff is the dearest part of a plan.
    get diff(): string | undefined {
      return action === 'start' || action === 'restart'
        ? definitionDiff(nodeById(facts, step.node), step.settings)
        : undefined;
    },
  };
}
