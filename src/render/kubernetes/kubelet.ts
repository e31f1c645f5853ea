import type { HostFile } from '../../model/host.js';
import {
  HOME,
  KUBELET_COMMAND,
  KUBELET_CONF,
  KUBELET_DROP_INS,
  KUBELET_SETTINGS,
  KUBELET_UNIT,
} from '../../model/kubernetes/paths.js';
import type { NodeSettings } from '../../model/kubernetes/settings.js';
import { argument, word } from '../../runtimes/unit.js';
import { toYaml } from './kubeadm-config.js';

export const MARK = '# Written by Quorate. Edits here are undone.';

/** Not every package has a unit, and `source: path` has none. */
const UNIT = `${MARK}
[Unit]
Description=kubelet
Wants=network-online.target containerd.service
After=network-online.target containerd.service swap.target
StartLimitIntervalSec=0

[Service]
Restart=always
RestartSec=5

[Install]
WantedBy=multi-user.target
`;

/** The file's settings lie over kubeadm's own, so a node can be changed, and changed back, without the others. */
export function kubeletFiles({ name, address, dir, kubelet, args }: NodeSettings): HostFile[] {
  const flags = (values: Record<string, string>): string[] =>
    Object.entries(values).map(([flag, value]) => argument(`--${flag}=${value}`));
  const command = [
    word(`${dir}/kubelet`),
    '$KUBELET_KUBEADM_ARGS',
    ...flags({
      'bootstrap-kubeconfig': `${HOME}/bootstrap-kubelet.conf`,
      kubeconfig: KUBELET_CONF,
      config: '/var/lib/kubelet/config.yaml',
      'config-dir': KUBELET_DROP_INS,
      'hostname-override': name,
      'node-ip': address,
      ...args,
    }),
  ];
  const dropIn = [
    MARK,
    '[Service]',
    'EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env',
    ...(kubelet.failSwapOn === false ? [] : ['ExecStartPre=-swapoff --all']),
    'ExecStart=',
    `ExecStart=${command.join(' \\\n  ')}`,
  ];
  const settings = toYaml({ apiVersion: 'kubelet.config.k8s.io/v1beta1', kind: 'KubeletConfiguration', ...kubelet });
  return [
    { path: KUBELET_UNIT, content: UNIT, mode: '644' },
    { path: KUBELET_COMMAND, content: `${dropIn.join('\n')}\n`, mode: '644' },
    { path: KUBELET_SETTINGS, content: `${MARK}\n${settings}`, mode: '600' },
  ];
}
