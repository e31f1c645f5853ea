import { walDirOf } from '../../etcd/data-dir.js';
import type { Settings } from '../../model/settings.js';
import { requireRoom } from '../../render/etcdctl.js';
import { lines, type Script, sh } from '../../util/shell.js';
import { setContentsAside } from './aside.js';

/**
 * Takes the write-ahead log to where the new settings have it. The old copy goes only after `record`, which says which
 * one counts, so a power cut leaves a whole log either way.
 */
export function moveLog(
  from: Settings | undefined,
  to: Settings,
  { stop, record, aside }: { stop: Script; record: Script; aside: string },
): Script {
  const [source, target] = [from && walDirOf(from), walDirOf(to)];
  if (source === undefined || source === target) return record;
  return lines(
    sh`has_log() { ls "$1"/*.wal >/dev/null 2>&1; }`,
    // The only log must not be set aside because somebody has moved it already.
    sh`if [ ${source} -ef ${target} ] || { has_log ${target} && ! has_log ${source}; }; then`,
    record,
    sh`else mkdir -p ${target}; chmod 700 ${target}`,
    requireRoom(target, sh`$(du -sk ${source}/ | cut -f1)`),
    stop,
    setContentsAside(target, aside),
    sh`cp -p ${source}/*.wal ${target}/ || { rm -f ${target}/*.wal; exit 1; }; sync`,
    record,
    sh`rm -f ${source}/*.wal ${source}/*.tmp; rmdir ${source} 2>/dev/null || :`,
    sh`fi`,
  );
}
