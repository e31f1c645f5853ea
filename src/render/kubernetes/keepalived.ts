import type { HostFile } from '../../model/host.js';
import { ADMIN_CONF, HOME, manifestOf } from '../../model/kubernetes/paths.js';
import type { Keeper } from '../../model/kubernetes/settings.js';
import { sh } from '../../util/shell.js';
import { MARK } from './kubelet.js';

/** A service of its own, so that a keepalived of the operator's can run beside it. */
export const KEEPALIVED = 'quorate-keepalived.service';
const UNIT = `/etc/systemd/system/${KEEPALIVED}`;
const CONFIG = `${HOME}/keepalived.conf`;
const CHECK = `${HOME}/keepalived-check.sh`;
export const KEEPER_FILES = [UNIT, CONFIG, CHECK];

/**
 * Every control plane has the same priority, and a higher one while its API server is ready. So the address stays where
 * it is until that server fails, and somebody holds it even when none is ready.
 */
export function keeperFiles({ dir, addresses }: Keeper): HostFile[] {
  const instances = addresses.map(
    ({ address, routerId, link }) => `
vrrp_instance api_${routerId} {
  state BACKUP
  interface ${link}
  virtual_router_id ${routerId}
  priority 100
  advert_int 1
  virtual_ipaddress {
    ${address}/32
  }
  track_script {
    api_server
  }
}
`,
  );
  const config = `${MARK}
global_defs {
  script_user root
  enable_script_security
  vrrp_garp_master_refresh 60
}

vrrp_script api_server {
  script "/bin/sh ${CHECK}"
  interval 2
  timeout 5
  fall 2
  weight 50
  init_fail
}
${instances.join('')}`;
  // The static pod says where the server listens, whichever settings it is on.
  const check = sh`server=$(sed -n 's/.*advertise-address.endpoint: //p' ${manifestOf('apiServer')})
exec ${`${dir}/kubectl`} --kubeconfig=${ADMIN_CONF} --server="https://$server" --request-timeout=4s get --raw /readyz >/dev/null`;
  const unit = `${MARK}
[Unit]
Description=The virtual address of the Kubernetes API
Wants=network-online.target
After=network-online.target
PartOf=systemd-networkd.service NetworkManager.service
StartLimitIntervalSec=0

[Service]
RuntimeDirectory=quorate-keepalived
ExecStart=/usr/bin/env keepalived --dont-fork --vrrp --use-file ${CONFIG} --pid %t/quorate-keepalived/main.pid --vrrp_pid %t/quorate-keepalived/vrrp.pid
ExecReload=/usr/bin/env kill -HUP $MAINPID
KillMode=mixed
Restart=always
RestartSec=2

[Install]
WantedBy=multi-user.target
`;
  return [
    { path: CHECK, content: `${MARK}\n${check.text}\n`, mode: '644' },
    { path: CONFIG, content: config, mode: '644' },
    { path: UNIT, content: unit, mode: '644' },
  ];
}
