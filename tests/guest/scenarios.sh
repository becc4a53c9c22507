#!/bin/bash
# Runs inside the guest, as: scenarios.sh BINARY SCENARIO. Saves what it sees in the share.
# shellcheck disable=SC2317 # Scenarios are called by name.
set -euo pipefail

binary=$1
url=http://127.0.0.1:19742
cpus=/sys/devices/system/cpu
truth=/sys/kernel/debug/ibs_model/truth
burners=()
as_service=()
cd "$IBS_GUEST_SHARE"
ln -s /usr/bin/sha1sum /tmp/burn
# For ./dev coverage.
mkdir -m 1777 /tmp/ibs-coverage
trap 'cp -r /tmp/ibs-coverage "$IBS_GUEST_SHARE"' EXIT

start_agent() {
    "${as_service[@]}" "$binary" --config.file=config.yaml "$@" 2>> log &
    agent=$!
    curl -sS --retry 60 --retry-connrefused --retry-delay 1 -o /dev/null "$url/-/ready" 2> /dev/null
    curl -sS -o stream "$url/v1/stream?after=0" &
    reader=$!
}

scrape() { curl -sSf -o "$1.prom" $url/metrics; }

stop_agent() {
    # Losses are read once a second, and show when their window has closed.
    sleep $((2 + ${window_seconds:-0}))
    scrape last
    kill "$agent"
    wait "$agent"
    wait "$reader"
}

burn() {
    for cpu; do
        taskset -c "$cpu" /tmp/burn /dev/zero &
        burners+=($!)
    done
}

stop_burning() {
    kill "${burners[@]}"
    wait "${burners[@]}" || true
    burners=()
}

burn_for() {
    burn "${@:2}"
    sleep "$1"
    stop_burning
}

# The guest's speed follows the host's load, so scenarios wait for what they need, not for a time.
await() {
    local deadline=$((SECONDS + 270))
    until "$@"; do
        [ $SECONDS -lt $deadline ] || { echo "never true: $*" >&2; return 1; }
        sleep 0.5
    done
}

# has_sampled COUNT CPU...: both units have taken that many samples on each of the CPUs.
has_sampled() {
    awk -F '\t' -v least="$1" -v cpus="${*:2}" '
        NR == 1 { for (i = 1; i <= NF; i++) column[$i] = i; next }
        { taken[$column["pmu"], $column["cpu"]] += $column["samples"] }
        END {
            for (i = split(cpus, cpu, " "); i; i--)
                if (taken["op", cpu[i]] < least || taken["fetch", cpu[i]] < least) exit 1
        }' $truth
}

has_series() { scrape probe && grep -q "^$1" probe.prom; }

steady() {
    start_agent "$@"
    burn_for 3 0 1 2 3
    stop_agent
}

# pose_as RELEASE: /tmp/proc is /proc, but for the kernel's version.
pose_as() {
    mkdir -p /tmp/proc/sys/kernel
    ln -s /proc/{self,cpuinfo,stat,zoneinfo,meminfo} /tmp/proc
    ln -s /proc/sys/kernel/perf_event_* /tmp/proc/sys/kernel
    echo "$1" > /tmp/proc/sys/kernel/osrelease
}

# Saves the sample_type of each event that is opened on an IBS PMU, as the kernel sees it.
trace_opens() {
    local tracing=/sys/kernel/tracing
    mountpoint -q $tracing || mount -t tracefs none $tracing
    # shellcheck disable=SC2016 # For the kernel.
    echo 'p:opens perf_event_alloc type=+0($arg1):u32 sample_type=+24($arg1):u64' \
        > $tracing/kprobe_events
    echo 1 > $tracing/events/kprobes/opens/enable
    "$@"
    cat /sys/bus/event_source/devices/ibs_*/type > ibs_types
    cat $tracing/trace > opens
}

every_command() {
    local procfs=--path.procfs=/tmp/proc
    steady $procfs
    cat $truth > agent.tsv
    "$binary" doctor $procfs --config.file=config.yaml --format=json > doctor.json
    "$binary" events $procfs > /dev/null
    "$binary" stat $procfs --period=65536 -o stat.txt -- timeout 1 /tmp/burn /dev/zero || true
    "$binary" selftest $procfs > selftest.txt || true
}

as_6_17() {
    pose_as 6.17.0-5-generic
    trace_opens every_command
}

agent_as_6_17() {
    pose_as 6.17.0-5-generic
    trace_opens steady --path.procfs=/tmp/proc
}

agent_as_7_1() {
    pose_as 7.1.0
    trace_opens steady --path.procfs=/tmp/proc
}

has_more_on_node_1() {
    scrape revived
    [ "$(grep '^ibs_samples_total.*cpu_node="1"' revived.prom | cut -d' ' -f2)" -gt "$1" ]
}

# The kernel runs __perf_event_read on the CPU that a read interrupts.
count_reads() {
    local tracing=/sys/kernel/tracing began
    taskset -cp 0 $$ > /dev/null
    mountpoint -q $tracing || mount -t tracefs none $tracing
    echo 'p:reads __perf_event_read' > $tracing/kprobe_events
    start_agent
    burn 1
    sleep 6
    echo 1 > $tracing/events/kprobes/reads/enable
    began=$SECONDS
    for i in {0..4}; do
        sleep 4
        scrape "$i"
    done
    echo 0 > $tracing/events/kprobes/reads/enable
    echo $((SECONDS - began)) > seconds
    cat $tracing/trace > reads
    # An idle CPU's events die unseen, and then it gets work.
    date +%s%N > unplugged
    echo 0 > $cpus/cpu3/online
    echo 1 > $cpus/cpu3/online
    burn 3
    await has_more_on_node_1 $(($(grep '^ibs_samples_total.*cpu_node="1"' 4.prom | cut -d' ' -f2) + 5))
    stop_burning
    stop_agent
}

no_locked_memory() {
    echo 0 > /proc/sys/kernel/perf_event_mlock_kb
    as_service=(env KUBERNETES_SERVICE_HOST=127.0.0.1 prlimit --memlock=65536
        setpriv --bounding-set=-sys_resource)
    start_agent
    stop_agent
    mv last.prom without.prom
    as_service=(prlimit --memlock=65536)
    steady
}

nmi_panic() {
    echo 1 > /proc/sys/kernel/unknown_nmi_panic
    start_agent
    curl -sSf -o status.json $url/v1/status
    "$binary" doctor --format=json > doctor.json
    "$binary" stat -o stat.txt -- timeout 1 /tmp/burn /dev/zero || true
    "$binary" selftest &> selftest.txt || true
    burn_for 2 0 2
    stop_agent
}

# CPU 1 is away for a while. CPU 3 is away for a moment, and then is its node's only busy CPU.
hotplug() {
    start_agent
    burn 0 1 2 3
    sleep 1
    scrape 0
    echo 0 > $cpus/cpu1/online
    await has_series 'ibs_sampler_cpus{sampler="ibs_op",state="attached"} 3'
    scrape 1
    echo 1 > $cpus/cpu1/online
    stop_burning
    sleep 0.5
    echo 0 > $cpus/cpu3/online
    echo 1 > $cpus/cpu3/online
    date +%s%N > returned
    burn 1 3
    sleep 4
    stop_burning
    stop_agent
}

# With what the unit grants and no more, through hotplug and a new period.
service() {
    as_service=(setpriv --reuid=990 --regid=990 --clear-groups --no-new-privs
        "--"{inh-caps,ambient-caps,bounding-set}"=-all,+sys_admin")
    chmod a+rx .
    start_agent
    cat "/proc/$agent/status" "/proc/$(pgrep -x ibs_opener)/status" > status
    burn 0 1 2 3
    await has_sampled 100 1
    echo 0 > $cpus/cpu1/online
    sed -i s/131072/393216/ config.yaml
    await has_series 'ibs_sampler_period{sampler="ibs_op"} 393216'
    echo 1 > $cpus/cpu1/online
    burn 1
    await has_series 'ibs_sampler_cpus{sampler="ibs_op",state="attached"} 4'
    sleep 2
    stop_burning
    stop_agent
}

peak() {
    start_agent
    burn 0 1 2 3
    await has_series 'ibs_window_peak_dram_latency_cycles{.*cpu_node="0"'
    stop_burning
    window_seconds=5 stop_agent
}

# A ring holds under 3,000 samples of either unit.
overflow() {
    start_agent
    kill -STOP "$agent"
    burn 0
    await has_sampled "${1:-3500}" 0
    stop_burning
    kill -CONT "$agent"
    stop_agent
}

# The driver's buffers are far larger than our rings.
long_overflow() { overflow 24000; }

throttle() {
    echo 25 > /proc/sys/kernel/perf_cpu_time_max_percent
    echo 250 > /proc/sys/kernel/perf_event_max_sample_rate
    echo 0 > /proc/sys/kernel/perf_cpu_time_max_percent
    steady
}

# A busy CPU that draws no row of the table gives no sample.
silence() {
    start_agent
    burn 0
    taskset -c 2 timeout 12 sha1sum /dev/zero || true
    scrape silent
    burn 2
    sleep 2
    stop_agent
    stop_burning
}

# The same machine, told as one socket, and by its zones because it lists no memory blocks.
one_socket() {
    mkdir -p /tmp/sys/devices/system/{cpu/cpu{0,1,2,3}/topology,node/node{0,1}}
    ln -s /sys/bus /tmp/sys/bus
    ln -s $cpus/online /tmp/$cpus/online
    echo 0 | tee /tmp/$cpus/cpu{0,1,2,3}/topology/physical_package_id > /dev/null
    for node in /sys/devices/system/node/node{0,1}; do
        ln -s "$node"/{cpumap,meminfo} "/tmp/$node/"
    done
    steady --path.sysfs=/tmp/sys
}

# Takes memory out of node 1, and gives it back.
memory_hotplug() {
    local block
    start_agent
    for block in /sys/devices/system/node/node1/memory[0-9]*; do
        ! echo offline 2> /dev/null > "$block/state" || break
    done
    burn_for 2.5 0 2
    scrape less
    echo online > "$block/state"
    burn_for 2.5 0 2
    stop_agent
}

# The module takes one reader for each device, so a second agent shows whether the first has let go.
driver_restarts() {
    start_agent
    "$binary" doctor --format=json > busy.json
    kill "$agent"
    wait "$agent"
    start_agent
    kill -KILL "$agent"
    wait "$agent" "$reader" || true
    steady
    "$binary" doctor --format=json > free.json
    chmod 600 /dev/cpu/*/ibs/*
    "$binary" doctor --format=json > private.json
    echo 'collectors: {ibs: {backend: perf}}' | "$binary" doctor --format=json --config.file=- > perf.json
}

# One recording without raw registers, and one whose rings overflow.
record() {
    local perf=(perf record -q -N -B --synth=no -a -c 65536 -P -d --phys-data -W)
    burn 0 1 2 3
    "${perf[@]}" -o summary.data -e ibs_op/cnt_ctl=1/ -- sleep 2
    cat $truth > summary.tsv
    echo > $truth
    # shellcheck disable=SC2016 # $PPID is perf, to its child.
    "${perf[@]}" -o lossy.data -m 8 -R -e ibs_op/cnt_ctl=1/ -e ibs_fetch// -- \
        sh -c 'sleep 0.5; kill -STOP $PPID; sleep 4; kill -CONT $PPID; sleep 0.5'
    stop_burning
}

# The same per-task recording, alone and beside the agent. Then one that began before the agent.
share() {
    local record=(perf record -q -N -B --synth=no -e ibs_op/cnt_ctl=1/ -c 262144)
    local load=(timeout --preserve-status 6 /tmp/burn /dev/zero)
    "${record[@]}" -o alone.data -- "${load[@]}" || true
    start_agent
    "${record[@]}" -o beside.data -- "${load[@]}" &
    sleep 4
    scrape during
    wait $! || true
    perf stat -e task-clock -o /dev/null -- bash -c "sleep 1; curl -sSf -o stat.prom $url/metrics"
    burn_for 2 0
    stop_agent
    "${record[@]}" -o /dev/null -- sleep 60 &
    sleep 1
    start_agent
    sleep 2
    scrape late
    "$binary" resume
    scrape resumed
}

# The truth is cleared and saved while the agent has lent the hardware.
stat_beside_agent() {
    local stat=("$binary" stat --period=65536)
    local pair='taskset -c 0 /tmp/burn /tmp/zeros & taskset -c 2 /tmp/burn /tmp/zeros; wait'
    head -c 100M /dev/zero > /tmp/zeros
    start_agent
    "${stat[@]}" -o lent.txt -- /tmp/burn /tmp/zeros
    "${stat[@]}" -o unlent.txt --control.socket=/tmp/none -- /tmp/burn /tmp/zeros
    taskset -c 1 sha1sum /dev/zero &
    "$binary" pause
    echo > $truth
    "${stat[@]}" --format=prometheus -o tree.prom -- sh -c "$pair"
    cat $truth > tree.tsv

    # Two tasks that exist before stat attaches, and so share its rings.
    mkfifo /tmp/go
    sh -c "(read -r go < /tmp/go; $pair) & wait" &
    local waiting=$!
    await grep -q . /proc/$waiting/task/$waiting/children
    echo > $truth
    "${stat[@]}" --format=prometheus -o running.prom --pid=$waiting &
    await has_rings $! 4
    sleep 1
    echo > /tmp/go
    wait $!
    cat $truth > running.tsv
}

has_rings() { [ "$(grep -c perf_event "/proc/$1/maps")" -ge "$2" ]; }

# A pause takes a last reading.
count_faults() {
    local load=(taskset -c 3 /usr/bin/python3 -S -c '
import mmap
for _ in range(10):
    memory = mmap.mmap(-1, 10000 * 4096, mmap.MAP_PRIVATE)
    memory.madvise(mmap.MADV_NOHUGEPAGE)
    memory[::4096] = bytes(10000)')
    taskset -pc 0 $$ > /dev/null
    start_agent
    echo 0 > $cpus/cpu3/online
    echo 1 > $cpus/cpu3/online
    "${load[@]}"
    sleep 3
    scrape before
    grep pgfault /proc/vmstat > vmstat
    perf stat -x, -e page-faults -o perf.csv -- "${load[@]}"
    "$binary" stat --control.socket=/tmp/none --format=json -e page-faults -o stat.json "${load[@]}"
    sleep 3
    scrape after
    grep pgfault /proc/vmstat >> vmstat
}

selftest() {
    local status=0
    taskset -c 0 "$binary" selftest "${@:2}" > "$1" || status=$?
    echo $status > "$1.status"
    return $status
}

# chase_table RESULTS FACTOR ADDRESS: each chase gets the latency that its clock showed, local DRAM
# that times FACTOR, and node 1 that address.
chase_table() {
    /usr/bin/python3 -S - "$@" > /sys/kernel/debug/ibs_model/table <<'END'
import json, sys
cycles = {case["name"]: case["clock_cycles"] for case in json.load(open(sys.argv[1]))["cases"]}
cycles["local_dram"] *= float(sys.argv[2])
print("op alu data=0x90002")
for name, data2, data3, address in (("l1", 0, 0x1060001, 0x10100000), ("l2", 0, 0x5060081, 0x10100000),
                                    ("local_dram", 3, 0x11160081, 0x10100000),
                                    ("node1", 0x13, 0x11160081, int(sys.argv[3], 16))):
    print(f"op {name} comm=ibs_{name} data=0x1400003 data2={data2} lin=0x7f0000100000"
          f" data3={round(cycles[name]) << 32 | data3:#x} phys={address:#x}")
END
}

# The host's load may change the guest's speed between two runs.
passes_with_its_own_clock() {
    chase_table matching.json 1 0x50100000
    selftest matching.json --format=json
}

selftests() {
    selftest unrelated.json --format=json || true
    cp unrelated.json matching.json
    await passes_with_its_own_clock
    chase_table matching.json 0.2 0x10100000
    selftest skewed.txt || true
}

# tenant CGROUP CPU NAME WORK: the name picks its rows of the table, so it is taken last.
tenant() {
    mkdir -p "/sys/fs/cgroup/$1"
    # shellcheck disable=SC2016 # For the inner shell.
    sh -c 'echo 0 > "$0/cgroup.procs"; exec "$@"' "/sys/fs/cgroup/$1" \
        taskset -c "$2" "${program:-${binary%/*}/tests/workload}" "$4" 600 "$3" &
    burners+=($!)
}

# start_a_minute SECONDS_AHEAD: samples that still lack their names at a minute's end never get them.
start_a_minute() { date -s "@$(((EPOCHSECONDS + $1) / 60 * 60))" > /dev/null; }

has_lines() { curl -sSf "$url/v1/top?by=cacheline" | grep -q write_shared; }

# The groups are made after the agent has started, and are gone when it is asked about them.
tenants() {
    # The programs are then dated in the future, as after a clock that was ahead is corrected.
    start_a_minute $((-365 * 86400))
    local by began=$EPOCHSECONDS url=http://alice:s3cret@127.0.0.1:19742
    start_agent --web.config.file=password.yaml
    tenant db.service/main 0 burn mix
    tenant "kubepods/pod$(printf %032d 7)/one" 2 reader read
    tenant "kubepods/pod$(printf %032d 7)/two" 1 writer write
    await has_lines
    await has_sampled 1000 0
    stop_burning
    find /sys/fs/cgroup/{db.service,kubepods} -depth -type d -delete
    sleep 3 # for the last samples to be ranked
    local range="start=$began&end=$EPOCHSECONDS"
    # Into the next minute, so that this one is sealed.
    date -s "@$((EPOCHSECONDS + 60))" > /dev/null
    sleep 3
    for by in cgroup symbol cacheline; do
        curl -sSf -o $by.json "$url/v1/top?by=$by&$range"
    done
    curl -sSf -o profile "$url/v1/profile?$range"
    stop_agent
}

has_op_samples() {
    awk -F '\t' -v least="$1" '
        NR == 1 { for (i = 1; i <= NF; i++) column[$i] = i; next }
        { taken += $column["samples"] }
        END { exit taken < least }' $truth
}

storage_is() { has_series "ibs_collector_info{collector=\"storage\".*reason=\"$1\""; }

# step_clock SECONDS: it lands just after a whole minute, so that the next seal is the next step's.
step_clock() {
    sleep 3 # for the last samples to be ranked
    date -s "@$(((EPOCHSECONDS + $1) / 60 * 60 + 1))" > /dev/null
    sleep 3
}

history() {
    local uid
    uid=$(printf %08d-%04d-%04d-%04d-%012d 0 0 0 0 7)
    mount -t tmpfs -o size=16M none /var/lib
    mount -t tmpfs none /var/log
    mkdir -p "/var/log/pods/prod_postgres-0_$uid"
    date -s '2026-03-01 03:11:50' > /dev/null
    start_agent
    cp "${binary%/*}/tests/workload" /tmp/tenant
    program=/tmp/tenant tenant "kubepods/pod$uid/main" 0 burn mix
    await has_op_samples 1500
    stop_burning
    stop_agent
    find /sys/fs/cgroup/kubepods -depth -type d -delete
    rm -r /tmp/tenant /var/log/pods
    date -s '2026-03-01 09:00' > /dev/null
    "$binary" report --at 03:12 --group prod/postgres-0 --by=symbol --format=json > planted.json
    "$binary" report --at 03:12 --group prod/postgres-0 --by=symbol > planted.txt
    cp $truth planted.tsv

    start_agent
    burn_for 2 1
    step_clock $((2 * 86400))
    burn_for 2 1
    step_clock $((300 - 2 * 86400))
    head -c 16M /dev/zero > /var/lib/filler || true
    burn_for 2 1
    step_clock 60
    await storage_is full
    burn_for 2 1
    step_clock 60
    "$binary" report --start=08:00 --end='2026-03-04' --format=prometheus > while_full.prom
    rm /var/lib/filler
    await storage_is ok
    scrape before_kill
    kill -9 "$agent"
    wait "$agent" "$reader" || true
    cp -r /var/lib/ibs_exporter history
    start_agent
    await storage_is ok
    stop_agent
}

has_verdicts() {
    (($(curl -sSf "$url/v1/top?by=cacheline" | grep -cE '"sharing": "(false|true)"') == 3))
}

# Three cache lines, each with a process on either node.
false_sharing() {
    local counter cpu=0 url=http://alice:s3cret@127.0.0.1:19742
    start_a_minute 60
    start_agent --web.config.file=password.yaml
    for counter in hits misses head tail total total; do
        taskset -c $cpu "${binary%/*}/tests/sharer" $counter &
        burners+=($!)
        cpu=$((2 - cpu))
    done
    await has_verdicts
    curl -sSf -o live.json "$url/v1/top?by=cacheline"
    stop_agent
    perf record -q -N -B -a -c 131072 -R -d --phys-data -e ibs_op/cnt_ctl=1/ -o perf.data -- sleep 3
    stop_burning
    "$binary" report --by=cacheline --format=json perf.data > recorded.json
    "$binary" report --by=cacheline perf.data > recorded.txt
    "$binary" stat --by=data --period=131072 --format=json -o stat.json -- \
        timeout 3 "${binary%/*}/tests/sharer" misses || true
}

has_facts_of_placed() {
    "$binary" explain --format=json --start=03:00 > before.json 2> /dev/null &&
        [ "$(grep -c '"busy_cpus": [0-9]' before.json)" -gt 0 ] && has_op_samples 2500
}

has_samples_since() { (($(awk '$1 == "op" { sum += $4 } END { print sum }' $truth) > $1 + 2500)); }

# follow_advice START RUN: START starts the program, and RUN runs the fix that is printed.
follow_advice() {
    taskset -cp 3 $$ > /dev/null # Our own work must not fill node 0, which the advice goes by.
    mount -t tmpfs -o size=16M none /var/lib
    echo 0 > /proc/sys/kernel/numa_balancing
    install "${binary%/*}/tests/placed" /tmp
    date -s '2026-03-01 03:11:00' > /dev/null
    "$1"
    sleep 3
    start_agent
    await has_facts_of_placed
    "$binary" explain --start=03:00 > before.txt
    scrape before
    step_clock 600
    "${@:2}" sh -ec "$(sed -n '/^ \{10\}[a-z]/p' before.txt | head -n 1)" > fix.txt
    step_clock 600
    await has_samples_since "$(awk '$1 == "op" { sum += $4 } END { print sum }' $truth)"
    "$binary" explain --format=json --start=03:30 > after.json
    "$binary" diff --format=json --start=03:30 --baseline.start=03:00 --baseline.end=03:20 > diff.json
    curl -sSf -o routed.json "$url/v1/explain?start=03:00&end=03:20"
    stop_agent
    "$binary" explain --format=json --start=03:00 --end=03:20 > stored.json
}

start_placed() {
    mkdir /sys/fs/cgroup/db
    sh -c 'echo 0 > /sys/fs/cgroup/db/cgroup.procs; exec /tmp/placed 0 2' &
}

misplaced_cgroup() {
    follow_advice start_placed env
    timeout 8 "$binary" stat --explain --period=65536 -o stat.txt -- /tmp/placed 0 2 || true
}

# With node 0 full of work, the threads cannot go there.
start_crowded() {
    echo +cpuset > /sys/fs/cgroup/cgroup.subtree_control
    start_placed
    echo 0 > $cpus/cpu1/online # QEMU loses ticks, which would pass for idle time
    burn 0
}

misplaced_pages() { follow_advice start_crowded env; }

in_systemd() { nsenter --target "$(pgrep -xo systemd)" --pid --mount "$@"; }

start_unit() {
    mkdir /run/units
    printf '[Unit]\nDefaultDependencies=no\n[Service]\nExecStart=/tmp/placed 0 2\n' \
        > /run/units/db.service
    container=guest SYSTEMD_UNIT_PATH=/run/units: SYSTEMD_GENERATOR_PATH=/run/none \
        unshare --pid --fork --mount-proc /lib/systemd/systemd --unit=db.service 2> systemd.log &
    await pgrep -x placed > /dev/null
}

misplaced_unit() { follow_advice start_unit in_systemd; }

tenants_on_version_1() {
    umount /sys/fs/cgroup
    mount -t cgroup -o perf_event none /sys/fs/cgroup
    tenants
}

doctors() {
    local as_user=(setpriv --reuid=1000 --regid=1000 --clear-groups)
    local doctor=(/tmp/ibs_exporter doctor --format=json --config.file=/tmp/config.yaml)
    install "$binary" config.yaml /tmp
    "${doctor[@]}" --require=ibs > root.json
    for capability in perfmon sys_admin; do
        "${as_user[@]}" --{inh,ambient}-caps=+$capability "${doctor[@]}" > $capability.json
    done
    echo 'op blanked data3=0x20001 lin=0x1000' > /sys/kernel/debug/ibs_model/table
    "${doctor[@]}" > blanked.json
}

"$2"
