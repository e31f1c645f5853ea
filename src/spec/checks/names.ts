import { quoted } from '../../util/words.js';
import type { DiagnosticCollector } from '../diagnostic-collector.js';
import { type Draft, neighbours } from '../member.js';
import { NAME_PATTERN, NAME_RULE } from '../names.js';

/** Members and services become files and units, so their names must be plain and must not collide. */
export function checkNames(drafts: Draft[], report: DiagnosticCollector): void {
  for (const { spec, path } of drafts) {
    const twin = drafts.find((other) => other.spec.name.toLowerCase() === spec.name.toLowerCase())?.spec;
    if (!NAME_PATTERN.test(spec.name)) {
      report.keyError(
        path,
        `${quoted(spec.name)} cannot be a ${'role' in spec ? spec.role : 'member'}'s name`,
        NAME_RULE,
      );
    } else if (twin && twin !== spec && twin.name === spec.name) {
      report.keyError(
        path,
        `the name ${spec.name} is used twice`,
        'Give each member, proxy and client a name of its own.',
      );
    } else if (twin && twin !== spec) {
      report.keyError(
        path,
        `members ${twin.name} and ${spec.name} differ only in case`,
        'Rename one: some file systems ignore case.',
      );
    }
  }
  for (const pair of neighbours(drafts.filter(({ spec }) => !('role' in spec && spec.role === 'client')))) {
    const [later, earlier] = pair;
    const named = pair.every((draft) => draft.spec.host.privileged && draft.trusts('service', 'runtime'));
    if (named && later.spec.service === earlier.spec.service) {
      report.error(
        [...later.path, 'service'],
        `member ${later.spec.name} shares the service ${later.spec.service} with another member on its host`,
        'Give each member on a host its own `service`.',
      );
    }
  }
}
