export const CLUSTER = 'a=http://10.0.0.1:2380,b=http://10.0.0.2:2380,c=http://10.0.0.3:2380';

/** The environment file of one member of `CLUSTER`. */
export function environment(name = 'a', more = ''): string {
  const address = `10.0.0.${name.charCodeAt(0) - 96}`;
  return `ETCD_NAME=${name}
ETCD_DATA_DIR="/srv/etcd"
ETCD_LISTEN_PEER_URLS="http://${address}:2380"
ETCD_LISTEN_CLIENT_URLS="http://${address}:2379,http://127.0.0.1:2379"
ETCD_INITIAL_ADVERTISE_PEER_URLS="http://${address}:2380"
ETCD_ADVERTISE_CLIENT_URLS="http://${address}:2379"
ETCD_INITIAL_CLUSTER="${CLUSTER}"
${more}`;
}

export const CONFIG = `# The first member
name: 'a'
data-dir: /srv/etcd
wal-dir:
snapshot-count: 5000
listen-peer-urls: https://0.0.0.0:2380
listen-client-urls: https://0.0.0.0:2379
initial-advertise-peer-urls: https://a.example:2380
advertise-client-urls: https://a.example:2379
initial-cluster: a=https://a.example:2380, b=https://b.example:2380, c=https://c.example:2380
proxy: 'off'
grpc-keepalive-timeout: 30000000000
log-outputs: [stderr]
client-transport-security:
  cert-file: /etc/etcd/a.example.pem
  key-file: /etc/etcd/key.pem
  trusted-ca-file: /etc/etcd/ca.pem
  client-cert-auth: true
peer-transport-security:
  auto-tls: true
force-new-cluster: false
`;

export const UNIT = `[Unit]
Description=Key store
After=network-online.target srv.mount

[Service]
Type=notify
User=store
Environment="PEERS=${CLUSTER}" GOMAXPROCS=2
Environment=ADDRESS=10.0.0.1
ExecStart=/opt/etcd-v3.5.16/etcd --name a \\
  --data-dir=/srv/etcd \\
# --debug \\
  --listen-client-urls 'http://\${ADDRESS}:2379,http://127.0.0.1:2379' \\
  --advertise-client-urls=http://\${ADDRESS}:2379 \\
  -listen-peer-urls http://\${ADDRESS}:2380 \\
  --enable-pprof --initial-cluster \${PEERS}
LimitNOFILE=1048576
Nice=-10

[Install]
WantedBy=multi-user.target
`;

export const DOCKER_UNIT = `[Service]
ExecStartPre=-/usr/bin/docker rm -f store
ExecStart=/usr/bin/docker run --rm --name store -p 4001:2379 -p 2380:2380 \\
  -v /srv/etcd:/data:z --mount type=bind,src=/etc/ssl/certs,dst=/etc/ssl/certs,readonly \\
  -e ETCD_SNAPSHOT_COUNT=5000 --memory 2g \\
  registry.example/etcd:v3.5.16 /usr/local/bin/etcd --name a --data-dir /data/a \\
  --listen-client-urls http://0.0.0.0:2379 --advertise-client-urls http://10.0.0.1:4001 \\
  --listen-peer-urls http://0.0.0.0:2380 --initial-advertise-peer-urls http://10.0.0.1:2380
`;

export const SCRIPT = `#!/bin/sh
set -eu
ADDRESS=\${ADDRESS:-10.0.0.1}
TOKEN=$(uuidgen)
exec /usr/bin/etcd --name a --data-dir /srv/etcd --initial-cluster-token "$TOKEN" \\
  --advertise-client-urls "http://$ADDRESS:2379" --initial-advertise-peer-urls http://$ADDRESS:2380 \\
  "$@" >>/var/log/etcd.log 2>&1
`;

export const POD = `apiVersion: v1
kind: Pod
metadata:
  name: store
spec:
  hostNetwork: true
  containers:
    - name: etcd
      image: registry.example/etcd:3.5.16-0
      command: [etcd]
      args:
        - --name=a
        - --data-dir=/var/etcd/data
        - --advertise-client-urls=http://$(ADDRESS):2379
        - --listen-client-urls=http://$(ADDRESS):2379
        - --initial-advertise-peer-urls
        - http://$(ADDRESS):2380
      env:
        - { name: ADDRESS, value: 10.0.0.1 }
        - { name: ETCD_SNAPSHOT_COUNT, value: "5000" }
      resources: { requests: { cpu: 200m } }
      volumeMounts:
        - { name: data, mountPath: /var/etcd }
  volumes:
    - { name: data, hostPath: { path: /mnt/disk } }
`;

export const PROFILE = `# The key store
class profile::store (
  Hash[String, String] $members,
  Enum['http', 'https'] $scheme = 'http',
  Optional[Integer] $snapshots = lookup('store_snapshots', Integer, 'first', 5000),
) inherits profile::base {
  $address = $facts['networking']['ip']
  $peers = $members.map |$name, $ip| { "\${name}=\${scheme}://\${ip}:2380" }

  case $facts['os']['family'] {
    'RedHat', /^Suse/: { $motd = '/etc/motd.d/store' }
    default: { $motd = '/etc/motd' }
  }
  file { $motd:
    content => @("END"),
      \${facts['kernel']} } holds the store
      | END
  }
  -> class { '::etcd':
    ensure                      => '3.4.23-4',
    etcd_name                   => $::hostname,
    data_dir                    => "\${root}/etcd",
    listen_client_urls          => ["\${scheme}://0.0.0.0:2379"],
    advertise_client_urls       => "\${scheme}://\${address}:2379",
    listen_peer_urls            => "\${scheme}://\${address}:2380",
    initial_advertise_peer_urls => "\${scheme}://\${address}:2380",
    initial_cluster             => $peers,
    initial_cluster_token       => sha1($facts['kernel']),
    snapshot_count              => $snapshots,
    require                     => [File[$motd], Class['profile::base']],
  }
  File <| tag == 'store' |> { mode => '0600' }

  etcd_key {
    '/app/network': value => '{ "Network": "10.1.0.0/16" }';
    '/app/retired': ensure => absent;
  }
}

class profile::base {
  $root = '/srv'
}
`;

export const PROFILE_LAYER = `---
profile::store::members:
  a: 10.0.0.1
  b: 10.0.0.2
  c: 10.0.0.3
etcd::max_wals: 9
`;

export const LAYER = `---
classes: [etcd]
store::port: 4001
store::peers:
  - a=http://a.example:2380
  - b=http://b.example:2380
  - c=http://c.example:2380
etcd::etcd_name: '%{facts.networking.hostname}'
etcd::initial_cluster: "%{alias('store::peers')}"
etcd::initial_advertise_peer_urls: http://%{::fqdn}:2380
etcd::listen_peer_urls: http://0.0.0.0:2380
etcd::advertise_client_urls: "http://%{trusted.certname}:%{lookup('store::port')}"
etcd::listen_client_urls: ["http://0.0.0.0:%{hiera('store::port')}"]
etcd::proxy: 'off'
etcd::debug: yes
etcd::wal_dir:
ntp::servers: ['%{::site}.pool.example']
`;

export const CATALOG = JSON.stringify(
  {
    name: 'a.example',
    resources: [
      {
        type: 'Class',
        title: 'Etcd',
        parameters: {
          etcd_name: 'a',
          initial_cluster: CLUSTER.split(','),
          advertise_client_urls: 'http://10.0.0.1:2379',
          listen_client_urls: 'http://0.0.0.0:2379',
          listen_peer_urls: 'http://0.0.0.0:2380',
          max_wals: 5,
        },
      },
      { type: 'Etcd_key', title: '/app/licence', parameters: { value: 'hunter2' }, sensitive_parameters: ['value'] },
    ],
    edges: [],
  },
  null,
  1,
);
