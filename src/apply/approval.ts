import type { Facts } from '../model/facts.js';
import type { Plan, PlannedStep } from '../model/planned.js';
import { describe } from '../steps/describe.js';
import { predict } from '../steps/predict.js';
import type { Step } from '../steps/step.js';

/** A step with the facts that are predicted for just before it, and its words. */
export interface Task {
  step: Step;
  facts: Facts;
  shown: PlannedStep;
}

export function tasksOf(stages: Step[][], before: Facts): Task[][] {
  let facts = before;
  return stages.map((stage) =>
    stage.map((step) => {
      const task = { step, facts, shown: describe(step, facts) };
      facts = predict(facts, step);
      return task;
    }),
  );
}

/** What the operator agreed to and has not been done yet. A run may add small steps to a plan, but no weighty one. */
export class Approval {
  private readonly remaining: PlannedStep[];

  constructor(plan: Plan) {
    this.remaining = [...plan.steps];
  }

  unapproved(tasks: Task[]): PlannedStep | undefined {
    return tasks.find((task) => isWeighty(task) && this.indexOf(task) < 0)?.shown;
  }

  spend(tasks: Task[]): void {
    for (const task of tasks) {
      const index = this.indexOf(task);
      if (index >= 0) this.remaining.splice(index, 1);
    }
  }

  get hasDisruptionLeft(): boolean {
    return this.remaining.some(({ disruptive }) => disruptive);
  }

  /** A member that keeps crashing is now running and now not, so a start and a restart stand for each other. */
  private indexOf({ step, shown }: Task): number {
    const relaunch = (step.action === 'start' || step.action === 'restart') && !step.bootstrap;
    return this.remaining.findIndex(({ action, member, summary, fingerprint, requires }) =>
      relaunch
        ? member === shown.member &&
          (action === 'start' || action === 'restart') &&
          (!shown.requires || requires === shown.requires)
        : summary === shown.summary && fingerprint === shown.fingerprint,
    );
  }
}

function isWeighty({ step, shown }: Task): boolean {
  // A proxy restarts whenever the members' URLs change, and how often that is depends on their order.
  if (step.action === 'equip') return false;
  // Keys are held to the plan one by one, as they are written.
  if (['set-roles', 'set-users', 'switch-auth'].includes(step.action)) return true;
  if (step.action === 'start') return step.bootstrap?.state === 'new';
  return (
    shown.disruptive ||
    shown.requires !== undefined ||
    ['delete-data', 'downgrade', 'swap-data', 'force-cluster'].includes(step.action)
  );
}
