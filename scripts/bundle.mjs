import { chmod, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { build } from 'esbuild';
import { ROOT } from './paths.mjs';

// Bundled CommonJS packages still call require() for Node's own modules.
const REQUIRE =
  "import { createRequire as __createRequire } from 'node:module';\nconst require = __createRequire(import.meta.url);";

/** Bundles the command line and the library into `outdir`, and gives the paths of the files that went in. */
export async function bundle(outdir) {
  const { metafile } = await build({
    absWorkingDir: ROOT,
    entryPoints: { cli: 'src/cli/main.ts', index: 'src/index.ts' },
    outdir,
    chunkNames: 'chunks/[name]-[hash]',
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    target: 'node20.19',
    banner: { js: REQUIRE },
    // Less to parse at each start, with names kept for stack traces.
    minifyWhitespace: true,
    minifySyntax: true,
    // The same code as ES modules, of which only what is used goes in.
    alias: { yaml: './node_modules/yaml/browser/index.js' },
    metafile: true,
    logLevel: 'silent',
  });
  await makeExecutable(join(outdir, 'cli.js'));
  return Object.keys(metafile.inputs).map((input) => join(ROOT, input));
}

async function makeExecutable(program) {
  const code = await readFile(program, 'utf8');
  if (!code.startsWith('#!')) await writeFile(program, `#!/usr/bin/env node\n${code}`);
  await chmod(program, 0o755);
}
