import { checkMemberNames, restart, start, stop } from '../plan/members/start-stop.js';
import { defrag } from '../plan/store/upkeep.js';
import { destroy } from '../plan/teardown/destroy.js';
import type { Spec } from '../spec/types.js';
import { changeCluster } from './change.js';
import type { ApplyOptions, ApplyResult } from './options.js';

/** With no names, all members. */
export async function controlMembers(
  spec: Spec,
  verb: 'restart' | 'stop' | 'start',
  members: string[],
  options: ApplyOptions,
): Promise<ApplyResult> {
  checkMemberNames(spec, members);
  return changeCluster(spec, () => ({ restart, stop, start })[verb](members), options);
}

export function defragmentMembers(
  spec: Spec,
  { compact = false, ...options }: ApplyOptions & { compact?: boolean },
): Promise<ApplyResult> {
  return changeCluster(spec, () => defrag({ compact }), options);
}

export async function destroyCluster(
  spec: Spec,
  { deleteData = false, lost = [], ...options }: ApplyOptions & { deleteData?: boolean; lost?: string[] },
): Promise<ApplyResult> {
  checkMemberNames(spec, lost);
  return changeCluster(spec, () => destroy({ deleteData, lost }), options);
}
