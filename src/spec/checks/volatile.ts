import { posix } from 'node:path';
import { optionsOf, type Tuned } from '../../catalog/options/in-force.js';
import { quoted } from '../../util/words.js';
import type { DiagnosticCollector } from '../diagnostic-collector.js';
import type { Draft } from '../member.js';

/** In memory, or cleaned by the system. On macOS /tmp and /var are links into /private. */
const VOLATILE_FOLDERS = /^(\/private)?\/(tmp|run|dev\/shm|var\/(tmp|run|lock|cache|folders)|Library\/Caches)(\/|$)/;

/** By its spelling alone: links and mounts show only on the host. */
export function isVolatilePath(path: string): boolean {
  return VOLATILE_FOLDERS.test(posix.normalize(path));
}

/** A laptop's cluster is not expected to last, and an external one's folders are not Quorate's to choose. */
export function mustBeDurable(runtime: string | undefined): boolean {
  return runtime !== 'process' && runtime !== 'external';
}

export interface Hazard {
  flag: 'data-dir' | 'wal-dir' | 'unsafe-no-fsync';
  problem: string;
  remedy: string;
}

/** The settings under which a reboot or a power cut loses acknowledged writes. */
export function hazardsOf(member: Tuned & { dataDir: string }): Hazard[] {
  const { 'wal-dir': walDir = '', 'unsafe-no-fsync': noFsync = '' } = optionsOf(member);
  const where = 'is in memory, or in a folder that the system cleans';
  const remedy = 'Choose a folder that lasts, such as one under /var/lib';
  const hazards: (Hazard | false)[] = [
    isVolatilePath(member.dataDir) && {
      flag: 'data-dir',
      problem: `the data directory ${quoted(member.dataDir)} ${where}`,
      remedy,
    },
    isVolatilePath(walDir) && { flag: 'wal-dir', problem: `wal-dir ${quoted(walDir)} ${where}`, remedy },
    // Under `extraOptions` it reaches etcd as typed, in any spelling that Go reads as true.
    /^(1|t|true)$/i.test(noFsync) && {
      flag: 'unsafe-no-fsync',
      problem: 'unsafe-no-fsync acknowledges writes that a power cut loses',
      remedy: 'Remove it',
    },
  ];
  return hazards.filter((hazard) => hazard !== false);
}

export function checkVolatile(drafts: Draft[], report: DiagnosticCollector): void {
  for (const draft of drafts.filter((each) => each.trusts('volatile', 'runtime'))) {
    if (draft.spec.volatile || !mustBeDurable(draft.spec.runtime?.type)) continue;
    for (const { flag, problem, remedy } of hazardsOf(draft.spec)) {
      const path = flag === 'data-dir' ? draft.origin('dataDir') : draft.optionOrigin(flag);
      report.error(path, problem, `${remedy}, or set \`volatile: true\` if the data may be lost.`);
    }
  }
}
