import { diagnose } from '../report/doctor/diagnose.js';
import { measure } from '../report/doctor/measure.js';
import type { Diagnosis } from '../report/doctor/types.js';
import type { Spec } from '../spec/types.js';
import { RealWorld } from './real-world.js';

export function diagnoseCluster(spec: Spec): Promise<Diagnosis> {
  return RealWorld.use(spec, async (world) => {
    const facts = await world.observeAll();
    return diagnose(spec, facts, await measure(world, facts));
  });
}
