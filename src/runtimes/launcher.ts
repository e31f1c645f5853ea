import type { HostFile } from '../model/host.js';
import type { Service, ServiceRef } from '../model/service.js';
import { comment, lines, type Script, sh, wordPerLine } from '../util/shell.js';
import { NOTICE } from './marks.js';

export const launcherOf = ({ folder }: ServiceRef): string => `${folder}/run.sh`;

/**
 * A script that reads the environment file and then becomes the program, so that the pid stays the same. Shell quoting
 * holds any value, which neither XML nor an upstart job can.
 */
export function launcher(service: Service, preamble: Script[] = []): HostFile {
  const variables = Object.entries(service.env).map(([name, value]) => `${name}=${value}`);
  // env would take a path with "=" in it for one more variable.
  const detour = service.program.includes('=') ? ['/bin/sh', '-c', 'exec "$0" "$@"'] : [];
  const script = lines(
    comment(NOTICE),
    ...preamble,
    sh`while IFS= read -r variable; do set -- "$@" "$variable"; done <${service.environmentFile} || exit`,
    // An inherited ETCD_NAME or HTTP_PROXY would change what etcd does.
    sh`exec env -i "$@" \
  ${wordPerLine([...variables, ...detour, service.program, ...service.args])}`,
  );
  return { path: launcherOf(service), content: `${script.text}\n`, mode: '644' };
}
