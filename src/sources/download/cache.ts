import { createHash } from 'node:crypto';
import { rename } from 'node:fs/promises';
import { join } from 'node:path';
import { xdgHome } from '../../util/xdg.js';
import { SharedWork } from '../once.js';
import type { Bundle, CachedProgram, Report } from './bundle.js';
import { intactPrograms, seal, unseal } from './entry.js';
import { shown } from './location.js';
import { remove, working } from './scratch.js';

const lookups = new SharedWork<CachedProgram[]>();

/** A bundle's programs, from the cache; fetched, verified and unpacked first if they are not there. */
export function cachedPrograms(bundle: Bundle, report: Report): Promise<CachedProgram[]> {
  const entry = entryOf(bundle);
  return lookups.join(entry, async () => (await intactPrograms(entry)) ?? fill(entry, bundle, report));
}

export function evict(bundle: Bundle): Promise<void> {
  return unseal(entryOf(bundle));
}

/** A checksum from the file names its archive. One from a mirror vouches only for that mirror's copy. */
function entryOf({ archive, checksum }: Bundle): string {
  const identity = typeof checksum === 'string' ? checksum : `${shown(archive)}${archive.search}`;
  const key = createHash('sha256').update(identity).digest('hex').slice(0, 32);
  return join(xdgHome('CACHE'), 'quorate', 'binaries', key);
}

function fill(entry: string, bundle: Bundle, report: Report): Promise<CachedProgram[]> {
  const onWait = (): void => report(`waiting for another run that is fetching ${shown(bundle.archive)}`);
  return working(
    entry,
    async (scratch) => (await intactPrograms(entry)) ?? build(entry, scratch, bundle, report),
    onWait,
  );
}

async function build(entry: string, partial: string, bundle: Bundle, report: Report): Promise<CachedProgram[]> {
  const [{ fetchVerified }, { unpack }] = await Promise.all([import('./verify.js'), import('./unpack.js')]);
  const archive = await fetchVerified(bundle, partial, report);
  const unpacked = join(partial, 'programs');
  await seal(unpacked, await unpack(archive, unpacked, shown(bundle.archive)));
  if (!(await intactPrograms(entry))) {
    await remove(entry);
    await rename(unpacked, entry);
  }
  const programs = await intactPrograms(entry);
  if (programs === undefined) throw new Error('what was written there has changed');
  return programs;
}
