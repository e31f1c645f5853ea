import type { Predecessor } from '../model/predecessor.js';
import { unit } from '../runtimes/unit.js';
import { type Script, sh } from '../util/shell.js';

/** Prints the end of a foreign member's log, where its supervisor keeps one. */
export function foreignLogs({ supervisors: [supervisor] }: Predecessor, lines: number): Script | undefined {
  switch (supervisor?.type) {
    case 'unit':
      return unit.logs({ name: supervisor.name, folder: '' }, { lines });
    case 'container':
      return sh`docker logs --tail ${lines} ${supervisor.id} 2>&1`;
    case 'static-pod':
      return sh`tail -n ${lines} /var/log/containers/*-${supervisor.id}.log | sed -E 's/^[^ ]+ std(out|err) [FP] //'`;
    default:
      return undefined;
  }
}
