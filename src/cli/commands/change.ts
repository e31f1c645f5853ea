import type { HostPool } from '../../host/pool.js';
import { preview } from '../../operations/command.js';
import type { ApplyOptions, PlanOptions } from '../../operations/options.js';
import { RealWorld } from '../../operations/real-world.js';
import { converge } from '../../plan/converge.js';
import { checkMemberNames, restart, start, stop } from '../../plan/members/start-stop.js';
import { defrag as defragment } from '../../plan/store/upkeep.js';
import { destroy as dismantle } from '../../plan/teardown/destroy.js';
import type { Spec } from '../../spec/types.js';
import { conclude, execute, showPlan } from '../execute.js';
import { EXIT_CODES } from '../failure.js';
import { type Globals, readSpec } from '../globals.js';

export async function plan(
  globals: Globals,
  spec: Spec,
  hosts: HostPool,
  options: PlanOptions & { check?: boolean },
): Promise<void> {
  const made = await RealWorld.use(spec, (world) => preview(world, spec, converge, options), hosts);
  if (!globals.json) showPlan(made, false);
  conclude(globals, made);
  if (options.check && made.steps.length > 0) process.exitCode ??= EXIT_CODES.changes;
}

export async function apply(globals: Globals, spec: Spec, hosts: HostPool, options: ApplyOptions): Promise<void> {
  await execute(globals, spec, () => converge, { ...options, hosts });
}

export async function control(
  globals: Globals,
  verb: 'restart' | 'stop' | 'start',
  members: string[],
  options: PlanOptions,
): Promise<void> {
  const spec = await readSpec(globals);
  checkMemberNames(spec, members);
  await execute(globals, spec, () => ({ restart, stop, start })[verb](members), options);
}

export async function destroy(
  globals: Globals,
  { deleteData = false, lost = [] }: { deleteData?: boolean; lost?: string[] },
): Promise<void> {
  const spec = await readSpec(globals);
  checkMemberNames(spec, lost);
  await execute(globals, spec, () => dismantle({ deleteData, lost }));
}

export async function defrag(
  globals: Globals,
  { compact = false, allow }: PlanOptions & { compact?: boolean },
): Promise<void> {
  await execute(globals, await readSpec(globals), () => defragment({ compact }), { allow });
}
