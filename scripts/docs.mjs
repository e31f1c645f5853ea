// `npm run docs`: writes docs/reference.md from the file's schema.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { installDependencies } from './dependencies.mjs';
import { ROOT } from './paths.mjs';

installDependencies();
const { build } = await import('esbuild');

const folder = mkdtempSync(join(tmpdir(), 'quorate-docs-'));
try {
  const outfile = join(folder, 'reference.cjs');
  await build({ entryPoints: [join(ROOT, 'scripts/reference.ts')], outfile, bundle: true, platform: 'node' });
  writeFileSync(join(ROOT, 'docs/reference.md'), createRequire(import.meta.url)(outfile).reference());
} finally {
  rmSync(folder, { recursive: true, force: true });
}
