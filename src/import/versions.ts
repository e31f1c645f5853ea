import { atLeast, compareVersions } from '../catalog/version.js';
import { quoted } from '../util/words.js';
import { type Data, type DataMap, type Findings, isDataMap, type Remark, type Setting } from './model.js';
import { hasStandIn, type Outside } from './outside.js';
import { error, warning } from './remarks.js';

const OLDEST_KUBERNETES = '1.31';
/** With a package's epoch before it, and its revision or an image's variant after it. */
const FULL_VERSION = /^(?:\d+:)?v?(\d{1,4}\.\d{1,4}\.\d{1,4})(?!\d)/i;

/** The versions that the files state, unless `--set` overrules them. */
export function statedVersions(findings: Findings, outside: Outside): Setting[] {
  const value = outside.find('etcd.version');
  if (value !== undefined) return [{ value, place: { file: '--set etcd.version' } }];
  return findings.instances.flatMap(({ version }) => version ?? []);
}

/** Whether a package manager is to keep every host on its newest version. */
export function followsRepository(stated: Setting[], { instances }: Findings): boolean {
  const isPackage = (source: Data | undefined): boolean => (isDataMap(source) ? source.type : source) === 'package';
  return (
    stated.length > 0 &&
    stated.every(({ value }) => value === 'latest') &&
    instances.every(({ settings }) => isPackage(settings?.source))
  );
}

function isSupported(version: string): boolean {
  return atLeast(version, '3.2') && !atLeast(version, '4');
}

/** For an etcd that something else goes on running, whose version the file does not state. */
export function checkExternalVersion(stated: Setting | undefined, remarks: Remark[]): void {
  const version = FULL_VERSION.exec(stated?.value ?? '')?.[1];
  if (!stated || !version || isSupported(version)) return;
  const message = `etcd ${version} is not supported: 3.2 is the oldest that Quorate works with`;
  remarks.push(warning(stated.place, message, 'Upgrade it with the tool that runs it.'));
}

/** The cluster's one version. Where the files state none, the source decides. */
export function etcdVersion(stated: Setting[], remarks: Remark[]): string | undefined {
  const hint = 'Name the version to run with --set etcd.version=3.5.30, or whichever it is.';
  const found = stated.flatMap(({ value, place }) => {
    const full = FULL_VERSION.exec(value)?.[1];
    const series = /^v?(\d+\.\d+)$/.exec(value)?.[1];
    const version = full ?? series;
    if (version && !isSupported(version))
      remarks.push(error(place, `etcd ${version} is not supported: 3.2 is the oldest that can be taken over`, hint));
    else if (full) return { value: full, place };
    else if (place.file.startsWith('--set')) remarks.push(error(place, `${quoted(value)} is not a full version`, hint));
    else remarks.push(warning(place, `the version ${quoted(value)} is not one release, so the source decides`, hint));
    return [];
  });
  const newest = found.toSorted((a, b) => compareVersions(a.value, b.value)).at(-1)?.value;
  for (const { value, place } of found.filter((each) => each.value !== newest))
    remarks.push(warning(place, `etcd ${value} here will be upgraded to ${newest}, which other members have`));
  return newest;
}

export function kubernetesSection({ kubernetes }: Findings, outside: Outside, remarks: Remark[]): DataMap | undefined {
  if (!kubernetes) return undefined;
  const { version: own, ...rest } = kubernetes.section;
  const stated = outside.find('kubernetes.version') ?? (own === undefined ? '' : String(own));
  const version = FULL_VERSION.exec(stated)?.[1];
  outside.need(JSON.stringify([stated, rest]));
  if (!version || !atLeast(version, OLDEST_KUBERNETES)) {
    const message = stated
      ? `Kubernetes ${quoted(stated)} is not supported: it takes a full version, ${OLDEST_KUBERNETES} or later`
      : 'the files name no version of Kubernetes';
    remarks.push(
      error(
        kubernetes.place,
        message,
        'Name the version to run with --set kubernetes.version=1.34.3, or whichever it is.',
      ),
    );
  }
  return { version, ...rest };
}

/** The errors for versions that are too old or missing, so that they are told together with any missing values. */
export function unsupportedVersions(findings: Findings, outside: Outside): Remark[] {
  const remarks: Remark[] = [];
  etcdVersion(
    statedVersions(findings, outside).filter(({ value }) => !hasStandIn(value)),
    remarks,
  );
  if (!hasStandIn(String(findings.kubernetes?.section.version))) kubernetesSection(findings, outside, remarks);
  return remarks.filter(({ severity }) => severity === 'error');
}
