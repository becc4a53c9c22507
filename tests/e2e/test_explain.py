"""`explain` on modelled hosts: each kind of finding, its fix, and when it must say nothing."""

import json
import os
import subprocess

import pytest

from tests.support import hosts
from tests.support.agent import DEMO, data_file, needs_perf, run, wait_for
from tests.support.hosts import (LOCAL, REMOTE, Host, ask, caches, contended, cost_of, dram, group,
                                 stream)

POD = "/kubepods/pod00000000-0000-0000-0000-000000000007"
VM = "/machine.slice/machine-qemu\\x2d3\\x2dweb.scope"
JOB = "/system.slice/slurmstepd.scope/job_42"
FILE = {"data": "/var/lib/db/index", "mapping": "/var/lib/db/index"}
WALKS = [*caches(), dram(0.001), stream("l1", 0.005, 0, walk=90)]
SPREAD = [*caches(), dram(0.001), stream("near_cache", 0.002, hosts.OTHER_L3)]
NEIGHBOURS = [group([*caches(n), dram(0.002, n)], f"/system.slice/n{n}.service") for n in (0, 1)]


def misplaced(names=(), **options):
    streams = [*caches(1), dram(0.0016, 1, 0, **dict(names)), dram(0.0004, 1)]
    return group(streams, **{"resident": {0: 38, 1: 2}, **options})


def tiered(share, **options):
    return group([*caches(), dram(0.002 * (1 - share)),
                  stream("cxl", 0.002 * share, hosts.SLOW, 0, 2)], **options)


@pytest.fixture
def explain(tmp_path):
    def explained(one, host=None, flags=(), **facts):
        host = (host or Host()).runs([one, *NEIGHBOURS], **facts)
        return host.explain(tmp_path / "host", *flags)
    return explained


def only_finding(answer, kind):
    assert [finding["kind"] for finding in answer["findings"]] == [kind], answer["set_aside"]
    return answer["findings"][0]


def test_misplaced_promises_what_the_model_would_save(explain, tmp_path):
    one = misplaced(cgroup=POD, pod="postgres-0")
    finding = only_finding(explain(one), "misplaced")
    saved = (0.0016 - 0.0004) * (REMOTE - LOCAL)  # its local loads become remote
    assert abs(finding["saving_share"] - saved / cost_of(one["streams"])) < finding["saving_margin"]
    assert finding["saving_cycles_per_second"] == pytest.approx(saved * one["ops"], rel=0.3)
    assert (finding["cgroup"], finding["name"]) == (POD, "prod/postgres-0")
    text = " ".join(run("explain", tmp_path / "host").stdout.split())
    assert "1. prod/postgres-0 runs on node 1, but" in text and "cheaper than moving 38 GiB" in text
    assert "saves at most" in text and "single-numa-node" in text


@pytest.mark.parametrize("options, facts, command", [
    ({}, {}, "systemctl set-property --runtime -- db.service AllowedCPUs=0-31"),
    ({}, {"idle": {0: 1}},
     "systemctl set-property --runtime -- db.service AllowedCPUs=32-63 AllowedMemoryNodes=1"),
    ({}, {"has_facts": False}, "systemctl set-property --runtime -- db.service "
                               'AllowedCPUs="$(cat /sys/devices/system/node/node0/cpulist)"'),
    ({}, {"cgroup_layout": 2}, "echo 0-31 > /sys/fs/cgroup/perf_event/system.slice/db.service/"),
    ({"cgroup": "/batch"}, {}, "echo 0-31 > /sys/fs/cgroup/batch/cpuset.cpus"),
    ({"cgroup": "/batch", "has_cpuset": False}, {"idle": {0: 1}},
     "find /sys/fs/cgroup/batch -name cgroup.threads -exec cat {} + | xargs -r -n 1 taskset -p -c "
     "32-63; find /sys/fs/cgroup/batch -name cgroup.procs -exec cat {} + | "
     "xargs -r -I PID migratepages PID all 1"),
    ({"cgroup": f"/docker/{'ab' * 32}"}, {}, "docker update --cpuset-cpus=0-31 abababababab"),
    ({"cgroup": VM}, {}, f"[ -d '/sys/fs/cgroup{VM}' ] && "
                         "for vcpu in $(seq 0 $(($(virsh vcpucount --active --live --domain 3)"),
    ({"cgroup": "/"}, {}, '[ "$(cat /proc/4242/comm)" = server ] && taskset -a -p -c 0-31 4242'),
    ({"cgroup": JOB}, {}, ""), ({"cgroup": POD}, {}, "")], ids=lambda value: str(value)[:40])
def test_each_manager_gets_its_own_fix(explain, options, facts, command):
    if facts.get("cgroup_layout"):
        options, command = {"has_cpuset": False}, command.replace("echo 0-31 >", "find")[:-1]
    finding = only_finding(explain(misplaced(**options), **facts), "misplaced")
    assert finding["fixes"][0].get("command", "")[:len(command) or None] == command
    assert ("samples alone" in finding["summary"]) == ("has_facts" in facts)
    assert ("--mem-bind=local" in finding["fixes"][0]["text"]) == (options.get("cgroup") == JOB)
    assert ("cannot see how the guest" in finding["summary"]) == (options.get("cgroup") == VM)


def test_a_name_is_one_word_for_the_shell_and_inert_in_a_terminal(explain, tmp_path):
    name = "a b'$(touch made)`touch made`;\"*é"
    fix = only_finding(explain(misplaced(cgroup=f"/{name}", has_cpuset=False)),
                       "misplaced")["fixes"]
    (tmp_path / "find").write_text('#!/bin/sh\nprintf %s "$1" > argument\n')
    (tmp_path / "find").chmod(0o755)
    subprocess.run(["sh", "-c", fix[0]["command"]], cwd=tmp_path, check=True,
                   env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    assert (tmp_path / "argument").read_text() == f"/sys/fs/cgroup/{name}"
    assert not (tmp_path / "made").exists()

    finding = only_finding(explain(misplaced(cgroup="/a\x1b[2J\nb"), Host(detail=False)),
                           "misplaced")
    assert "command" not in finding["fixes"][0]
    assert "/a\\x1b[2J\\x0ab runs" in run("explain", tmp_path / "host").stdout


def test_false_and_true_sharing_name_the_fields_and_their_lines(explain):
    finding = only_finding(explain(group([*caches(), dram(0.001), *contended(0.001, (0, 8))])),
                           "false_sharing")
    for words in ("stats.hits (+0)", "stats.misses (+8)", "index.c:71", "index.c:88"):
        assert words in finding["summary"]
    assert finding["saving_share"] == pytest.approx(0.33 / (0.33 + 0.4 + 0.418), abs=0.06)
    finding = only_finding(explain(group([*caches(), dram(0.001), *contended(0.001, (0, 0))])),
                           "true_sharing")
    assert "Padding will not help" in finding["fixes"][0]["text"]


def test_cache_spread_tlb_pressure_and_slow_tier(explain):
    finding = only_finding(explain(group(SPREAD, busy=3)), "cache_spread")
    assert finding["fixes"][0]["command"].endswith("AllowedCPUs=0-7")
    assert finding["saving_share"] == pytest.approx(0.42 / cost_of(SPREAD), abs=0.06)

    finding = only_finding(explain(group(WALKS), huge_pages=1), "tlb_pressure")
    assert finding["saving_share"] == pytest.approx(0.45 / cost_of(WALKS), abs=0.06)
    assert finding["fixes"][0]["command"].startswith("echo madvise > ")
    assert "always" not in json.dumps(finding)

    finding = only_finding(explain(tiered(0.5), Host(has_slow_node=True), numa_balancing=1),
                           "slow_tier")
    assert finding["fixes"][-1]["command"] == "sysctl kernel.numa_balancing=3"


def batch(share, latency):
    return [
        group([*caches(), dram(0.002, latency=latency)]),
        group([*caches(), dram(share, latency=latency)], "/system.slice/backup.service", busy=6),
        NEIGHBOURS[1]]


def test_a_noisy_neighbour_is_found_for_its_victim_too(tmp_path):
    host = Host().runs(batch(0.0002, LOCAL), 20).runs(batch(0.01, 700))
    for flags in ([], ["--group=db.service"]):
        answer = host.explain(tmp_path / "host", *flags)
        finding = only_finding(answer, "noisy_neighbour")
        assert answer["verdict"] == "worse" and finding["name"] == "backup.service"
        assert [victim["name"] for victim in finding["victims"]] == ["db.service"]
        assert finding["saving_share"] == pytest.approx(0.6 / (1.4 + 0.418), abs=0.06)
        assert "not a proof" in finding["summary"]
        assert finding["fixes"][0]["command"].endswith("backup.service CPUQuota=300%")
    answer = host.explain(tmp_path / "host", "--group=n1.service")
    assert (answer["verdict"], answer["findings"]) == ("same", [])

    for later, verdict in ((batch(0.01, LOCAL), "worse"), (batch(0.0002, 700), "worse"),
                           (batch(0.0002, 250), "better")):
        answer = Host().runs(batch(0.0002, LOCAL), 20).runs(later).explain(tmp_path / "host")
        assert (answer["verdict"], answer["findings"]) == (verdict, [])


def on_both(*streams_of):
    return [one for cpu in (0, 1) for make in streams_of for one in [make(cpu)]]


# The group, the host's facts, and what is said instead.
SILENT = {
    "interleaved": (group([*caches(), dram(0.002), dram(0.002, 0, 1)]), {}, "evenly from 2 nodes"),
    "interleaved, on all nodes": (
        group(on_both(lambda n: dram(0.002, n, 0), lambda n: dram(0.002, n, 1))), {}, "evenly"),
    "shared by all nodes": (group(on_both(lambda n: dram(0.002, n, 0)), busy=24), {}, "Shard"),
    "shared, without facts": (
        group(on_both(lambda n: dram(0.002, n, 0))), {"has_facts": False}, "Shard"),
    "more CPUs than a node": (group(on_both(lambda n: dram(0.001, n, 0)), busy=40), {}, "larger"),
    "more memory than a node": (misplaced(resident={0: 120, 1: 90}), {"idle": {0: 1}}, "larger"),
    "the target is full": (misplaced(), {"idle": {0: 1}, "available": {1: 10}}, "too little free"),
    "the target spills": (misplaced(), {"idle": {0: 1}, "foreign": {1: 5000}}, "too little free"),
    "page cache": (misplaced(FILE), {}, "One copy"),
    "tmpfs": (misplaced({"data": "/dev/shm/a", "mapping": "/dev/shm/a"}), {}, "One copy"),
    "already bound": (misplaced(memory_nodes=0b10), {}, "bound to node 1 already"),
    "pinned by a device": (misplaced(pinned=True), {}, "device"),
    "remote cache, not DRAM": (
        group([dram(0.001), stream("remote_cache", 0.002, 500, 0, 1)], busy=40), {}, "no room"),
    "needs too many caches": (group(SPREAD, busy=28), {}, "no room"),
    "caches and memory on two nodes": (
        group(on_both(lambda n: dram(0.003, n), lambda n: stream("near_cache", 0.001, 260, n))), {},
        "several nodes"),
    "mostly on a node that is too small": (
        group([dram(0.0017, 1, 0), dram(0.0003)], busy=37, resident={0: 38}), {"idle": {1: 0}},
        "larger"),
    "within one cache already": (group(SPREAD, caches=1), {}, "one L3 cache already"),
    "walks in files": (group([{**one, **FILE} for one in WALKS]), {}, "mapped files"),
    "walks on huge pages": (group([{**one, "huge": True} for one in WALKS]), {}, None),
    "compaction stalls": (group(WALKS), {"compaction_stalls_per_second": 40}, "already stalls"),
    "few samples": (misplaced(busy=0.2), {}, None),
    "few DRAM loads": (group([dram(0.00002, 1, 0)], busy=60), {"has_facts": False}, None),
}


@pytest.mark.parametrize("case", SILENT)
def test_it_says_nothing_where_advice_would_be_wrong(explain, case):
    one, facts, instead = SILENT[case]
    answer = explain(one, **facts)
    assert answer["findings"] == []
    assert [instead in aside["reason"] for aside in answer["set_aside"]] == [True] * bool(instead)


def commands_of(answer):
    return [fix["command"].split(" ", 4)[-1] for finding in answer["findings"]
            for fix in finding["fixes"] if fix.get("command", "").startswith("systemctl")]


def test_a_fix_fits_the_busiest_moment_and_not_the_last(tmp_path):
    host = Host().runs([group(SPREAD, busy=28)], 4).runs([group(SPREAD, busy=0.3)], 1)
    assert ask("explain", host.save(tmp_path / "burst"))["findings"] == []
    host = Host().runs([misplaced(), *NEIGHBOURS], 4, idle={0: 1}).runs([misplaced()], 1)
    assert commands_of(ask("explain", host.save(tmp_path / "full"))) == [
        "db.service AllowedCPUs=32-63 AllowedMemoryNodes=1"]

    ending = batch(0.01, 700)
    ending[1].update(busy=1.2, ops=1.2 * hosts.OPS_OF_CPU)
    host = Host().runs(batch(0.0002, LOCAL), 20).runs(batch(0.01, 700), 4).runs(ending, 1)
    answer = ask("explain", host.save(tmp_path / "quota"), f"--start={hosts.START + 1200}")
    assert commands_of(answer) == ["backup.service CPUQuota=300%"]


def test_room_is_promised_only_once(tmp_path):
    names = [f"/system.slice/s{n}.service" for n in range(3)]
    answer = Host().runs([group(SPREAD, name) for name in names]).explain(tmp_path / "caches")
    assert sorted(command.split("=")[1] for command in commands_of(answer)) == [
        "0-7", "16-23", "8-15"]
    host = Host().runs([*(misplaced(cgroup=name) for name in names), *NEIGHBOURS], idle={0: 5})
    answer = host.explain(tmp_path / "nodes")
    assert sorted(one["evidence"]["move"] for one in answer["findings"]) == ["pages", "threads"]
    assert "costlier groups" in answer["set_aside"][0]["reason"]


def test_two_fixes_of_one_group_agree_on_its_node(explain):
    one = group([*caches(1), dram(0.002, 1, 0), stream("near_cache", 0.002, hosts.OTHER_L3, 1)])
    assert commands_of(explain(one)) == [
        "db.service AllowedCPUs=0-31", "db.service AllowedCPUs=0-7"]


@pytest.mark.parametrize("facts, is_bound", [
    ({"resident": {0: 10, 2: 20}}, True), ({"resident": {0: 10, 2: 20}, "pinned": True}, False),
    ({"resident": {0: 10, 2: (0, 0, 20)}}, False), ({"resident": {0: 20, 1: 20, 2: 5}}, False)])
def test_only_its_own_movable_pages_are_bound_out_of_a_slow_tier(explain, facts, is_bound):
    answer = explain(tiered(0.5, **facts), Host(has_slow_node=True))
    only_finding(answer, "slow_tier")
    assert bool(commands_of(answer)) == is_bound


def test_a_login_session_is_never_pinned_whole(explain):
    one = misplaced(cgroup="/user.slice/user-1000.slice/session-3.scope")
    fix = only_finding(explain(one, Host(detail=False)), "misplaced")["fixes"][0]
    assert "command" not in fix and "numactl" in fix["text"]


def test_page_cache_is_told_by_the_facts_where_there_is_no_detail(explain):
    answer = explain(misplaced(resident={0: (0.1, 0, 38), 1: 2}), Host(detail=False))
    assert not answer["findings"] and "One copy" in answer["set_aside"][0]["reason"]
    only_finding(explain(misplaced(resident={0: (0.1, 38, 0), 1: 2}), Host(detail=False)),
                 "misplaced")


def test_memory_that_is_bound_elsewhere_is_misplaced(explain):
    assert only_finding(explain(misplaced(memory_nodes=0b01)), "misplaced")["evidence"]["move"] == \
        "threads"


def test_a_target_whose_channels_are_busy_promises_nothing(tmp_path):
    busy = [group([dram(0.004, n, latency=770)], f"/busy{n}") for n in (0, 1)]
    assert Host().runs([misplaced(), *busy]).explain(tmp_path / "host")["findings"] == []


def test_a_small_gap_within_a_socket_is_ranked_by_its_cycles(explain):
    one = group([*caches(1), dram(0.001, 1, 0, hosts.NEAR)])
    assert explain(one, Host(nodes_in_socket=2))["findings"] == []


def test_a_slow_tier_by_design_is_no_finding(explain):
    answer = explain(tiered(0.17, busy=20), Host(has_slow_node=True), demotes_pages=True)
    assert not answer["findings"] and "what such a tier is for" in answer["set_aside"][0]["reason"]


def test_it_waits_for_balancing_only_while_that_helps(tmp_path):
    def explained(shares):
        host = Host()
        for share in shares:
            one = group([*caches(1), dram(0.002 * share, 1, 0), dram(0.002 * (1 - share), 1)])
            host.runs([one, *NEIGHBOURS], 1, numa_balancing=1, migrated_pages_per_second=9000)
        return ask("explain", host.save(tmp_path / "host"))

    answer = explained((1, 0.95, 0.8, 0.6, 0.5))
    assert not answer["findings"] and "is falling" in answer["set_aside"][0]["reason"]
    assert "has not mended" in only_finding(explained([0.9] * 5), "misplaced")["summary"]


def test_last_night_is_judged_by_its_own_facts(tmp_path):
    host = Host().runs([misplaced(), *NEIGHBOURS], idle={0: 1}).runs([misplaced(), *NEIGHBOURS])
    moves = [only_finding(ask("explain", host.save(tmp_path / "host"), *flags), "misplaced")
             ["evidence"]["move"] for flags in (["--end=+5m"], host.last_epoch)]
    assert moves == ["pages", "threads"]


def test_with_nothing_to_report_it_says_what_it_could_see(explain, tmp_path):
    answer = explain(group([*caches(), dram(0.002)]), Host(zen=3, raw=False, detail=False))
    assert answer["verdict"] == "unknown" and not answer["findings"]
    assert [rule["kind"] for rule in answer["checked"]] == ["misplaced"]
    assert len(answer["not_checked"]) == 6
    assert 0.05 < answer["sensitivity"]["smallest_visible_share"] < 0.15
    text = " ".join(run("explain", tmp_path / "host").stdout.split())
    for words in ("Nothing was found", "Checked for threads far", "Zen 4", "raw registers",
                  "would have been seen"):
        assert words in text


def test_a_selection_that_matches_nothing_is_exit_1(explain, tmp_path):
    explain(misplaced())
    for flag, words in (("--group=db.servise", "db.service"), ("--baseline.offset=1d",
                                                               "Baseline:")):
        result = run("explain", tmp_path / "host", flag)
        assert (result.returncode, result.stdout) == (1, "") and words in result.stderr


@pytest.mark.parametrize("name", [
    "amd-2node-engsample-branchstack", "hybrid-rpl", "lost-samples-4.4", "pipe-features-6.12",
    "pebs-skx-2node-weightstruct", "pipe-no-attr-ids-4.14", "pipe-throttled-3.4", "raw-nonibs-3.4",
    "zstd2-sleep"])
def test_a_public_recording_gives_no_finding_and_no_change_from_itself(name):
    path = data_file(f"recordings/{name}.data")
    answer = ask("explain", path)
    assert (answer["verdict"], answer["findings"]) == ("unknown", [])
    assert not ask("diff", path, path, "--by=symbol")["changed"]


@needs_perf
def test_without_memory_samples_it_says_so(start, tmp_path):
    agent = start(config="collectors: {ibs: {backend: off}, samplers: [cpu-clock]}")
    wait_for(lambda: ask("explain", agent.control)["placement_facts"]
             if run("explain", agent.control).returncode == 0 else None)
    answer = ask("explain", agent.control)
    assert not answer["memory_samples"] and answer["observations"] and not answer["checked"]
    assert "no memory samples" in run("explain", agent.control).stdout
    assert agent.metrics().state("placement") == ("running", "ok")


def test_the_route_the_command_and_the_metric_agree(start, tmp_path):
    agent = start("--replay", DEMO, "--replay.loop", f"--control.socket={tmp_path}/socket",
                  config="window: 1s")
    wait_for(lambda: agent.metrics().sum("ibs_finding_saving_cycles_per_second"), 60)
    routed = json.load(agent.request("/v1/explain?limit=100"))
    local = ask("explain", f"--control.socket={tmp_path}/socket")
    assert routed.keys() == local.keys()
    exported = {(dict(labels)["cgroup"], dict(labels)["kind"])
                for name, labels in agent.metrics().series if name.startswith("ibs_finding")}
    assert exported & {(one["cgroup"], one["kind"]) for one in routed["findings"]} \
        & {(one["cgroup"], one["kind"]) for one in local["findings"]}
    assert agent.request("/v1/explain?process=a").status == 403
    assert agent.request("/v1/explain?baseline.ofset=1h").status == 400
