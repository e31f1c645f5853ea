#!/bin/sh -e
# roll.sh VARIABLE=VALUE ADDRESS...: restarts the members with a setting, one at a time, and the leader last.
. "${0%/*}/common.sh"
setting=$1
shift

restart() { echo "echo $setting >/opt/etcd/settings; systemctl restart etcd; $(health "$1")"; }

# A line has the endpoint, the ID, the version, the size, and whether the member leads.
status=$(on "$1" "$etcdctl --endpoints=https://$1:2379 endpoint status --cluster" | sed 's|https://||; s|:2379||')
leader=$(echo "$status" | awk -F', ' '$5 == "true" { print $1 }')
successor=$(echo "$status" | awk -F', ' '$5 == "false" { print $2; exit }')

for address; do
  [ "$address" = "$leader" ] || on "$address" "$(restart "$address")"
done
on "$leader" "$etcdctl --endpoints=https://$leader:2379 move-leader $successor; $(restart "$leader")"
