import { soundReleaseFrom } from '../../catalog/flaws.js';
import { atLeast, DEFAULT_VERSION, seriesOf } from '../../catalog/version.js';
import type { DiagnosticCollector } from '../diagnostic-collector.js';
import type { Draft } from '../member.js';
import type { EtcdInput } from '../schema/etcd.js';

const VERSION = ['etcd', 'version'];

/** Returns the version that options can be checked against, if the file fixes a usable one. */
export function checkVersion(
  { version, existing }: EtcdInput,
  drafts: Draft[],
  report: DiagnosticCollector,
): string | undefined {
  const sources = drafts.filter((draft) => draft.trusts('source')).map(({ spec }) => spec.source.type);
  if (version === undefined) {
    const needy = sources.find((type) => type === 'release' || type === 'archive');
    if (needy && !report.isBroken(VERSION)) {
      report.error(
        VERSION,
        `etcd.version is required with the ${needy} source`,
        `Add it under \`etcd\`, as in \`version: ${DEFAULT_VERSION}\`.`,
      );
    }
    return undefined;
  }
  if (version === 'latest') {
    if (sources.some((type) => type !== 'package')) {
      report.error(
        VERSION,
        'version "latest" works only with the package source',
        `Write a full version, as in ${DEFAULT_VERSION}.`,
      );
    }
    return undefined;
  }
  if (!atLeast(version, '3.2') || atLeast(version, '4')) {
    report.error(VERSION, `etcd ${version} is not supported`, 'Use a version from 3.3 to 3.7.');
    return undefined;
  }
  if (seriesOf(version) === '3.2' && !existing && !report.isBroken(['etcd', 'existing'])) {
    report.error(
      VERSION,
      'etcd 3.2 can be adopted, but not installed',
      'Use 3.3 or later, or set `existing: true` if it runs already.',
    );
  } else if (atLeast(version, '3.8')) {
    const hint = 'Options are checked as for 3.7; newer ones go under `extraOptions`.';
    report.warning(VERSION, `etcd ${version} is newer than this version of Quorate knows`, hint);
  } else if (atLeast(version, '3.5') && !atLeast(version, '3.5.3')) {
    report.warning(VERSION, `etcd ${version} can corrupt its data`, `Use ${soundReleaseFrom(version)} or later.`);
  }
  return version;
}
