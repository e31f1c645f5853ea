import { optionsOf } from '../catalog/options/in-force.js';
import { seriesOf } from '../catalog/version.js';
import type { DiagnosticCollector } from './diagnostic-collector.js';
import type { Draft } from './member.js';
import { isExternal } from './types.js';

const RETENTION = 'auto-compaction-retention';
const MODE = 'auto-compaction-mode';

/**
 * etcd's own default keeps all history until the quota is full. An hour suits Kubernetes too: its API servers compact
 * sooner, and etcd takes a revision that is already compacted for done.
 */
export function compactByDefault(members: Draft[], version: string | undefined, report: DiagnosticCollector): void {
  for (const { spec, optionOrigin, trusts } of members) {
    const options = optionsOf(spec);
    if (isExternal(spec) || RETENTION in options) continue;
    if (options[MODE] !== 'revision') {
      // 3.2 reads only a number of hours.
      spec.options[RETENTION] = version && seriesOf(version) === '3.2' ? '1' : '1h';
    } else if (trusts('options', 'extraOptions')) {
      const hint = `Set \`${RETENTION}\` to a number of revisions, or to 0 to keep all history.`;
      report.error(optionOrigin(MODE), `${MODE} is revision, and nothing says how many revisions to keep`, hint);
    }
  }
}
