import { sh } from '../util/shell.js';
import { engineRuntime } from './engine.js';
import { ANSWER_SECONDS } from './engine-launcher.js';

const PODMAN = sh`timeout ${ANSWER_SECONDS} podman`;

export const podman = engineRuntime({
  command: 'podman',
  units: [],
  // The container's monitor stays in the unit's cgroup, and the host's proxy settings stay out of etcd's environment.
  flags: ['--cgroups=no-conmon', '--http-proxy=false'],
  // containers.conf can add variables, or pass on all of the host's. --unsetenv came with Podman 4.
  withhold: () => sh`set -- "$@" --env-host=false
case $(${PODMAN} run --help) in *--unsetenv*)
  for name in $withheld; do set -- "$@" --unsetenv="$name"; done ;;
esac`,
  // After a full disk or a power cut a container can be in the storage and not in the database, where its labels were.
  sweep: (name) => sh`if ${PODMAN} ps --all --external --format '{{.Names}} {{.State}} {{.Command}}' |
  grep -qixF -e ${`${name} storage storage`}; then
  ${PODMAN} rm --force ${name} >/dev/null
fi`,
});
