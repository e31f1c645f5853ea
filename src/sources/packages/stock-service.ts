import { type Script, sh } from '../../util/shell.js';

const UNIT = '/etc/systemd/system/etcd.service';

const unitPathIsFree: Script = sh`[ ! -e ${UNIT} ] && [ ! -L ${UNIT} ]`;
export const reloadSystemd: Script = sh`if [ -d /run/systemd/system ]; then systemctl daemon-reload; fi`;

/** A stock service that is in use belongs to someone else, and is left alone. */
export function maskStockService(marker: string | Script): Script {
  return sh`
    if ${unitPathIsFree} && ! systemctl -q is-active etcd.service 2>/dev/null && [ ! -e /etc/systemd/system/multi-user.target.wants/etcd.service ]; then
      echo masked >>${marker}
      mkdir -p /etc/systemd/system
      ln -s /dev/null ${UNIT}
    fi`;
}

export function unmaskStockService(marker: string): Script {
  return sh`if grep -qx masked ${marker} && [ "$(readlink ${UNIT})" = /dev/null ]; then rm ${UNIT}; fi`;
}
