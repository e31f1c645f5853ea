import type { Plan } from './model/planned.js';
import { carryOut, preview } from './operations/command.js';
import type { ApplyOptions, ApplyResult, PlanOptions } from './operations/options.js';
import { RealWorld } from './operations/real-world.js';
import { converge } from './plan/converge.js';
import { statusOf } from './report/status.js';
import type { Status } from './report/types.js';
import { loadSpec } from './spec/load.js';
import type { Spec } from './spec/types.js';

export type { Progress } from './model/events.js';
export type { Allowance, BlockedStep, PlannedStep } from './model/planned.js';
export type { KubernetesState, MemberState, NodeState, ProxyState } from './report/types.js';
export { SpecError } from './spec/diagnostics.js';
export type { Diagnostic } from './spec/types.js';
export { type ErrorKind, QuorateError } from './util/errors.js';
export type { ApplyOptions, ApplyResult, Plan, PlanOptions, Spec, Status };

/** Reads and checks a file, touching no host. Throws a `SpecError` that lists every fault. */
export function load(path = 'quorate.yaml'): Promise<Spec> {
  return loadSpec(path);
}

/** What `apply` would do. Changes nothing. */
export function plan(spec: Spec, options: PlanOptions = {}): Promise<Plan> {
  return RealWorld.use(spec, (world) => preview(world, spec, converge, options));
}

/** Brings the cluster to what the file says, as far as that is safe. */
export function apply(spec: Spec, options: ApplyOptions = {}): Promise<ApplyResult> {
  return RealWorld.use(spec, (world) => carryOut(world, spec, converge, options));
}

export function status(spec: Spec): Promise<Status> {
  return RealWorld.use(spec, async (world) => statusOf(spec, await world.observeAll()));
}
