// Each test run bundles the shipped command line into a folder of its own, so that a build elsewhere cannot change it halfway.
import { copyFile, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { TestProject } from 'vitest/node';
import { bundle } from '../../scripts/bundle.mjs';
import { ROOT } from '../../scripts/paths.mjs';

declare module 'vitest' {
  interface ProvidedContext {
    cli: { program: string; failure?: string };
  }
}

export default async function buildCli(project: TestProject) {
  const folder = await mkdtemp(join(tmpdir(), 'quorate-build-'));
  await copyFile(join(ROOT, 'package.json'), join(folder, 'package.json'));

  async function build() {
    // A build that fails is the concern only of the tests that run it.
    const failure = await bundle(join(folder, 'dist')).then(() => undefined, String);
    project.provide('cli', { program: join(folder, 'dist/cli.js'), failure });
  }

  await build();
  project.onTestsRerun(build);
  return () => rm(folder, { recursive: true, force: true });
}
