import { resolve } from 'node:path';
import { DiagnosticCollector } from './diagnostic-collector.js';
import type { SourceText } from './diagnostics.js';
import { normalise, readText } from './read.js';
import { resolveSpec } from './resolve.js';
import { FORMAT } from './schema/file.js';
import { isValueMap, readTree, type Tree, type ValueMap } from './tree.js';
import type { Spec } from './types.js';
import { validate } from './validate.js';

/** Reads and checks a `quorate.yaml`. Throws a `SpecError` that holds every error. */
export async function loadSpec(path: string): Promise<Spec> {
  return parseSpec(await readText(path), path);
}

/** As `loadSpec`, without touching the disk. `file` names the text in diagnostics and anchors its relative paths. */
export function parseSpec(text: string, file: string): Spec {
  const source = normalise(text, file);
  const { tree, flaws } = readTree(source);
  const top = topLevel(tree, source);
  const report = new DiagnosticCollector(source, tree);
  for (const flaw of flaws) report.flaw(flaw);
  const spec = resolveSpec(validate(top, report), resolve(file), report);
  return { ...spec, warnings: report.conclude() };
}

/** Refuses a file of which nothing more can be said: its other errors would only be noise. */
function topLevel({ value, valueOffset, children }: Tree, source: SourceText): ValueMap {
  if (!isValueMap(value)) {
    const problem = value === null ? 'the file is empty' : 'the file must be a map with the keys name and etcd';
    throw source.fatal(valueOffset, problem, 'Write a starting file with `quorate init`.');
  }
  if (typeof value.format === 'string' && /^\d{1,9}$/.test(value.format) && Number(value.format) > FORMAT) {
    throw source.fatal(
      children?.get('format')?.valueOffset ?? 0,
      `format ${value.format} is newer than this version reads: upgrade quorate`,
      `This version reads format ${FORMAT}. Install a newer one and run the command again.`,
    );
  }
  return value;
}
