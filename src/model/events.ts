import type { Plan, PlannedStep } from './planned.js';

/** What a run reports as it goes. The events of one step share its `step` object. */
export type Progress =
  | { type: 'planned'; plan: Plan }
  | { type: 'step-started' | 'step-done' | 'step-failed'; step: PlannedStep }
  /** A member did not come up, and the steps that follow undo what was done to it. */
  | { type: 'rolling-back'; reason: string }
  /** Something that only the run could know, such as the new name of a directory. */
  | { type: 'note'; host?: string; message: string };
