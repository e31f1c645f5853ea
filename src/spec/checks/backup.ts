import type { DiagnosticCollector } from '../diagnostic-collector.js';
import type { Draft } from '../member.js';

export function checkBackup(
  { spec: { backup, host, dataDir }, origin, trusts }: Draft,
  report: DiagnosticCollector,
): void {
  if (!backup || !trusts('backup', 'runtime', 'dataDir')) return;
  if (!host.privileged) {
    report.error(
      origin('backup'),
      'backups need an init system, which the process runtime does without',
      'Use `quorate snapshot save`.',
    );
  } else if (`${backup.dir}/`.startsWith(`${dataDir}/`)) {
    report.error(
      [...origin('backup'), 'dir'],
      'backups in the data directory would be lost with it',
      'Choose a folder outside it.',
    );
  } else if (backup.after.length === 1 && /\s/.test(backup.after.join()) && !backup.after.join().startsWith('/')) {
    const hint = 'Write it as in `[rclone, copy, "{file}", "offsite:etcd"]`; no shell splits it.';
    report.error([...origin('backup'), 'after'], '`after` must be a list of words', hint);
  }
}
