import { optionsOf, quotaOf } from '../../catalog/options/in-force.js';
import { isNearlyFull } from '../../catalog/store-limits.js';
import type { Facts, MemberInstance } from '../../model/facts.js';
import type { Disk } from '../../model/host.js';
import { declaredNodes, isAtDestination, votingNodes } from '../../model/queries.js';
import { isVolatilePath } from '../../spec/checks/volatile.js';
import { isExternal, type Spec } from '../../spec/types.js';
import { refusal } from '../../util/errors.js';
import { formatBytes, MIB } from '../../util/units.js';

/** etcd allocates its log 64 MB at a time, and keeps one more such file ready. */
const LOG_BYTES = 128 * MIB;

/** The disks that a member's data and log are on, and those that the file puts them on. */
function disksOf(node: MemberInstance): Disk[] {
  const { disk, walDisk, declared } = node;
  return [isAtDestination(node) ? undefined : disk, walDisk, declared?.disk, declared?.walDisk].flatMap(
    (found) => found ?? [],
  );
}

export function missingMountOf(node: MemberInstance): { message: string; hint: string } | undefined {
  if (node.declared && isExternal(node.declared)) return undefined;
  const { missingMount, realPath } = disksOf(node).find((disk) => disk.missingMount) ?? {};
  if (missingMount === undefined) return undefined;
  return {
    message: `nothing is mounted on ${missingMount} on ${node.host}, where ${node.name} keeps ${realPath}`,
    hint: `Mount it, and run \`quorate apply\`. If that disk is lost for good, mount an empty one there, or give ${node.name} another dataDir.`,
  };
}

/** A disk that is not mounted is not lost data. `lost` are the members that the operator has given up. */
export function checkMounts(facts: Facts, lost: string[] = []): void {
  for (const node of declaredNodes(facts).filter(({ name }) => !lost.includes(name))) {
    const problem = missingMountOf(node);
    if (problem) throw refusal('not-mounted', problem.message, problem.hint);
  }
}

/** The file alone does not show where a link leads, nor what is mounted there. */
export function checkDurable(_: Spec, facts: Facts): void {
  for (const { name, host, declared } of declaredNodes(facts)) {
    if (declared.member.volatile || declared.runtime.type === 'process' || isExternal(declared)) continue;
    for (const [what, disk] of [
      ['data', declared.disk],
      ['log', declared.walDisk],
    ] as const) {
      if (!disk || !(disk.inMemory || isVolatilePath(disk.realPath))) continue;
      const fate = disk.inMemory ? `is in memory (${disk.mount})` : 'the system cleans';
      throw refusal(
        'volatile',
        `${name} would keep its ${what} in ${disk.realPath} on ${host}, which ${fate}`,
        'Choose a folder on a disk, or set `volatile: true` if the data may be lost.',
      );
    }
  }
}

/** Members' databases differ in size until they are defragmented, and a joiner may get any one's. */
function databaseSize(facts: Facts, node: MemberInstance): number {
  return node.status?.dbSize ?? Math.max(0, ...votingNodes(facts).map(({ status }) => status?.dbSize ?? 0));
}

/** Why the file's data directory cannot take the member's data. */
export function whyNoRoom(facts: Facts, node: MemberInstance): string | undefined {
  const [disk, needed] = [node.declared?.disk, databaseSize(facts, node) + LOG_BYTES];
  if (!disk || disk.freeBytes >= needed) return undefined;
  return `${disk.mount} on ${node.host} has ${formatBytes(disk.freeBytes)} free, and the data of ${node.name} takes ${formatBytes(needed)}`;
}

/** One member over its quota raises the alarm that stops all writes. Raising a quota is always allowed. */
export function checkQuotas(_: Spec, facts: Facts): void {
  const least = Math.min(...votingNodes(facts).flatMap(({ settings }) => (settings ? limitOf(settings) : [])));
  for (const node of declaredNodes(facts)) {
    const wanted = { options: optionsOf(node.declared.member) };
    const size = databaseSize(facts, node);
    if (limitOf(wanted) >= (node.settings ? limitOf(node.settings) : least) || !isNearlyFull(wanted, size)) continue;
    throw refusal(
      'quota',
      `a quota of ${formatBytes(quotaOf(wanted))} leaves no room for the database of ${node.name}, which has ${formatBytes(size)}`,
      'Raise the option quota-backend-bytes, or shrink the database first with `quorate defrag --compact`.',
    );
  }
}

/** A negative quota is none. */
function limitOf(member: Parameters<typeof quotaOf>[0]): number {
  return quotaOf(member) < 0 ? Number.POSITIVE_INFINITY : quotaOf(member);
}
