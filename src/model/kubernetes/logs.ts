export const NODE_LOGS = [
  'kubelet',
  'containerd',
  'kube-proxy',
  'kube-apiserver',
  'kube-controller-manager',
  'kube-scheduler',
  'keepalived',
] as const;

export type NodeLog = (typeof NODE_LOGS)[number];
