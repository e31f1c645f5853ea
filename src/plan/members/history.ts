// etcd's first compaction drops history that a cluster has kept since it began, so a snapshot comes before it.
import { compactsByItself } from '../../catalog/options/in-force.js';
import type { Facts, MemberInstance } from '../../model/facts.js';
import { declaredNodes, isParked, votingNodes } from '../../model/queries.js';
import type { Settings } from '../../model/settings.js';
import type { Spec } from '../../spec/types.js';
import type { Change } from '../goal.js';
import { recentSnapshots, snapshotBefore } from '../versions/upgrade.js';

export const COMPACTION = 'compaction';

function isHistoryAtStake(facts: Facts): boolean {
  const running = votingNodes(facts).flatMap(({ settings, record }) => (record?.bootstrap ? [] : (settings ?? [])));
  return (
    running.length > 0 &&
    !running.some(compactsByItself) &&
    declaredNodes(facts).some((node) => !isParked(node) && compactsByItself(node.declared.member)) &&
    !recentSnapshots(facts).some(({ before }) => before === COMPACTION)
  );
}

export function snapshotBeforeCompaction(_: Spec, facts: Facts): Change[] {
  return isHistoryAtStake(facts) ? snapshotBefore(facts, COMPACTION) : [];
}

/** A repair cannot wait for the snapshot, so it leaves compaction for a later restart. */
export function keepingHistory(facts: Facts, { settings: before }: MemberInstance, wanted: Settings): Settings {
  if (!before || !isHistoryAtStake(facts)) return wanted;
  const isCompaction = ([name]: [string, string]): boolean => name.startsWith('auto-compaction-');
  const options = [
    ...Object.entries(wanted.options).filter((option) => !isCompaction(option)),
    ...Object.entries(before.options).filter(isCompaction),
  ];
  return { ...wanted, options: Object.fromEntries(options) };
}
