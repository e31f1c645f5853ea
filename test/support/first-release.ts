// The command line as it was first released, whose records on the hosts every later one must open.
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT, TEST_CACHE } from '../../scripts/paths.mjs';
import { output, run } from './run.js';

export const FIRST_RELEASE = 'a2aa41594e3ac2b3f8783982623e2d761d581064';

/** A shallow clone lacks it, and so does a copy without git. */
export function cloneHasFirstRelease(): Promise<boolean> {
  return run('git', ['-C', ROOT, 'cat-file', '-e', `${FIRST_RELEASE}^{commit}`]).then(
    ({ code }) => code === 0,
    () => false,
  );
}

/** Bundles it into the test cache, once, and gives the program's path. */
export async function buildFirstRelease(): Promise<string> {
  const folder = join(TEST_CACHE, `quorate-${FIRST_RELEASE}`);
  const program = join(folder, 'dist/cli.js');
  if (existsSync(program)) return program;
  mkdirSync(TEST_CACHE, { recursive: true });
  const draft = mkdtempSync(`${folder}.`);
  try {
    await output('git', ['-C', ROOT, 'archive', '-o', join(draft, 'source.tar'), FIRST_RELEASE]);
    await output('tar', ['-xf', 'source.tar', 'package.json', 'tsconfig.json', 'scripts', 'src'], { cwd: draft });
    symlinkSync(join(ROOT, 'node_modules'), join(draft, 'node_modules'));
    const bundle = "await (await import('./scripts/bundle.mjs')).bundle(process.cwd() + '/dist')";
    await output(process.execPath, ['--input-type=module', '-e', bundle], { cwd: draft });
    for (const spent of ['source.tar', 'node_modules']) rmSync(join(draft, spent));
    if (!existsSync(program)) renameSync(draft, folder);
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
  return program;
}
