// etcd's first compaction drops history that a cluster has kept since it began, so a snapshot comes before it.
import { compactsByItself } from '../etcd/options-in-force.js';
import type { Settings } from '../etcd/settings.js';
import type { Facts, Node } from '../observe/facts.js';
import type { Spec } from '../spec/types.js';
import type { Change } from './step.js';
import { recentSnapshots, snapshotBefore } from './upgrade.js';
import { declaredNodes, isParked, votingNodes } from './view.js';

export const COMPACTION = 'compaction';

export function beginsToCompact({ settings: before }: Node, after: Settings): boolean {
  return before !== undefined && !compactsByItself(before) && compactsByItself(after);
}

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
export function keepingHistory(facts: Facts, { settings: before }: Node, wanted: Settings): Settings {
  if (!before || !isHistoryAtStake(facts)) return wanted;
  const isCompaction = ([name]: [string, string]): boolean => name.startsWith('auto-compaction-');
  const options = [
    ...Object.entries(wanted.options).filter((option) => !isCompaction(option)),
    ...Object.entries(before.options).filter(isCompaction),
  ];
  return { ...wanted, options: Object.fromEntries(options) };
}
