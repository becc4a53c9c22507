"""Real cgroups of this kernel, sampled by cpu-clock."""

import collections
import json
import os
import pathlib
import signal
import time

import pytest

from tests.support import pmus
from tests.support.agent import DEMO, IS_SANITIZED, background, needs_perf, run, tool, wait_for
from tests.support.cgroups import WORKLOAD
from tests.support.machine import Machine
from tests.support.metrics import Metrics
from tests.support.prometheus import assert_promtool_is_silent
from tests.support.stream import add_up_groups, held_windows, protobuf_families

pytestmark = needs_perf

UID = "1111aaaa-2222-3333-4444-555555555555"
STATIC = "0123456789abcdef" * 2
ID, OTHER_ID = "ab" * 32, "cd" * 32


def config(settings="", period=1_000_000):
    return (f"collectors: {{ibs: {{backend: off}}, samplers: ['cpu-clock/period={period}/']}}\n"
            f"attribution: {{cgroups: {{{settings}}}}}\n")


def groups(agent, cgroups):
    agent.wait_for_windows(3)
    return {labels.pop("cgroup").removeprefix(f"{cgroups.root}/"):
            {name: text for name, text in labels.items() if text}
            for labels, _ in agent.metrics().select("ibs_cgroup_info")
            if cgroups.root in labels["cgroup"]}


def test_leaves_fold_into_their_pod_vm_job_container_or_unit(start, cgroups, tmp_path):
    (tmp_path / f"pods/shop_db-0_{UID}").mkdir(parents=True)
    agent = start(config=config(f"pod_logs: {tmp_path}/pods"))
    sliced = f"kubepods.slice/kubepods-burstable-pod{UID.replace('-', '_')}.slice"
    named = {"type": "pod", "pod_uid": UID, "pod_name": "db-0", "pod_namespace": "shop"}
    layouts = {
        sliced: (named, [f"cri-containerd-{ID}.scope", f"cri-containerd-{OTHER_ID}.scope"]),
        f"kubepods/pod{UID}": (named, [ID, OTHER_ID]),
        f"kubepods/pod{STATIC}": ({"type": "pod", "pod_uid": STATIC}, [ID]),
        r"machine.slice/machine-qemu\x2d1\x2dweb.scope": (
            {"type": "vm", "vm": "web"}, [f"libvirt/vcpu{n}" for n in range(64)]),
        "system.slice/n1_slurmstepd.scope/job_7": (
            {"type": "job", "slurm_job": "7"}, [f"step_0/user/task_{n}" for n in range(128)]),
        "system.slice/slurmstepd.scope/s5K1KKYAYG5D00": (
            {"type": "job", "slurm_job": "s5K1KKYAYG5D00"}, ["step_0"]),
        "pbs_jobs.service/jobid/12.head": ({"type": "job"}, ["", "task"]),
        "pbs_jobs.service/jobid/13.head": ({"type": "job"}, [""]),
        f"system.slice/docker-{ID}.scope": ({"type": "container"}, ["init.scope"]),
        "system.slice/nginx.service": ({"type": "unit"}, ["workers"]),
        "plain/leaf": ({"type": "other"}, [""]),
    }
    for group, (_, leaves) in layouts.items():
        cgroups.visit([f"{group}/{leaf}" for leaf in leaves], max(0.003, 0.05 / len(leaves)))
    assert groups(agent, cgroups) == {group: info for group, (info, _) in layouts.items()}


def test_pods_get_their_names_where_only_root_may_list_the_logs(start, cgroups, tmp_path):
    logs = tmp_path / f"pods/shop_db-0_{UID}/server"
    logs.mkdir(parents=True)
    (tmp_path / "containers").mkdir()
    (tmp_path / f"containers/db-0_shop_server-{ID}.log").symlink_to(logs / "0.log")
    os.chown(tmp_path / "pods", 4201, 4201)
    os.chmod(tmp_path / "pods", 0o750)
    agent = start(config=config(f"pod_logs: {tmp_path}/pods/"))
    cgroups.visit([f"pod{UID}"], 0.05)
    assert groups(agent, cgroups) == {f"pod{UID}": {"type": "pod", "pod_uid": UID,
                                                    "pod_name": "db-0", "pod_namespace": "shop"}}


def test_a_pod_whose_name_comes_late_stays_one_row(start, cgroups, tmp_path):
    agent = start(config=config(f"pod_logs: {tmp_path}"))
    cgroups.start(f"pod{UID}", WORKLOAD, "mix", 30)
    wait_for(lambda: groups(agent, cgroups))
    (tmp_path / f"shop_db_{UID}").mkdir()
    rows = wait_for(lambda: (found := json.load(agent.request(f"/v1/top?cgroup={cgroups.root}")))
                    and "shop/db" in str(found) and found["rows"])
    assert len(rows) == 1


def test_a_recording_finds_the_busy_group_behind_thousands_of_others(cgroups, tmp_path):
    data = tmp_path / "perf.data"
    with background(tool("perf"), "record", "-q", "-N", "-B", "-a", "--all-cgroups", "-e",
                    "cpu-clock", "-c", 100000, "-o", data, "--synth=cgroup") as perf:
        wait_for(lambda: data.exists() and data.stat().st_size)
        cgroups.visit([f"gone{n}" for n in range(4500)], 0.0002, remove=True)
        cgroups.work("db")
        perf.send_signal(signal.SIGINT)
        perf.wait(20)
    rows = json.loads(run("report", "--by=cgroup", "--format=json", data).stdout)["rows"]
    assert f"{cgroups.root}/db" in [row["cgroup"] for row in rows[:4]]


def test_rules_come_first_and_leaf_folds_nothing(start, cgroups):
    agent = start(config=config(
        "group: leaf, rules: [{match: '(/ibstest[0-9]+)/batch/([^/]+)', name: '$1/of-$2'},"
        " {match: 'ibstest[0-9]+/pool'}]"))
    cgroups.visit(["batch/a/1", "batch/a/2", "pool/x", "pooled", "a.service/x"], 0.05)
    assert set(groups(agent, cgroups)) == {"of-a", "pool", "pooled", "a.service/x"}


@pytest.mark.parametrize("rule, cause", [
    ("{name: a}", "needs a match"), ("{match: '(a'}", "no regular expression"),
    ("{match: a, name: $1}", "$0 to $0"), ("{match: '((a{99}){99}){99}'}", "too deeply"),
    ("{match: '(.{0,255}){0,255}'}", "too deeply")])
def test_a_bad_rule_is_named(rule, cause):
    result = run("check-config", "-", input=config(f"rules: [{rule}]"))
    assert result.returncode == 2 and cause in result.stderr


def test_a_short_job_is_counted_whole_from_its_created_time_and_lingers(start, cgroups):
    agent, label = start(config=config("linger: 3s")), f"{cgroups.root}/job"
    began = time.time()
    used = os.wait4(cgroups.start("job", WORKLOAD, "mix", 0.5).pid, 0)[2]
    ended = time.time()
    cgroups.remove("job")
    assert "job" in groups(agent, cgroups)
    # cpu-clock also counts the time that a hypervisor steals.
    seconds = agent.metrics().sum("ibs_cgroup_sampled_events_total", cgroup=label) / 1e9
    assert 0.85 * (used.ru_utime + used.ru_stime) < seconds < 1.05 * (ended - began)
    created, = (series.counter.created.seconds + series.counter.created.nanos / 1e9
                for family in protobuf_families(agent) for series in family.series
                if family.name == "ibs_cgroup_samples_total" and series.labels[1].value == label)
    assert began - 0.5 < created < ended
    wait_for(lambda: "job" not in groups(agent, cgroups))


def test_the_limit_holds_and_places_do_not_change_hands_at_once(start, cgroups):
    agent = start(config=config("limit: 4"))
    cgroups.visit([f"idle{n}" for n in range(6)], 0.02)
    cgroups.visit(["busy"], 0.3)
    assert "busy" not in groups(agent, cgroups)
    assert len(agent.metrics().select("ibs_cgroup_info")) == 4 + 2
    assert agent.metrics().by("ibs_cgroup_samples_total", "cgroup")["other"] > 200


def test_many_cgroups_leave_descriptors_memory_and_series_bounded(start, cgroups):
    agent = start(config=config(period=100_000))
    process = pathlib.Path(f"/proc/{agent.process.pid}")

    def usage():
        agent.wait_for_windows(3)
        return len(os.listdir(process / "fd")), int((process / "statm").read_text().split()[1]) * 4

    descriptors = usage()[0]
    cgroups.visit([f"kept{n}" for n in range(750)], 0.0005)
    kilobytes = usage()[1]
    cgroups.visit([f"gone{n}" for n in range(10_000)], 0.0002, remove=True)
    after = usage()
    assert after[0] <= descriptors + 2
    # The open minute keeps up to 4,096 of them, with their processes and functions.
    assert after[1] < kilobytes + 18 * 1024 or IS_SANITIZED  # which holds what is freed
    samples = agent.metrics().by("ibs_cgroup_samples_total", "cgroup")
    assert len(samples) == 320 + 2
    assert samples["other"] > 10_000 > 20 * samples["unknown"]


def test_groups_add_up_to_the_nodes_in_each_window_and_to_the_totals(start, cgroups):
    agent = start(config=config())
    for name in "abc":
        cgroups.work(name, 0.25)
    agent.wait_for_windows(3)
    windows = held_windows(agent)
    totals = add_up_groups(windows)
    scraped = agent.metrics().by("ibs_cgroup_samples_total", "cgroup")
    for label in (f"{cgroups.root}/{name}" for name in "abc"):
        assert totals[label] == scraped[label] > 50


def test_odd_names_give_valid_distinct_labels_and_inert_text(start, cgroups):
    agent = start(config=config())
    names = ['a"b', "a\\b", "a\udcffb", "a\udcfeb", "a\\xffb", "<script>", "\x1b[2J", "é",
             "/".join(["x" * 250] * 3) + "1", "/".join(["x" * 250] * 3) + "2"]
    for name in names:
        cgroups.work(name, 0.05)
    assert len(groups(agent, cgroups)) == len(names)
    assert_promtool_is_silent(agent.metrics().text)
    rows = json.load(agent.request("/v1/top?limit=100"))["rows"]
    assert len([row for row in rows if cgroups.root in row["cgroup"]]) == len(names)
    assert "\x1b" not in agent.metrics().text + "".join(row["cgroup"] for row in rows)


def test_turned_off_there_are_no_series_and_no_ranking(start):
    agent = start(config=config("enabled: false"))
    agent.wait_for_windows(2)
    assert "ibs_cgroup" not in agent.metrics().text
    assert agent.request("/v1/top").status == 403


@pytest.mark.parametrize("model", [pmus.rome, pmus.turin])
@pytest.mark.alone
def test_eight_nodes_and_all_groups_give_at_most_7500_series_as_doctor_says(start, tmp_path, model):
    machine = Machine(tmp_path / "machine", online="0-7")
    model(machine)
    cpuinfo = (machine.folder / "proc/cpuinfo").read_text()
    machine.write("proc/cpuinfo", cpuinfo.replace("fpu", "ibs aperfmperf"))
    machine.add_ibs_pmu("cnt_ctl")
    pmus.add_pmu(machine, "msr", 4050, {"event": "config:0-63"},
                 {"tsc": "event=0", "aperf": "event=1", "mperf": "event=2"})
    for node in range(8):
        machine.add_node(node, [node], socket=node // 4, distance=" ".join(["12"] * 8))
    env = machine.env | {"MANY_CPUS_STAND_IN": "1"}
    count = json.loads(run("doctor", "--format=json", *machine.flags, env=env).stdout)["series"]
    agent = start(*machine.flags, env=env)
    agent.wait_for_windows(15)
    metrics = agent.metrics()
    assert [metrics.state(name)[0] for name in ("ibs", "counters", "uncore")] == ["running"] * 3
    of_each_group = sum(("cgroup", "other") in labels for _, labels in metrics.series)
    # The peak gauges need samples, and the frequency needs counts.
    assert 0 <= count["without_cgroups"] - len(metrics.series) <= 3 * 8
    findings, resident = 20, 32 * 8
    assert count["at_most"] == \
        count["without_cgroups"] + 320 * of_each_group + findings + resident <= 7500


def test_a_recordings_groups_have_the_same_loads_as_its_histograms():
    metrics = Metrics(run("report", "--format=prometheus", DEMO).stdout)
    cycles = metrics.by("ibs_cgroup_load_cycles_total", "cgroup")
    assert sum(cycles.values()) == metrics.sum("ibs_load_latency_cycles_sum")
    assert metrics.sum("ibs_cgroup_loads_total", served_by="remote_dram") == \
        metrics.sum("ibs_load_latency_cycles_count", source="remote_dram")
    assert metrics.sum("ibs_cgroup_hitm_loads_total") == metrics.sum("ibs_hitm_loads_total")
    rows = json.loads(run("report", "--by=cgroup", "--format=json", DEMO).stdout)["rows"]
    assert [(row["cgroup"], row["weight"]) for row in rows] == \
        (+collections.Counter(cycles)).most_common()
