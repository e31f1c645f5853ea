import type { DiagnosticCollector } from '../diagnostic-collector.js';
import { type Draft, SIDES } from '../member.js';
import { tlsKindOf } from '../settings.js';
import { isExternal } from '../types.js';

/** Under `external` Quorate restarts nobody, so it can promise nothing that takes a restart. */
export function checkExternal(drafts: Draft[], clientsAndProxies: Draft[], report: DiagnosticCollector): void {
  for (const { spec, origin } of clientsAndProxies.filter(({ spec }) => isExternal(spec))) {
    report.error(origin('runtime'), `${spec.name} cannot be external`, 'Name a runtime, or take it out of the file.');
  }
  const sound = drafts.filter((draft) => draft.trusts('runtime'));
  const external = sound.filter(({ spec }) => isExternal(spec));
  const other = sound.find(({ spec }) => !isExternal(spec));
  for (const { spec, own, shared, origin } of external) {
    if (other) {
      const hint = 'Make all members external, or none.';
      report.error(origin('runtime'), `${spec.name} is external, and ${other.spec.name} is not`, hint);
    }
    if (SIDES.some((side) => (tlsKindOf(own.tls, side) ?? tlsKindOf(shared.tls, side))?.type === 'managed')) {
      const hint = 'Name the certificates that it has with `tls: files`, or leave `tls` out.';
      report.error(origin('tls'), 'Quorate cannot manage the certificates of an external etcd', hint);
    }
    if (spec.state === 'stopped') {
      report.error(origin('state'), 'Quorate cannot stop an external etcd', 'Remove `state`.');
    }
  }
}
