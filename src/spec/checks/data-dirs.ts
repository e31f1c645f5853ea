import { homedir } from 'node:os';
import { posix } from 'node:path';
import { systemLayout, userLayout } from '../../catalog/layout.js';
import { optionsOf } from '../../catalog/options/in-force.js';
import { quoted } from '../../util/words.js';
import type { DiagnosticCollector } from '../diagnostic-collector.js';
import { type Draft, neighbours } from '../member.js';
import { stateHomeOf } from '../settings.js';
import type { HostSpec } from '../types.js';

/** A data directory changes owner, and can be renamed or deleted: it must hold nothing else. */
const SHARED_FOLDERS = [
  /^~?\/$/,
  /^\/(bin|boot|dev|etc|home|lib|lib32|lib64|media|mnt|opt|root|run|sbin|srv|tmp|usr|var)$/,
  /^\/var\/(backups|cache|lib|local|lock|log|mail|opt|run|spool|tmp)$/,
  /^\/usr\/(bin|include|lib|lib64|libexec|local|sbin|share|src)$/,
  /^\/usr\/local\/(bin|etc|lib|sbin|share|var)$/,
  /^\/(Applications|Library|System|Users|Volumes|private(\/(etc|tmp|var))?)$/,
  /^\/(home|Users)\/[^/]+$/,
  /^(~|\/root|\/(home|Users)\/[^/]+)\/\.(ssh|config|cache|local(\/(share|state))?)$/,
  /^\/(proc|sys|etc\/(ssh|ssl|systemd))(\/|$)/,
  /^\/dev\/(?!shm\/)/,
];

export function checkDataDirs(cluster: string, drafts: Draft[], report: DiagnosticCollector): void {
  const sound = drafts.filter(
    (draft) => draft.trusts('dataDir') && isUsable(cluster, draft, report) && draft.trusts('runtime'),
  );
  for (const [{ spec, path }, earlier] of neighbours(sound)) {
    const other = earlier.spec.dataDir;
    if (!overlap(spec.dataDir, other)) continue;
    const clash = spec.dataDir === other ? 'is also that' : `overlaps ${quoted(other)}, that`;
    report.error(
      [...path, 'dataDir'],
      `the data directory of ${spec.name}, ${quoted(spec.dataDir)}, ${clash} of another member on its host`,
      'Give each member on a host its own `dataDir`, none inside another.',
    );
  }
}

function isUsable(cluster: string, draft: Draft, report: DiagnosticCollector): boolean {
  const { dataDir, host } = draft.spec;
  const refuse = (problem: string, hint: string): false => {
    report.error(draft.origin('dataDir'), `the data directory ${quoted(dataDir)} ${problem}`, hint);
    return false;
  };
  if (host.privileged && dataDir.startsWith('~') && draft.trusts('runtime')) {
    return refuse('must be an absolute path', 'Start it with "/". "~/" works only under the process runtime.');
  }
  if (isShared(dataDir, host)) {
    return refuse(
      'holds more than etcd',
      `etcd takes the folder over. Give it its own, such as /var/lib/etcd/${cluster}.`,
    );
  }
  const taken = quorateFolders(cluster, host).find((folder) => overlap(dataDir, folder));
  return !taken || refuse(`overlaps Quorate's own ${taken}`, 'Choose another folder, or leave `dataDir` out.');
}

export function checkWalDir(cluster: string, draft: Draft, drafts: Draft[], report: DiagnosticCollector): void {
  const { dataDir, host, backup } = draft.spec;
  const walDir = optionsOf(draft.spec)['wal-dir'];
  if (walDir === undefined) return;
  const path = draft.optionOrigin('wal-dir');
  const near = neighbours(drafts).flatMap((pair) =>
    pair.includes(draft) ? pair.filter((other) => other !== draft) : [],
  );
  const taken = [
    dataDir,
    ...quorateFolders(cluster, host),
    ...(backup ? [backup.dir] : []),
    ...near.flatMap(({ spec }) => [spec.dataDir, optionsOf(spec)['wal-dir'] ?? []].flat()),
  ];
  const nested = taken.find((other) => overlap(other, walDir));
  if (walDir !== posix.resolve('/', walDir) || walDir === '/' || /\p{Cc}/u.test(walDir)) {
    report.error(
      path,
      'wal-dir must be an absolute path on the host',
      'Write it plainly, as in /mnt/wal/etcd, with no "/" at the end.',
    );
  } else if (isShared(walDir, host)) {
    report.error(
      path,
      `${walDir} holds more than etcd's log`,
      'Give wal-dir a folder of its own, such as /mnt/wal/etcd.',
    );
  } else if (nested) {
    report.error(path, `wal-dir overlaps ${nested}`, 'Give each member a folder for its log alone.');
  }
}

function isShared(folder: string, host: HostSpec): boolean {
  return (
    (host.name === 'localhost' && contains(folder, homedir())) || SHARED_FOLDERS.some((pattern) => pattern.test(folder))
  );
}

function quorateFolders(cluster: string, host: HostSpec): string[] {
  return Object.values(host.privileged ? systemLayout(cluster) : userLayout(cluster, stateHomeOf(host)));
}

function contains(outer: string, inner: string): boolean {
  return `${inner}/`.startsWith(`${outer}/`);
}

function overlap(a: string, b: string): boolean {
  return contains(a, b) || contains(b, a);
}
