etcdctl: >-
  /opt/etcd/etcdctl --endpoints=https://{{ inventory_hostname }}:2379
  --cacert=/opt/etcd/ca.crt --cert=/opt/etcd/member.crt --key=/opt/etcd/member.key
