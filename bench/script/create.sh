#!/bin/sh -e
# create.sh ADDRESS...: the least that a script must do for a cluster with mutual TLS.
. "${0%/*}/common.sh"

for address; do
  pack | on "$address" "$unpack; $(start "$address" "$(peers "$@")" new); $(health "$address")" &
done
wait
