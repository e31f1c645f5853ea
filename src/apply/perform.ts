import { KUBERNETES_PERFORMERS } from '../kubernetes/steps/perform.js';
import type { Step } from '../plan/step.js';
import { setRoles, setUsers, switchAuth } from './steps/auth.js';
import { placeCertificate } from './steps/certificate.js';
import type { Context, Performers } from './steps/context.js';
import { deleteData, setAside, snapshot } from './steps/data.js';
import { awaitHealth, awaitVersion, rehearse } from './steps/gate.js';
import { writeKeys } from './steps/keys.js';
import { equip, unequip } from './steps/kit.js';
import { addMember, downgrade, promoteMember, removeMember, updateMember } from './steps/membership.js';
import { moveData } from './steps/move.js';
import { checkRoom, forceCluster, swapData, unpack } from './steps/rebuild.js';
import { commit, prepare, storeAuthority, storeRoster } from './steps/records.js';
import { handBack, launch, mend, stop, uninstall } from './steps/service.js';
import { install, releaseHost, removeSources } from './steps/software.js';
import { compareStore } from './steps/store.js';
import { compact, defragment, disarm, proveWrite } from './steps/upkeep.js';

const PERFORMERS: Performers<Step['action']> = {
  ...KUBERNETES_PERFORMERS,
  'put-keys': writeKeys,
  'delete-keys': writeKeys,
  'set-roles': setRoles,
  'set-users': setUsers,
  'switch-auth': switchAuth,
  'compare-store': compareStore,
  prepare,
  install,
  certificate: placeCertificate,
  start: launch,
  restart: launch,
  'hand-back': handBack,
  rehearse,
  mend,
  stop,
  wait: awaitHealth,
  commit,
  'set-aside': setAside,
  'move-data': moveData,
  snapshot,
  uninstall,
  'delete-data': deleteData,
  unpack,
  'swap-data': swapData,
  'check-room': checkRoom,
  'force-cluster': forceCluster,
  compact,
  defragment,
  disarm,
  'prove-write': proveWrite,
  'add-member': addMember,
  'promote-member': promoteMember,
  'update-member': updateMember,
  'remove-member': removeMember,
  downgrade,
  'wait-version': awaitVersion,
  'store-roster': storeRoster,
  'store-ca': storeAuthority,
  equip,
  unequip,
  'remove-sources': removeSources,
  'release-host': releaseHost,
};

export function perform(step: Step, context: Context): Promise<void> {
  return (PERFORMERS[step.action] as (step: Step, context: Context) => Promise<void>)(step, context);
}
