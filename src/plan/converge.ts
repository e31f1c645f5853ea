import { checkKubernetes } from '../kubernetes/plan/checks.js';
import { mindingApiServers } from '../kubernetes/plan/control.js';
import { spreadKeys } from '../kubernetes/plan/keys.js';
import { FOLLOW_ETCD, KUBERNETES, kubernetesWarnings } from '../kubernetes/plan/planners.js';
import type { Facts } from '../observe/facts.js';
import { isExternal, type Spec } from '../spec/types.js';
import { admitPeers } from './admit.js';
import { checkAdoption } from './adopt.js';
import { authWarnings, checkAuth, disableAuth, grantAccess } from './auth.js';
import { authorityWarnings, checkAuthority, retireAuthority, spreadAuthority } from './authority.js';
import { scheduleBackups } from './backups.js';
import { commitWorkingSettings, mendFiles } from './bookkeeping.js';
import { pruneCertificates, renewCertificates } from './certificates.js';
import { cleanUp, removeKits, removeOldSources } from './clean-up.js';
import { checkDataIsCurrent } from './copies.js';
import { createCluster } from './create.js';
import { checkNothingUnfinished } from './disaster.js';
import { checkDurable, checkMounts, checkQuotas } from './disks.js';
import { checkLeavers } from './dissent.js';
import { ATTEND } from './external.js';
import { checkHosts, isOldProxy } from './fitness.js';
import { snapshotBeforeCompaction } from './history.js';
import { joinMembers } from './join.js';
import { checkKeys, compareStore, writeKeys } from './keys.js';
import { equipGuests } from './kits.js';
import { evictDeadMembers, retireMembers } from './leave.js';
import { checkFoundersAreLinked } from './links.js';
import { moveIdleMembers, moveMembers } from './move.js';
import { checkExistence, checkFolders, checkOwnership } from './ownership.js';
import { unlessItExisted } from './remnants.js';
import { checkQuorumIsWithinReach, reviveMembers } from './repair.js';
import { parkMembers, prepareLeavers, rollMembers, takeOverMembers } from './roll.js';
import { keepRoster } from './roster.js';
import { discardSplit } from './split.js';
import { type Change, changeOf, type Goal, type Intent, type Planner, together } from './step.js';
import { suppliedWarnings } from './supplied.js';
import { equipTools } from './tools.js';
import { settleClusterVersion, snapshotBeforeUpgrade, stageBinaries } from './upgrade.js';
import { checkVersions, versionWarnings } from './upgrade-path.js';
import { clearSpaceAlarm } from './upkeep.js';
import { declaredNodes, entryOf, hasQuorum, isParked, onNode } from './view.js';

export const CHECKS: Goal['check'][] = [
  checkNothingUnfinished,
  checkOwnership,
  (_, facts) => checkMounts(facts),
  (_, facts) => checkDataIsCurrent(facts),
  checkFolders,
  checkExistence,
  checkAdoption,
  checkHosts,
  checkDurable,
  checkQuotas,
  checkFoundersAreLinked,
  checkVersions,
  checkAuthority,
  checkAuth,
  checkKeys,
  checkKubernetes,
  checkQuorumIsWithinReach,
  checkLeavers,
];

/** In order: the first with something to do does it, and then all are asked again. */
const PLANNERS: Planner[] = [
  discardSplit,
  together(commitWorkingSettings, keepRoster, claimHosts, spreadAuthority, whenSound(stageBinaries)),
  mendFiles,
  renewCertificates,
  removeKits,
  spreadKeys,
  cleanUp,
  createCluster,
  disableAuth,
  (_, facts) => admitPeers(facts),
  moveIdleMembers,
  reviveMembers,
  scheduleBackups,
  snapshotBeforeUpgrade,
  snapshotBeforeCompaction,
  takeOverMembers,
  evictDeadMembers,
  settleClusterVersion,
  joinMembers,
  equipGuests,
  equipTools,
  ...FOLLOW_ETCD,
  moveMembers,
  ...[rollMembers, prepareLeavers, retireMembers].map(mindingApiServers),
  clearSpaceAlarm,
  pruneCertificates,
  retireAuthority,
  removeOldSources,
  compareStore,
  writeKeys,
  grantAccess,
  ...KUBERNETES,
  parkMembers,
];

/** What `apply` wants: the cluster as the file describes it. */
export const CONVERGE: Goal = {
  readsStore: true,
  readsKubernetes: true,
  check(spec: Spec, facts: Facts): void {
    for (const check of CHECKS) check(spec, facts);
  },
  // With no trace of the cluster and a host unheard, there is no telling what to do.
  planners: PLANNERS.map(
    (planner) => (spec, facts) => (facts.cluster || facts.absent.length === 0 ? planner(spec, facts) : []),
  ),
  warnings: (spec, facts) => [
    ...versionWarnings(spec, facts),
    ...authWarnings(spec, facts),
    ...suppliedWarnings(facts),
    ...authorityWarnings(spec, facts),
    ...kubernetesWarnings(spec, facts),
    ...facts.guests
      .filter((guest) => isOldProxy(spec, facts, guest))
      .map(
        ({ name, host }) =>
          `The proxy ${name} is not set up while its old service is on ${host}. Stop, disable and remove that, and apply again.`,
      ),
    ...declaredNodes(facts)
      .filter((node) => facts.cluster && isParked(node))
      .map(({ name }) => `${name} is stopped, and takes changes to its settings when it runs again.`),
    ...facts.absent
      .filter(({ listing }) => listing)
      .map(
        ({ member, host }) =>
          `${member} has left the file and ${host} cannot be reached, so it is not cleaned up. If the host still exists, remove its service and Quorate's folders by hand, and consider \`quorate certs rotate --ca\`.`,
      ),
  ],
};

function claimHosts(_: Spec, facts: Facts): Change[] {
  const unready = declaredNodes(facts).filter(
    (node) =>
      (!node.record || !node.declared.userExists) && !(facts.cluster && isParked(node) && !entryOf(facts, node)),
  );
  return changeOf(unready.map((node) => ({ ...onNode(node), action: 'prepare' })));
}

/** Keeps a download from standing between a cluster that is down and its repair. */
function whenSound(planner: Planner): Planner {
  return (spec, facts) => (!facts.cluster || hasQuorum(facts) ? planner(spec, facts) : []);
}

export const converge: Intent = ({ etcd }, _, allow = []) => {
  if (etcd.members.some(isExternal)) return ATTEND;
  return allow.includes('create') ? CONVERGE : unlessItExisted(CONVERGE);
};
