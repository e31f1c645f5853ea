import { COMPONENTS, type Component } from '../../spec/kubernetes/types.js';
import { shortHash } from '../../util/hash.js';
import { type Script, sh } from '../../util/shell.js';
import { type ControlSettings, PROGRAMS } from './settings.js';

export const HOME = '/etc/kubernetes';
export const PKI = `${HOME}/pki`;
export const ADMIN_CONF = `${HOME}/admin.conf`;
export const KUBELET_CONF = `${HOME}/kubelet.conf`;
export const SERVING_CERT = `${PKI}/apiserver.crt`;

/** Within the folder that kubeadm mounts, and under names that it leaves alone. */
export const ETCD_FOLDER = `${PKI}/quorate`;
export const ETCD_CLIENT = `${ETCD_FOLDER}/etcd-client.pem`;

/** An API server reads its CAs only when it starts, so other CAs must be another flag. */
export const etcdTrustPath = (trust: string[]): string => `${ETCD_FOLDER}/etcd-ca-${shortHash(trust.join(), 12)}.crt`;

export const ENCRYPTION_FILE = `${ETCD_FOLDER}/encryption.yaml`;
/** What kubeadm is to add to the static pods that it writes. */
export const PATCHES = `${ETCD_FOLDER}/patches`;

export const manifestOf = (component: Component): string => `${HOME}/manifests/${PROGRAMS[component]}.yaml`;

export const KUBELET_UNIT = '/etc/systemd/system/kubelet.service';
/** It sorts after the drop-in of kubeadm's package, and replaces that one's command. */
export const KUBELET_COMMAND = `${KUBELET_UNIT}.d/90-quorate.conf`;
export const KUBELET_DROP_INS = `${HOME}/kubelet.conf.d`;
export const KUBELET_SETTINGS = `${KUBELET_DROP_INS}/50-quorate.conf`;
export const KUBELET_FILES = [KUBELET_UNIT, KUBELET_COMMAND, KUBELET_SETTINGS];

export const SYSCTLS = '/etc/sysctl.d/99-zz-quorate-kubernetes.conf';
export const MODULES = '/etc/modules-load.d/quorate-kubernetes.conf';
export const CONTAINERD_CONFIG = '/etc/containerd/config.toml';

const sumOf = (paths: string[]): Script => sh`cat ${paths} 2>/dev/null | cksum`;

export const NODE_SUM: Script = sumOf([...KUBELET_FILES, SYSCTLS, MODULES, CONTAINERD_CONFIG]);

export function controlSum({ cluster }: ControlSettings): Script {
  const own = cluster.encryption ? [ENCRYPTION_FILE] : [];
  return sumOf([...COMPONENTS.map(manifestOf), ...own, ...Object.keys(cluster.files ?? {}).sort()]);
}
