// The script that makes a service's container with Docker or Podman, and clears it away again.

import type { HostFile } from '../model/host.js';
import type { Service, ServiceRef } from '../model/service.js';
import type { Volume } from '../spec/types.js';
import { lines, type Script, sh, wordPerLine } from '../util/shell.js';
import { environmentOf, findIds, imageOf, listLinkedFolders, mountsOf } from './container.js';
import { NOTICE } from './marks.js';
import { STOP_TIMEOUT_SECONDS } from './runtime.js';
import { scriptShield, withheldRows } from './shield.js';

/** A container engine with Docker's command line. */
export interface Engine {
  command: 'docker' | 'podman';
  /** The units that it needs. */
  units: string[];
  /** Its own further flags for `run`. */
  flags: string[];
  /** Adds to `"$@"` the flags for `run` that keep the variables in `$withheld` out, and let the service's own prevail. */
  withhold(service: Service): Script;
  /** Removes what is left of a container that the engine failed to make or remove, and that still holds its name. */
  sweep?(name: string): Script;
}

export const LABEL = 'quorate.folder';
export const ANSWER_SECONDS = 30;

export const launcherOf = ({ folder }: ServiceRef): string => `${folder}/container.sh`;
export const variablesOf = ({ folder }: ServiceRef): string => `${folder}/container.env`;

export function launcherFiles(engine: Engine, service: Service, volumes: Volume[]): HostFile[] {
  const variables = assignmentsOf(engine, service).filter(fitsOnALine);
  return [
    { path: launcherOf(service), content: `# ${NOTICE}\n${launch(engine, service, volumes).text}\n`, mode: '644' },
    { path: variablesOf(service), content: `${variables.join('\n')}\n`, mode: '644' },
  ];
}

function assignmentsOf({ command }: Engine, service: Service): string[] {
  return environmentOf(command, service).map(([name, value]) => `${name}=${value}`);
}

function fitsOnALine(text: string): boolean {
  return !/[\r\n]/.test(text);
}

/** Goes by the label, so that somebody else's container of the same name is left alone. */
export function discard({ command, sweep }: Engine, { name, folder }: ServiceRef): Script {
  const labelled = sh`for id in $(timeout ${ANSWER_SECONDS} ${command} ps --all --quiet --filter ${`label=${LABEL}=${folder}`}); do
  timeout ${2 * STOP_TIMEOUT_SECONDS} ${command} stop -t ${STOP_TIMEOUT_SECONDS} "$id" >/dev/null 2>&1 || :
  timeout ${ANSWER_SECONDS} ${command} rm --force --volumes "$id" >/dev/null
done`;
  return lines(labelled, sweep?.(name));
}

function launch(engine: Engine, service: Service, volumes: Volume[]): Script {
  const image = imageOf(service);
  const mounts = mountsOf(service, volumes);
  const flags = [
    `--name=${service.name}`,
    `--label=${LABEL}=${service.folder}`,
    '--pull=never',
    '--network=host',
    '--init=false',
    '--read-only',
    '--cap-drop=ALL',
    '--security-opt=no-new-privileges',
    // Relabelling would take the host's folders away from whatever else reads them.
    '--security-opt=label=disable',
    '--no-healthcheck',
    // What it prints is in the journal already.
    '--log-driver=none',
    ...engine.flags,
    `--env-file=${variablesOf(service)}`,
    `--env-file=${service.environmentFile}`,
    ...assignmentsOf(engine, service).flatMap((variable) => (fitsOnALine(variable) ? [] : `--env=${variable}`)),
    ...mounts.map(mountFlag),
    `--entrypoint=${image.program}`,
  ];
  const withheld = withheldRows(service)
    .map((row) => row.join(' '))
    .join('\n  ');
  const words = wordPerLine([...flags, image.name, ...service.args]);
  return sh`set -e
${discard(engine, service)}
[ "\${1-}" != discard ] || exit 0

${findIds(service)}
set -- --user="$uid:$gid"
for group in $groups; do set -- "$@" --group-add="$group"; done
${scriptShield(lines(sh`withheld=${withheld}`, engine.withhold(service)))}

linked() {
${listLinkedFolders(service, mounts)}
}
set -f; IFS='
'
for mount in $(linked | sed 's/"/""/g; s/\t/","target=/'); do
  set -- "$@" "--mount=type=bind,\"source=$mount\",readonly"
done

exec ${engine.command} run "$@" \
  ${words}`;
}

/** The flag's value is a row of CSV. */
function mountFlag({ source, target, readOnly }: Volume): string {
  const fields = ['type=bind', `source=${source}`, `target=${target}`, ...(readOnly ? ['readonly'] : [])];
  return `--mount=${fields.map((field) => (/[", ]/.test(field) ? `"${field.replaceAll('"', '""')}"` : field)).join()}`;
}
