import { STAMP_VARIABLE } from '../host/processes.js';
import type { Predecessor } from '../model/predecessor.js';
import { ASIDE, asideOf, type Of } from '../model/supervisors.js';
import { END_PROCESS, waitWhile } from '../runtimes/container.js';
import { STOP_TIMEOUT_SECONDS } from '../runtimes/runtime.js';
import { isOurUnit, pathOf, unitOf } from '../runtimes/unit.js';
import { lines, type Script, sh } from '../util/shell.js';
import { CANDIDATES } from './processes.js';

/** The member whose service changes hands. `name` is that of Quorate's service. */
export interface TakeoverHost {
  name: string;
  folder: string;
  dataDir: string;
}

/** A kubelet that misses the change in its folder finds it within this time. */
const KUBELET_SECONDS = 20;

/** Nothing is overwritten: what an earlier takeover put aside gets the time after its name. */
const DEFINE_MOVES: Script = sh`exists() { [ -e "$1" ] || [ -L "$1" ]; }
vacate() { ! exists "$1" || mv "$1" "$1.$(date +%s)"; }
move() { ! exists "$1" || { vacate "$2"; mv "$1" "$2"; }; }`;

/** Defines `find_process`. It goes by the open database, since after a reboot a recorded ID is another process's. */
function defineFindHolder(dataDir: string): Script {
  return sh`find_process() {
  for proc in ${CANDIDATES}; do
    ! grep -qsz ${`^${STAMP_VARIABLE}=`} "$proc/environ" || continue
    for file in "$proc"/fd/*; do [ ! "$file" -ef ${dataDir}/member/snap/db ] || { pid=\${proc#/proc/}; return 0; }; done
  done
  pid=; return 1
}`;
}

/** Stops the old service for good, and deletes nothing of it. It can be run again from any point. */
export function retire({ supervisors }: Predecessor, site: TakeoverHost): Script {
  const steps = supervisors.map((supervisor) => {
    switch (supervisor.type) {
      case 'unit':
        return retireUnit(supervisor, site);
      case 'container':
        return retireContainer(supervisor, site);
      case 'static-pod':
        return lines(
          sh`grep -qs ${STAMP_VARIABLE} ${supervisor.manifest} || move ${supervisor.manifest} ${asideOf(supervisor)}`,
          waitWhile(sh`find_process`, KUBELET_SECONDS),
        );
      default:
        return undefined;
    }
  });
  return lines(DEFINE_MOVES, defineFindHolder(site.dataDir), ...steps, END_PROCESS);
}

/** Undoes `retire`, once our own service is gone. */
export function reinstate({ supervisors, owner }: Predecessor, site: TakeoverHost, folders: string[]): Script {
  const steps = supervisors.toReversed().map((supervisor) => {
    switch (supervisor.type) {
      case 'unit':
        return reinstateUnit(supervisor, site);
      case 'container':
        return reinstateContainer(supervisor, site);
      case 'static-pod':
        return sh`move ${asideOf(supervisor)} ${supervisor.manifest}`;
      default:
        return restartByHand(supervisor, site);
    }
  });
  const giveBack = sh`[ "$(id -u)" != 0 ] || [ ! -d ${site.dataDir} ] || chown -hR ${owner} ${folders.map((folder) => `${folder}/`)}`;
  return lines(DEFINE_MOVES, defineFindHolder(site.dataDir), giveBack, ...steps);
}

/** These would change our unit as they changed the old one. */
function dropInsOf(site: TakeoverHost): string[] {
  return [`${pathOf(site)}.d`, `/run/systemd/system/${unitOf(site)}.d`];
}

function retireUnit({ name }: Of<'unit'>, site: TakeoverHost): Script {
  const unit = unitOf({ ...site, name });
  // A plain stop would take along whatever requires the unit, and nothing would start that again.
  const switchOff = sh`systemctl disable --quiet --no-reload -- ${unit} 2>/dev/null ||
  [ "$(systemctl is-enabled -- ${unit} 2>/dev/null)" != enabled ] || { echo ${`${unit} cannot be disabled`} >&2; exit 1; }
systemctl stop --job-mode=ignore-dependencies -- ${unit} || ! systemctl is-active --quiet -- ${unit} || exit 1`;
  if (name !== site.name) return lines(switchOff, sh`systemctl daemon-reload`);
  const path = pathOf(site);
  // Copied first, since `disable` deletes a unit that is a link.
  return sh`if ! ${isOurUnit(site)}; then
  ! exists ${path} || cmp -s ${path} ${path + ASIDE} || { vacate ${path + ASIDE}; cp -pP ${path} ${path + ASIDE}; sync; }
  ${switchOff}
  rm -f ${path}
fi
for folder in ${dropInsOf(site)}; do move "$folder" "$folder"${ASIDE}; done`;
}

function reinstateUnit({ name, enabled, active }: Of<'unit'>, site: TakeoverHost): Script {
  const unit = unitOf({ ...site, name });
  return lines(
    name === site.name &&
      sh`for path in ${pathOf(site)} ${dropInsOf(site)}; do exists "$path" || move "$path"${ASIDE} "$path"; done`,
    enabled && sh`systemctl enable --quiet --no-reload -- ${unit}`,
    sh`systemctl daemon-reload`,
    // Under Type=notify a start would wait for a quorum.
    active && sh`systemctl start --no-block -- ${unit}`,
  );
}

const DOCKER: Script = sh`timeout ${4 * STOP_TIMEOUT_SECONDS} docker`;

function renameContainer(id: string, name: string): Script {
  return sh`[ "$(${DOCKER} container inspect --format '{{.Name}}' ${id})" = ${`/${name}`} ] || ${DOCKER} rename ${id} ${name}`;
}

function retireContainer({ id, name, unmounted }: Of<'container'>, { name: service, dataDir }: TakeoverHost): Script {
  const draft = `${dataDir}/aside-adopting`;
  return lines(
    sh`${DOCKER} update --restart=no ${id} >/dev/null`,
    sh`${DOCKER} stop -t ${STOP_TIMEOUT_SECONDS} ${id} >/dev/null`,
    name === service && renameContainer(id, name + ASIDE),
    unmounted !== undefined &&
      sh`if [ ! -d ${dataDir}/member ]; then
  mkdir -p ${dataDir}; chmod 700 ${dataDir}; rm -rf ${draft}
  docker cp ${`${id}:${unmounted}`} ${draft} >/dev/null; sync
  move ${draft}/fixtures ${dataDir}/fixtures; mv ${draft}/member ${dataDir}/member; rm -rf ${draft}
fi`,
  );
}

function reinstateContainer({ id, name, restart, unmounted }: Of<'container'>, { dataDir }: TakeoverHost): Script {
  return lines(
    // Our service may have voted, and a member must not forget that.
    unmounted !== undefined &&
      sh`if [ -d ${dataDir}/member ]; then
  docker cp --archive ${dataDir}/member ${`${id}:${unmounted}`} >/dev/null; sync
  move ${dataDir} ${dataDir}.aside-adopting; printf '%s\n' ${dataDir}.aside-adopting
fi`,
    renameContainer(id, name),
    sh`${DOCKER} update ${`--restart=${restart}`} ${id} >/dev/null`,
    sh`${DOCKER} start ${id} >/dev/null`,
  );
}

function restartByHand({ command, folder, account }: Of<'shell'>, site: TakeoverHost): Script {
  return sh`if ! find_process; then (
  set -- sh -c 'cd "$1" || cd /; shift; exec env -i "$@"' sh ${folder} ${command}
  [ "$(id -u)" != 0 ] || set -- chroot ${`--userspec=${account}`} / "$@"
  mkdir -p ${site.folder}; trap '' HUP
  exec setsid "$@" </dev/null >${site.folder}/predecessor.log 2>&1
) >/dev/null 2>&1 & fi`;
}
