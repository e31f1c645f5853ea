import type { HostPool } from '../host/pool.js';
import type { Plan } from '../model/planned.js';
import { converge } from '../plan/converge.js';
import { unlessAlarmed } from '../plan/store/alarms.js';
import type { Spec } from '../spec/types.js';
import { changeCluster } from './change.js';
import { preview } from './command.js';
import type { ApplyOptions, ApplyResult, PlanOptions } from './options.js';
import { RealWorld } from './real-world.js';

export function planOn(hosts: HostPool, spec: Spec, options: PlanOptions): Promise<Plan> {
  return RealWorld.use(spec, (world) => preview(world, spec, unlessAlarmed(converge), options), hosts);
}

export function applyOn(hosts: HostPool, spec: Spec, options: ApplyOptions): Promise<ApplyResult> {
  return changeCluster(spec, () => unlessAlarmed(converge), options, hosts);
}
