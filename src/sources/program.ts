import { failure } from '../util/errors.js';
import { type Script, sh } from '../util/shell.js';

export const PROGRAMS: readonly string[] = ['etcd', 'etcdctl', 'etcdutl'];

/** Prints what the `etcd` in a folder says of its version, or why it does not run. Never fails. */
export function printVersion(folder: string | Script): Script {
  // ETCD_* variables count as flags, so none is inherited. Before 3.5, arm64 builds refuse even this unless told.
  return sh`(cd ${folder} && env -i PATH="$PATH" ETCD_UNSUPPORTED_ARCH=arm64 ./etcd --version) </dev/null 2>&1 || true`;
}

export function reportedVersion(output: string): string | undefined {
  return /^etcd Version: v?(\d+\.\d+\.\d+[\w.-]*)/m.exec(output)?.[1];
}

/** The line of a program's output that most likely says what went wrong. */
export function complaintIn(output: string): string {
  return output.trim().split('\n')[0]?.slice(0, 300) || 'it printed nothing';
}

/** Throws unless `output`, from `printVersion`, shows the version that was promised. */
export function expectVersion(output: string, promised: { version: string; origin: string }, host: string): void {
  const found = reportedVersion(output);
  if (found === undefined) {
    throw failure(
      'binary-unusable',
      `etcd from ${promised.origin} does not run on ${host}: ${complaintIn(output)}`,
      'Check that it is built for this system and processor, and that its folder is not mounted noexec.',
    );
  }
  if (found !== promised.version) {
    throw failure(
      'version-mismatch',
      `etcd from ${promised.origin} is version ${found}, not ${promised.version}`,
      `Set etcd.version to ${found}, or use a source that holds ${promised.version}.`,
    );
  }
}
