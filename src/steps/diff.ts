import { structuredPatch } from 'diff';
import type { MemberInstance } from '../model/facts.js';
import type { Settings } from '../model/settings.js';
import { definitionOf, flagsOf } from '../render/service.js';

/** Empty where nothing differs. */
export function unifiedDiff(title: string, before: string, after: string): string {
  const { hunks } = structuredPatch(title, title, before, after, '', '', { context: 1 });
  const body = hunks.map(
    (hunk) => `@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@\n${hunk.lines.join('\n')}\n`,
  );
  return body.length > 0 ? `--- ${title}\n+++ ${title}\n${body.join('')}` : '';
}

/** How a member's service would change if it were started with these settings. */
export function definitionDiff(node: MemberInstance, settings: Settings): string | undefined {
  if (node.settings && node.foreign)
    return unifiedDiff('flags', comparable(node.settings), comparable(settings)) || undefined;
  if (!node.settings || !node.defined) return undefined;
  const before = new Map(
    definitionOf(node.settings).map(({ path, content }) => [
      path,
      withoutSecrets(node.edited[path] ?? content, content),
    ]),
  );
  const after = definitionOf(settings);
  const diffs = after.map(({ path, content }) => {
    const old = before.get(path) ?? (before.size === 1 && after.length === 1 ? [...before.values()].join('') : '');
    return unifiedDiff(path, old, content);
  });
  return diffs.join('') || undefined;
}

/** A variable that somebody set on the host was never in the file, and may be a secret. */
function withoutSecrets(found: string, written: string): string {
  const own = new Set(written.split('\n'));
  const masked = (line: string): string =>
    line.replace(/(\bEnvironment=["']?\w+=|\b[A-Z][A-Z\d_]+=|\bvalue"?: *|<string>(?!-)).+/, '$1(not shown)');
  return found.replace(/.+/g, (line) => (own.has(line) ? line : masked(line)));
}

/** A foreign service has no definition to set beside ours, but its flags can be. Their lists have no order. */
function comparable(settings: Settings): string {
  return flagsOf(settings)
    .map(([flag, value]) => `${flag}=${flag.endsWith('-urls') ? value.split(',').sort().join() : value}\n`)
    .join('');
}
