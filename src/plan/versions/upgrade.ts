import { atLeast, compareVersions, minorOf, seriesOf } from '../../catalog/version.js';
import type { Facts, MemberInstance } from '../../model/facts.js';
import {
  absentMembers,
  declaredNodes,
  followersFirst,
  hasQuorum,
  isDeclared,
  NO_QUORUM,
  runningVersion,
  votingNodes,
  whyNotAllPresent,
} from '../../model/queries.js';
import type { Spec } from '../../spec/types.js';
import { CLUSTER, onNode } from '../../steps/place.js';
import type { Step } from '../../steps/step.js';
import { union } from '../../util/data.js';
import { compactTime, MINUTE } from '../../util/time.js';
import { type Change, changeOf } from '../goal.js';

const SNAPSHOT_SHELF_LIFE = 60 * MINUTE;

export function runningVersions(facts: Facts): string[] {
  return union(votingNodes(facts).flatMap((node) => runningVersion(node) ?? [])).sort(compareVersions);
}

export function wantedVersion(facts: Facts): string | undefined {
  return declaredNodes(facts)
    .map(({ declared }) => declared.offer.version)
    .sort(compareVersions)[0];
}

/** The members whose version the file would change. */
function outdated(facts: Facts): MemberInstance[] {
  const wanted = wantedVersion(facts);
  return votingNodes(facts).filter((node) => {
    const running = runningVersion(node);
    if (!running || !wanted) return false;
    return node.declared ? running !== node.declared.offer.version : seriesOf(running) !== seriesOf(wanted);
  });
}

/** Why no member may start on this version yet. */
export function whyNotThisVersion(facts: Facts, version: string, purpose: 'join' | 'restart'): string | undefined {
  const agreed = facts.cluster?.version ?? runningVersions(facts)[0] ?? version;
  const byFlag = purpose === 'restart' && seriesOf(version) === '3.4';
  if (minorOf(version) < minorOf(agreed) && !byFlag) return `the cluster is still at version ${seriesOf(agreed)}`;
  if (minorOf(version) > minorOf(agreed) + 1) return `the cluster has yet to reach version 3.${minorOf(version) - 1}`;
  return undefined;
}

/** Why a change of version cannot begin or go on. */
export function whyNotUpgrade(facts: Facts): string | undefined {
  const [absent] = absentMembers(facts);
  return absent ? `no upgrade starts while ${absent.member} cannot be reached` : whyNotAllPresent(facts);
}

/** Every binary is in place before the first member restarts. */
export function stageBinaries(_: Spec, facts: Facts): Change[] {
  const changing = outdated(facts);
  const staged = new Set<string>();
  return declaredNodes(facts).flatMap((node) => {
    const { offer, member } = node.declared;
    const binary = `${node.machine} ${offer.program}`;
    if (offer.installed || staged.has(binary) || (member.state === 'stopped' && facts.cluster && !node.process))
      return [];
    staged.add(binary);
    // Overwriting a binary is already the start of an upgrade: the next reboot would run it.
    const blockedBy =
      offer.overwritten && changing.includes(node) ? (whyNotUpgrade(facts) ?? whyNoWayBack(facts, node)) : undefined;
    return changeOf([{ ...onNode(node), action: 'install' }], blockedBy);
  });
}

function whyNoWayBack(facts: Facts, node: MemberInstance): string | undefined {
  if (node.record?.bootstrap) return `${node.name} has yet to be recorded as working`;
  return hasFreshSnapshot(facts) ? undefined : 'a snapshot comes first';
}

/** The snapshots that were taken before a change in the last hour, with what each was for. */
export function recentSnapshots(facts: Facts): { before: string; time: string }[] {
  return facts.machines
    .flatMap(({ snapshots }) => snapshots)
    .flatMap((name) => {
      const [, before, time] = /^before-([\w.]+)-(.+)\.db$/.exec(name) ?? [];
      return before && time && time >= compactTime(facts.now - SNAPSHOT_SHELF_LIFE) ? [{ before, time }] : [];
    });
}

/** A snapshot from an attempt that was since given up for another version does not count, however recent. */
function hasFreshSnapshot(facts: Facts): boolean {
  const saved = recentSnapshots(facts).filter(({ before }) => /^\d/.test(before));
  // One from the future was named by another operator's clock, and could never be outdone.
  const past = saved.filter(({ time }) => time <= compactTime(facts.now));
  return saved.some(({ before, time }) => before === wantedVersion(facts) && past.every((other) => other.time <= time));
}

/** A verified snapshot, taken on a member's own host, before any member runs another version. */
export function snapshotBeforeUpgrade(_: Spec, facts: Facts): Change[] {
  const version = wantedVersion(facts);
  return version && outdated(facts).length > 0 && !hasFreshSnapshot(facts) ? snapshotBefore(facts, version) : [];
}

export function snapshotBefore(facts: Facts, before: string): Change[] {
  const sources = followersFirst(votingNodes(facts).filter((node) => node.healthy));
  const source = sources.find(isDeclared) ?? sources[0] ?? votingNodes(facts)[0];
  const blockedBy = source?.healthy ? undefined : NO_QUORUM;
  return source ? changeOf([{ ...onNode(source), action: 'snapshot', before }], blockedBy) : [];
}

/** Moves the version that the members agree on: down before a downgrade, and up after an upgrade. */
export function settleClusterVersion(_: Spec, facts: Facts): Change[] {
  const [wanted, [oldest]] = [wantedVersion(facts), runningVersions(facts)];
  if (!wanted || !oldest || !hasQuorum(facts)) return [];
  const agreed = facts.cluster?.version ?? seriesOf(oldest);
  const statuses = votingNodes(facts).flatMap(({ status }) => status ?? []);
  const downgrading = statuses.find(({ downgradeTo }) => downgradeTo)?.downgradeTo;
  const arrival = (series: string): Step => ({ action: 'wait-version', host: CLUSTER, series });
  const series = seriesOf(wanted);
  if (downgrading && seriesOf(downgrading) !== series) return changeOf([{ action: 'downgrade', host: CLUSTER }]);
  const unmigrated =
    downgrading && statuses.some(({ storageVersion = series }) => minorOf(storageVersion) > minorOf(series));
  if (atLeast(series, '3.5') && (minorOf(series) < minorOf(agreed) || unmigrated)) {
    const enable: Step[] = downgrading ? [] : [{ action: 'downgrade', host: CLUSTER, series }];
    return [{ stages: [enable, [arrival(series)]], blockedBy: whyNotUpgrade(facts) }];
  }
  const risen = minorOf(oldest) > minorOf(agreed) && minorOf(wanted) >= minorOf(oldest) && !whyNotAllPresent(facts);
  return risen ? changeOf([arrival(seriesOf(oldest))]) : [];
}
