import { describeKubernetes } from '../kubernetes/plan/describe.js';
import { isKubeStep } from '../kubernetes/plan/step.js';
import type { Facts } from '../observe/facts.js';
import { definitionDiff } from './diff.js';
import type { Step } from './step.js';
import { describeStoreStep, isStoreStep } from './store-steps.js';
import { summaryOf } from './summary.js';
import type { PlannedStep } from './types.js';
import { entryAt, nodeById } from './view.js';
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
