import { accessSync, constants, mkdtempSync, rmSync, statfsSync, writeFileSync } from 'node:fs';
import { totalmem } from 'node:os';
import { join } from 'node:path';

const GIB = 2 ** 30;
const SHARED_MEMORY = '/dev/shm';

/**
 * The variables that keep workspaces and the hosts' disks in memory, where the machine has enough of it. On a shared
 * disk, one file's unpacking of images holds up the fsync of another's etcd, which then loses its leader.
 */
export function disksInMemory(): Record<string, string> {
  // Without a limit, Node gives zero or a huge number.
  const memory = Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY);
  if (memory < 20 * GIB) return {};
  return { HOSTLAB_DISK: '16g', ...(holdsPrograms(SHARED_MEMORY) && { TMPDIR: SHARED_MEMORY }) };
}

/** In a container it is often small, or mounted noexec. */
function holdsPrograms(folder: string): boolean {
  try {
    const { bavail, bsize } = statfsSync(folder);
    const trial = mkdtempSync(join(folder, 'quorate-'));
    try {
      writeFileSync(join(trial, 'program'), '', { mode: 0o700 });
      accessSync(join(trial, 'program'), constants.X_OK);
    } finally {
      rmSync(trial, { recursive: true });
    }
    return bavail * bsize > 8 * GIB;
  } catch {
    return false;
  }
}
