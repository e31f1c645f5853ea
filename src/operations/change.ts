import type { HostPool } from '../host/pool.js';
import type { Intent } from '../plan/goal.js';
import type { Spec } from '../spec/types.js';
import { carryOut } from './command.js';
import type { ApplyOptions, ApplyResult } from './options.js';
import { RealWorld } from './real-world.js';

/** Carries out an intent on the file's hosts. */
export function changeCluster(
  spec: Spec,
  intend: (world: RealWorld) => Intent | Promise<Intent>,
  options: ApplyOptions,
  hosts?: HostPool,
): Promise<ApplyResult> {
  return RealWorld.use(spec, async (world) => carryOut(world, spec, await intend(world), options), hosts);
}
