import { atLeast, seriesOf } from './version.js';

/** The first whose kubeadm reads the v1beta4 configuration. */
export const OLDEST_SUPPORTED = '1.31';
export const NEWEST_KNOWN = '1.36';

/** The patch of each series from which its kubeadm asks for etcd 3.5.24, as every later series does. */
const STRICTER_FROM = ['1.31.14', '1.32.10', '1.33.6', '1.34.2'];

/** kubeadm's MinExternalEtcdVersion. */
export function leastEtcdFor(version: string): string {
  const stricter = STRICTER_FROM.find((patch) => seriesOf(patch) === seriesOf(version));
  if (!stricter || atLeast(version, stricter)) return '3.5.24';
  return atLeast(version, '1.34') ? '3.5.21' : '3.5.11';
}

/** From these versions on, the kubelet ends on cgroup v1 unless told otherwise, and on containerd 1. */
export const NEEDS_CGROUP_V2 = '1.35';
export const NEEDS_CONTAINERD_2 = '1.38';

/** What kubeadm asks of a control plane, by the name of its check. */
export const CONTROL_PLANE_NEEDS = { NumCPU: 2, Mem: 1700 };
