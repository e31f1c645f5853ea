import { checkExtraOptions, checkOptions, flagOfVariable, type OptionProblem } from '../../catalog/options/check.js';
import { listed } from '../../util/data.js';
import type { DiagnosticCollector } from '../diagnostic-collector.js';
import type { Draft } from '../member.js';

/** Checks each member's options as merged, and points at the line that set the offending one. */
export function checkMemberOptions(drafts: Draft[], version: string | undefined, report: DiagnosticCollector): void {
  reportProblems('options', drafts, report, ({ spec }) => checkOptions(spec.options, version));
  reportProblems('extraOptions', drafts, report, ({ spec }) => checkExtraOptions(spec.extraOptions, spec.options));
  for (const draft of drafts) {
    for (const variable of Object.keys(draft.spec.runtime?.env ?? {})) {
      const flag = flagOfVariable(variable);
      if (!flag || !Object.hasOwn(draft.spec.extraOptions, flag)) continue;
      const path = [...draft.origin('runtime'), 'env', variable];
      report.keyError(path, `"${variable}" shadows etcd's flag --${flag}`, 'Keep only the entry under `extraOptions`.');
    }
  }
}

function reportProblems(
  key: 'options' | 'extraOptions',
  drafts: Draft[],
  report: DiagnosticCollector,
  check: (draft: Draft) => OptionProblem[],
): void {
  const shared = new Map<string, { problem: OptionProblem; members: string[] }>();
  for (const draft of drafts) {
    for (const problem of check(draft)) {
      const { option, message, hint } = problem;
      if (Object.hasOwn(draft.own[key] ?? {}, option)) {
        report.keyError([...draft.path, key, option], message, hint);
      } else {
        const members = shared.get(message)?.members ?? [];
        shared.set(message, { problem, members: [...members, draft.spec.name] });
      }
    }
  }
  for (const { problem, members } of shared.values()) {
    const scope = members.length < drafts.length ? `, on ${listed(members)}` : '';
    report.keyError(['etcd', key, problem.option], `${problem.message}${scope}`, problem.hint);
  }
}
