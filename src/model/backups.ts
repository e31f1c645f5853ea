import { sh } from '../util/shell.js';
import { compactTime } from '../util/time.js';

/** A backup's name is this, then the time in UTC, then `.db`. */
export function backupPrefix(dir: string, cluster: string, member: string): string {
  return `${dir}/${cluster}-${member}-`;
}

export function backupJobName(cluster: string, member: string): string {
  return `quorate-backup-${cluster}-${member}`;
}

/** A shell pattern for the time in a name. */
export const TIME_PATTERN = sh`[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]T[0-9][0-9][0-9][0-9][0-9][0-9]Z`;

/** Is there from a snapshot being kept until the `after` command has succeeded on one. */
export function unshippedMark(prefix: string): string {
  return `${prefix}unshipped`;
}

export function snapshotName(before: string, now: number): string {
  return `before-${before}-${compactTime(now)}.db`;
}

/** A file that is a whole snapshot. */
export interface Snapshot {
  path: string;
  size: number;
  /** Of the database, as the snapshot's last 32 bytes state it. */
  sha256: string;
  /** Set for a copy of a member's database, which states no hash. `sha256` is then of the whole file. */
  unhashed?: true;
}
