#!/bin/sh -e
# grow.sh 'MEMBER...' ADDRESS...: copies to all new hosts at once, then adds each as a learner, starts it and promotes it.
. "${0%/*}/common.sh"
members=$1
shift
member="$etcdctl --endpoints=https://${members%% *}:2379 member"

for address; do pack | on "$address" "$unpack" & done
wait

for address; do
  members="$members $address"
  # etcd refuses a newcomer until every member has been connected for five seconds.
  on "$address" "added=\$(retry $member add $address --learner --peer-urls=https://$address:2380)
$(start "$address" "$(peers $members)" existing)
retry $member promote \$(echo \$added | cut -d' ' -f2)
$(health "$address")"
done
