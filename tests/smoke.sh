#!/bin/bash
# usage: smoke.sh BINARY. Tries a build on a system that has no test tools.
set -euo pipefail

binary=$1
demo=$(dirname "$0")/../demo
scratch=$(mktemp -d)

# get PATH HEADER: the body.
get() {
    exec 3<> "/dev/tcp/127.0.0.1/$port"
    printf 'GET %s HTTP/1.0\r\n%s\r\n\r\n' "$1" "$2" >&3
    while read -r line <&3 && [ "$line" != $'\r' ]; do :; done
    cat <&3
}

# await COMMAND...
await() {
    for _ in {1..200}; do
        "$@" && return
        sleep 0.1
    done
    cat "$scratch/log" >&2
    return 1
}

has_samples() {
    get /metrics 'Accept-Encoding: gzip' | gzip -d > "$scratch/metrics"
    grep -q '^ibs_samples_total.* [1-9]' "$scratch/metrics"
}

[ "$("$binary" explain "$demo/story.ibs" --start=+140m | grep -c 'Fixing this saves')" = 3 ]

echo '{window: 100ms, collectors: {ibs: {backend: off}, samplers: [cpu-clock]}}' > "$scratch/config"
"$binary" --config.file="$scratch/config" --web.listen-address=127.0.0.1:0 \
    --control.socket="$scratch/control" --storage.path="$scratch/history" 2> "$scratch/log" &
agent=$!
trap 'kill "$agent" 2> /dev/null || true; rm -r "$scratch"' EXIT
await grep -q 'msg=listening protocol=http' "$scratch/log"
port=$(sed -n 's/.*protocol=http address=127.0.0.1://p' "$scratch/log")
await has_samples
for ((busy = SECONDS + 2; SECONDS < busy;)); do :; done
kill "$agent"
wait "$agent"

# This shell's own loop, from the history: the confined helpers have named and stored it.
"$binary" report "$scratch/history" --by=symbol --pid=$$ > "$scratch/report"
grep -Eq '%.* [a-z_]+ in bash' "$scratch/report" || { cat "$scratch"/{log,report} >&2; exit 1; }
echo "$binary works"
