// Each test run bundles a command line of its own, so that a build elsewhere cannot change it halfway.
import { copyFile, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build as esbuild, type Plugin } from 'esbuild';
import type { TestProject } from 'vitest/node';
import { bundle } from '../../scripts/bundle.mjs';
import { ROOT } from '../../scripts/paths.mjs';

declare module 'vitest' {
  interface ProvidedContext {
    cli: { program: string; script: string; failure?: string };
  }
}

export default async function buildCli(project: TestProject) {
  const folder = await mkdtemp(join(tmpdir(), 'quorate-build-'));
  await copyFile(join(ROOT, 'package.json'), join(folder, 'package.json'));

  async function build() {
    // A folder for each build, because V8 would take the bytecode of an earlier script of the same length.
    const [program, script] = [join(folder, 'dist/cli.js'), join(await mkdtemp(join(folder, 'joined-')), 'cli.js')];
    // A build that fails is the concern only of the tests that run it.
    const failure = await bundle(join(folder, 'dist'))
      .then(() => joinChunks(program, script))
      .then(() => undefined, String);
    project.provide('cli', { program, script, failure });
  }

  await build();
  project.onTestsRerun(build);
  return () => rm(folder, { recursive: true, force: true });
}

const requireBuiltIns: Plugin = {
  name: 'require-built-ins',
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^[^./]/ }, ({ path, kind }) =>
      kind === 'require-call' ? { path, external: true } : { path, namespace: 'built-in' },
    );
    onLoad({ filter: /./, namespace: 'built-in' }, ({ path }) => ({ contents: `module.exports = require('${path}')` }));
  },
};

/** Makes the built modules one function, for `precompiled.cjs`: V8 gives up the bytecode of a script, after it has run. */
function joinChunks(program: string, outfile: string) {
  return esbuild({
    stdin: { contents: `import ${JSON.stringify(program)}`, resolveDir: ROOT },
    outfile,
    bundle: true,
    format: 'esm',
    platform: 'node',
    banner: { js: `(async (require) => { 'use strict';` },
    footer: { js: '})' },
    define: { 'import.meta.url': JSON.stringify(pathToFileURL(program)) },
    minifyWhitespace: true,
    legalComments: 'none',
    plugins: [requireBuiltIns],
    logLevel: 'silent',
  });
}
