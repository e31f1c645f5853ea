import { readFile, rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { PROGRAMS } from '../program.js';
import type { CachedProgram } from './bundle.js';
import { sha256Of, stampOf } from './files.js';

const MANIFEST = 'manifest.json';

/** By program. While a file's stamp is unchanged, it need not be hashed again. */
type Manifest = Record<string, { sha256: string; stamp: string }>;

/** Makes a folder of programs a cache entry, by noting what they are. */
export async function seal(folder: string, names: string[]): Promise<void> {
  const records = names.map(async (name) => {
    const path = join(folder, name);
    return [name, { sha256: await sha256Of(path), stamp: stampOf(await stat(path)) }] as const;
  });
  const manifest: Manifest = Object.fromEntries(await Promise.all(records));
  await writeFile(join(folder, MANIFEST), JSON.stringify(manifest));
}

/** Voids an entry, but leaves its programs to whoever is reading them. */
export async function unseal(folder: string): Promise<void> {
  await rm(join(folder, MANIFEST), { force: true });
}

/** An entry's programs, unless it is missing or damaged in any way. */
export async function intactPrograms(folder: string): Promise<CachedProgram[] | undefined> {
  try {
    const manifest: Manifest = JSON.parse(await readFile(join(folder, MANIFEST), 'utf8'));
    const programs: CachedProgram[] = [];
    for (const name of PROGRAMS) {
      const record = manifest[name];
      if (record === undefined) continue;
      const path = join(folder, name);
      const stats = await stat(path);
      if (stampOf(stats) !== record.stamp && (await sha256Of(path)) !== record.sha256) return undefined;
      programs.push({ name, path, size: stats.size });
    }
    return manifest.etcd && manifest.etcdctl ? programs : undefined;
  } catch {
    return undefined;
  }
}
