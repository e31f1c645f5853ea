# Shared by the etcd scripts, which find the programs in $BINARIES, and ca.crt, member.crt and member.key in $CERTIFICATES.

etcdctl='/opt/etcd/etcdctl --cacert=/opt/etcd/ca.crt --cert=/opt/etcd/member.crt --key=/opt/etcd/member.key'
unpack='mkdir /opt/etcd; tar -xf - -C /opt/etcd'
retry='retry() { for _ in $(seq 600); do "$@" && return; sleep 0.1; done; return 1; }'

pack() { tar -cf - -C "$BINARIES" . -C "$CERTIFICATES" ca.crt member.crt member.key; }

# on ADDRESS TEXT: runs shell text there, in one login.
on() { ssh "root@$1" "set -e; $retry; $2"; }

peers() { for each; do echo "$each=https://$each:2380"; done | paste -sd,; }

tls() { echo "--$1cert-file=/opt/etcd/member.crt --$1key-file=/opt/etcd/member.key --$1trusted-ca-file=/opt/etcd/ca.crt --$1client-cert-auth"; }

# The functions below print text for `on`.

# health ADDRESS
health() { echo "retry $etcdctl --endpoints=https://$1:2379 endpoint health"; }

# start ADDRESS PEERS new|existing
start() {
  echo "cat >/etc/systemd/system/etcd.service <<END
[Service]
Type=notify
EnvironmentFile=-/opt/etcd/settings
ExecStart=/opt/etcd/etcd --name=$1 --data-dir=/var/lib/etcd --initial-cluster=$2 --initial-cluster-state=$3 \
  --listen-peer-urls=https://$1:2380 --initial-advertise-peer-urls=https://$1:2380 $(tls peer-) \
  --listen-client-urls=https://$1:2379 --advertise-client-urls=https://$1:2379 $(tls)
[Install]
WantedBy=multi-user.target
END
systemctl enable --quiet --now etcd"
}
