#!/usr/bin/env bash
# kubernetes.sh VERSION REGISTRY CONTROL WORKER...: the least that makes ready nodes of bare hosts.
# etcd runs on CONTROL already, and its client certificate is in /root/etcd there.
set -euo pipefail
version=$1 registry=$2 control=$3
shift 2

on() { ssh -o ControlMaster=auto -o ControlPath="$sockets/%h" -o ControlPersist=5 "root@$1" "set -e; $2"; }
all() { for job in "$@"; do wait "$job"; done; }
sockets=$(mktemp -d)
trap 'rm -rf "$sockets"' EXIT

jobs=()
for host in "$@"; do
  on "$host" "
    repository=/share/kubernetes/v${version%.*}/deb
    cp \$repository/Release.key /etc/apt/trusted.gpg.d/kubernetes.asc
    echo \"deb file:\$repository /\" >/etc/apt/sources.list.d/kubernetes.list
    apt-get -qq update
    DEBIAN_FRONTEND=noninteractive apt-get -qqy --no-install-recommends install containerd kube{let,adm,ctl}=$version-1.1
    apt-mark hold kube{let,adm,ctl}
    sysctl -w net.ipv4.ip_forward=1 net.bridge.bridge-nf-call-iptables=1
    mkdir -p /etc/containerd/certs.d/$registry /etc/cni/net.d
    printf 'server = \"http://%s\"\n[host.\"http://%s\"]\n' $registry $registry >/etc/containerd/certs.d/$registry/hosts.toml
    cat >/etc/containerd/config.toml <<'END'
version = 2
[plugins.'io.containerd.grpc.v1.cri']
sandbox_image = '$registry/pause:3.10.1'
registry = { config_path = '/etc/containerd/certs.d' }
containerd = { runtimes = { runc = { runtime_type = 'io.containerd.runc.v2', options = { SystemdCgroup = true } } } }
END
    cat >/etc/systemd/system/kubelet.service <<'END'
[Service]
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
ExecStart=/usr/bin/kubelet --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig=/etc/kubernetes/kubelet.conf --config=/var/lib/kubelet/config.yaml \$KUBELET_KUBEADM_ARGS
Restart=always
[Install]
WantedBy=multi-user.target
END
    systemctl restart containerd; systemctl enable kubelet" &>/dev/null &
  jobs+=($!)
done
all "${jobs[@]}"

on "$control" "kubeadm init --config /dev/stdin" >/dev/null 2>&1 <<END
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v$version
imageRepository: $registry
networking: { podSubnet: 10.244.0.0/16, serviceSubnet: 10.254.0.0/16 }
etcd:
  external: { endpoints: ["https://$control:2379"], caFile: /root/etcd/ca.crt, certFile: /root/etcd/api.crt, keyFile: /root/etcd/api.key }
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
imageGCHighThresholdPercent: 100
evictionHard: { memory.available: 1Mi }
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
mode: nftables
conntrack: { maxPerCore: 0 }
END

join=$(on "$control" 'kubeadm token create --print-join-command')
jobs=()
for host in "${@:2}"; do
  on "$host" "$join" &>/dev/null &
  jobs+=($!)
done
all "${jobs[@]}"

kubectl='kubectl --kubeconfig /etc/kubernetes/admin.conf'
ranges=$(on "$control" "$kubectl wait nodes --all --for=jsonpath={.spec.podCIDR} >/dev/null
  $kubectl get nodes -o jsonpath='{range .items[*]}{.spec.podCIDR} {.status.addresses[0].address}{\"\\n\"}{end}'")
jobs=()
while read -r range host; do
  on "$host" "
    while read -r other via; do [ \$via = $host ] || ip route add \$other via \$via; done <<<'$ranges'
    echo '{\"cniVersion\":\"0.4.0\",\"name\":\"pods\",\"plugins\":[{\"type\":\"bridge\",\"bridge\":\"cni0\",\"isDefaultGateway\":true,
      \"ipam\":{\"type\":\"host-local\",\"subnet\":\"$range\"}}]}' >/etc/cni/net.d/10-pods.conflist" </dev/null &
  jobs+=($!)
done <<<"$ranges"
all "${jobs[@]}"
on "$control" "$kubectl wait nodes --all --for=condition=Ready --timeout=5m" >/dev/null
