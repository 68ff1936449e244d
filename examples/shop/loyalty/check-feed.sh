#!/bin/sh
# Each column that transfers.sql selects has to be in the loader's configuration.
cd "$(dirname "$0")" || exit 2
columns=$(sed -n 's/^SELECT //p' transfers.sql | tr -d ,)
[ -n "$columns" ] || { echo "feed:no-query"; exit 1; }
for column in $columns; do
    grep -qx "column $column" feed.conf || { echo "feed:missing-column $column"; exit 1; }
done
