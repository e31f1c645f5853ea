import type { Facts } from '../model/facts.js';
import { type Plan, type PlannedStep, TRAITS } from '../model/planned.js';
import { describe, predict } from '../steps/index.js';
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

/** What the operator agreed to and has not been done yet. A run may add a step only if its kind allows that. */
export class Approval {
  private readonly remaining: PlannedStep[];

  constructor(plan: Plan) {
    this.remaining = [...plan.steps];
  }

  unapproved(tasks: Task[]): PlannedStep | undefined {
    return tasks.find((task) => task.shown[TRAITS]?.mustBePlanned && this.indexOf(task) < 0)?.shown;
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

  /** A step that has come to need an `--allow` is not the step that was approved without one. */
  private indexOf({ shown }: Task): number {
    return this.remaining.findIndex(
      (planned) =>
        planned[TRAITS]?.subject === shown[TRAITS]?.subject && (!shown.requires || planned.requires === shown.requires),
    );
  }
}
