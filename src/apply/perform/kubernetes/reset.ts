import { REMOVE_BRIDGE } from '../../../kubeadm/bridge.js';
import { REMOVE_KEEPER } from '../../../kubeadm/keeper.js';
import { removePackages } from '../../../kubeadm/packages.js';
import { shipFiles, sweepShipped } from '../../../kubeadm/shipped.js';
import {
  ETCD_FOLDER,
  HOME,
  KUBELET_DROP_INS,
  KUBELET_FILES,
  KUBELET_UNIT,
  MODULES,
  PKI,
  SYSCTLS,
} from '../../../model/kubernetes/paths.js';
import { nodeRecordPath } from '../../../model/kubernetes/record.js';
import { CRI_SOCKET } from '../../../render/kubernetes/kubeadm-config.js';
import type { StepOf } from '../../../steps/step.js';
import { lines, type Script, sh } from '../../../util/shell.js';
import type { Context } from '../context.js';
import { benchAt, LONG } from './context.js';

const KEPT = `${PKI}.kept`;
const KUBEADMS_OWN = ['ca', 'apiserver', 'apiserver-kubelet-client', 'front-proxy-ca', 'front-proxy-client', 'sa'];

/**
 * Only this phase: the whole of `kubeadm reset` empties /var/lib/etcd, even where etcd is external. It still empties
 * the folder of certificates, where operators keep keys of their own.
 */
export const CLEAR_NODE: Script = lines(
  sh`systemctl start containerd`,
  sh`mkdir -p ${PKI}
if [ -d ${KEPT} ]; then cp -a ${PKI}/. ${KEPT}; else mv ${PKI} ${KEPT}; fi
outcome=0; kubeadm reset phase cleanup-node --cri-socket ${CRI_SOCKET} || outcome=$?
rmdir ${PKI} 2>/dev/null || :; mv -T ${KEPT} ${PKI}
[ $outcome = 0 ]
for name in ${KUBEADMS_OWN}; do rm -f ${PKI}/"$name".crt ${PKI}/"$name".key ${PKI}/"$name".pub; done`,
  REMOVE_BRIDGE,
  sh`for link in cni0 flannel.1 vxlan.calico; do ip link delete $link 2>/dev/null || :; done`,
  sh`rm -rf /var/lib/cni/networks/pods /etc/cni/net.d/10-flannel.conflist /etc/cni/net.d/10-calico.conflist /etc/cni/net.d/calico-kubeconfig`,
);

/** kube-proxy's rules would go on sending the host's own connections to pods that are gone. */
const DROP_PROXY_RULES = sh`for family in ip ip6; do nft delete table $family kube-proxy 2>/dev/null || :; done
for table in nat filter mangle; do
  for chain in $(iptables -w -t $table -S 2>/dev/null | sed -n 's/^-N \(KUBE-.*\)/\1/p'); do iptables -w -t $table -F "$chain"; done
done`;

export async function resetNode(step: StepOf<'reset-node'>, context: Context): Promise<void> {
  const bench = benchAt(context, step);
  const { name, record, used, site } = bench.node;
  const source = record?.node?.source ?? bench.node.declared?.source;
  const script = lines(
    bench.recording({ joined: undefined }),
    REMOVE_KEEPER,
    used && CLEAR_NODE,
    sh`systemctl disable --quiet --now kubelet 2>/dev/null || :`,
    DROP_PROXY_RULES,
    source?.type === 'package' && removePackages(source, record?.packages ?? []),
    sh`rm -f ${KUBELET_FILES} ${SYSCTLS} ${MODULES}; systemctl daemon-reload`,
    shipFiles(site.layout, {}, {}),
    sweepShipped(site.layout, {}),
    sh`rm -rf ${HOME}/tmp ${ETCD_FOLDER}; rm ${nodeRecordPath(site.layout)}`,
    sh`rmdir ${KUBELET_UNIT}.d ${KUBELET_DROP_INS} ${site.layout.state} 2>/dev/null || :`,
  );
  await bench.run(`reset ${name}`, script, LONG);
}
