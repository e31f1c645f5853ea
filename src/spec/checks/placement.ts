import type { DiagnosticCollector } from '../diagnostic-collector.js';
import type { Draft } from '../member.js';

const CONTAINER_RUNTIMES = ['docker', 'podman', 'static-pod'];
const SOURCES_IN_PLACE = ['package', 'path'];

/** The pairings of source, runtime and layout that cannot work. */
export function checkPlacement(drafts: Draft[], report: DiagnosticCollector): void {
  for (const draft of drafts.filter((each) => each.trusts('source', 'runtime', 'install'))) {
    const { source, runtime, install, host } = draft.spec;
    if (CONTAINER_RUNTIMES.includes(runtime?.type ?? '') && source.type !== 'image') {
      const hint = 'Set `source: { type: image, ref: REGISTRY/etcd:vVERSION }`.';
      report.error(
        draft.origin('runtime'),
        `the ${runtime?.type} runtime runs an image, and the source is ${source.type}`,
        hint,
      );
    }
    if (source.type === 'image' && !source.ref && !source.archive) {
      report.error(
        draft.origin('source'),
        'the image source needs `ref` or `archive`',
        'Name the image, as in `ref: registry.example/etcd:v3.5.30`.',
      );
    }
    for (const key of (['prefix', 'alternatives'] as const).filter((own) => install?.[own] !== undefined)) {
      const path = [...draft.origin('install'), key];
      if (SOURCES_IN_PLACE.includes(source.type)) {
        report.error(
          path,
          `the ${source.type} source leaves etcd where it is, so it takes no ${key}`,
          'Remove it, or use the release source.',
        );
      } else if (key === 'alternatives' && !host.privileged) {
        report.error(path, 'alternatives need root, which the process runtime does without', 'Remove it.');
      }
    }
    if (install?.prefix === '/')
      report.error([...draft.origin('install'), 'prefix'], 'the prefix cannot be /', 'Use a folder such as /opt/etcd.');
  }
}
