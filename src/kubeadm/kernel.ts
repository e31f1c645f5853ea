import { writeFile } from '../host/files.js';
import { MODULES, SYSCTLS } from '../model/kubernetes/paths.js';
import { MARK } from '../render/kubernetes/kubelet.js';
import { lines, type Script, sh } from '../util/shell.js';

const SWITCHES = ['net/ipv4/ip_forward', 'net/bridge/bridge-nf-call-iptables'];

/** A condition. */
export const kernelIsReady: Script = sh`[ "$(cd /proc/sys && cat ${SWITCHES} | tr -d '\n')" = 11 ]`;

/** A module is loaded only if its feature is missing: modprobe fails for one that is built in. */
export const PREPARE_KERNEL: Script = lines(
  sh`grep -qw overlay /proc/filesystems || modprobe overlay`,
  sh`[ -d /proc/sys/net/bridge ] || modprobe br_netfilter`,
  writeFile({ path: MODULES, content: `${MARK}\noverlay\nbr_netfilter\n`, mode: '644' }),
  writeFile({ path: SYSCTLS, content: `${MARK}\n${SWITCHES.map((name) => `${name} = 1\n`).join('')}`, mode: '644' }),
  ...SWITCHES.map((name) => sh`echo 1 >${`/proc/sys/${name}`}`),
);
