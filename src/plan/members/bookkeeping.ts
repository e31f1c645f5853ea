import { identityOf } from '../../model/cluster.js';
import type { Facts, MemberInstance } from '../../model/facts.js';
import { declaredNodes, entryOf, machineOf } from '../../model/queries.js';
import type { MemberRecord } from '../../model/record.js';
import type { Spec } from '../../spec/types.js';
import { onNode } from '../../steps/place.js';
import type { Step } from '../../steps/step.js';
import { same, union } from '../../util/data.js';
import { type Change, changeOf } from '../goal.js';

/** Notes the settings of every member that is healthy with them, so that there is something to roll back to. */
export function commitWorkingSettings(_: Spec, facts: Facts): Change[] {
  const steps = declaredNodes(facts).flatMap((node): Step[] => {
    const record = node.healthy && entryOf(facts, node)?.learner === false && provenRecord(facts, node);
    const due = record && (!same(record, node.record) || node.missingPrograms.includes(record.spare ?? ''));
    return due ? [{ ...onNode(node), action: 'commit', record }] : [];
  });
  return changeOf(steps);
}

function provenRecord(facts: Facts, node: MemberInstance): MemberRecord | undefined {
  const { settings, record, process, status, declared } = node;
  if (!settings || !process?.matchesSettings || !same(record?.current, settings)) return undefined;
  if (status && status.version !== settings.version) return undefined;
  const offer = declared?.offer;
  const onDisk = offer?.program === settings.program && offer.version === settings.version && offer.installed;
  const spare =
    onDisk && offer.overwritten ? `${machineOf(facts, node).layout.binaries}/spare-v${offer.version}/etcd` : undefined;
  const intact = record?.good?.version === settings.version && !node.missingPrograms.includes(record.spare ?? '');
  const kept = intact ? record.spare : undefined;
  const { name, dataDir } = settings;
  const mounts = union([node.disk, node.walDisk].flatMap((disk) => (disk && disk.mount !== '/' ? disk.mount : [])));
  return {
    name,
    dataDir,
    current: settings,
    good: settings,
    spare: spare ?? kept,
    restoredBy: record?.restoredBy,
    movedFrom: record?.movedFrom,
    mounts: mounts.length > 0 ? mounts : undefined,
    ...identityOf(node),
  };
}

/** Puts back a deleted CA bundle, or enables a disabled service, under a member that runs. */
export function mendFiles(_: Spec, facts: Facts): Change[] {
  const damaged = declaredNodes(facts).filter(
    (node) =>
      node.process && node.settings && node.defined && entryOf(facts, node) && (node.needsFileRepair || !node.enabled),
  );
  return changeOf(damaged.map((node) => ({ ...onNode(node), action: 'mend' })));
}
