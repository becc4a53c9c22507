"""The agent's counters, against perf and /proc/vmstat.

This machine may have no PMU, so the made-up uncore and PEBS PMUs lead to the kernel's cpu-clock,
which counts a billion a second.
"""

import os
import pathlib
import subprocess

import pytest

from tests.support import faults, pmus
from tests.support.agent import BINARY, background, burning, needs_perf, run, tool, wait_for
from tests.support.machine import Machine
from tests.support.metrics import Metrics
from tests.support.prometheus import assert_promtool_is_silent
from tests.support.stream import held_windows

pytestmark = needs_perf
needs_msr = pytest.mark.skipif(not os.path.exists("/sys/bus/event_source/devices/msr"),
                               reason="no msr PMU")
SOFTWARE = 1
IGNORED = {"event": "config1:0-13", "umask": "config1:16-27", "rdwrmask": "config2:0-1",
           "ldlat": "config2:0-15"}


def read_now(agent):
    """A pause takes a last reading, and then the totals stand still."""
    assert run("pause", agent.control).returncode == 0
    agent.wait_for_windows(2)
    return agent.metrics()


def two_sockets(tmp_path, **cpu):
    machine = Machine(tmp_path / "machine", "0-7")
    machine.set_cpu(**cpu)
    for node in range(4):
        machine.add_node(node, [2 * node, 2 * node + 1], socket=node // 2)
    return machine


def start_on(start, machine, collectors):
    return start(*machine.flags, env=machine.env, config=f"collectors: {{{collectors}}}")


@pytest.mark.alone
def test_page_faults_agree_with_perf_and_vmstat(start):
    agent = start(config="cpus: all")
    before, kernel_before = read_now(agent), faults.vmstat()
    run("resume", agent.control)
    subprocess.run(faults.COMMAND, check=True)
    by_perf, _ = faults.perf_stat("page-faults", "-a", "--", *faults.COMMAND)
    for _ in range(4):
        subprocess.run(faults.COMMAND, check=True)
    counted = (read_now(agent).sum("ibs_events_total", event="page-faults")
               - before.sum("ibs_events_total", event="page-faults"))
    assert counted == pytest.approx(faults.vmstat() - kernel_before, rel=0.02)
    assert min(counted / 6, by_perf) > faults.PAGES
    assert agent.metrics().state("counters") == ("paused", "lease")


@needs_msr
@pytest.mark.alone
def test_the_tsc_counts_and_windows_add_up_to_the_totals(start, tmp_path):
    agent = start(config="collectors: {counters: [msr/tsc/, 'faults/name=mine/', cs:u]}")
    assert agent.metrics().state("counters") == ("running", "ok")
    assert set(agent.metrics().by("ibs_event_running_ratio", "event")) == \
        {"msr/tsc/", "mine", "cs:u"}
    agent.wait_for_windows(15)
    assert_promtool_is_silent(agent.metrics().text)
    totals = read_now(agent)
    wait_for(lambda: agent.metrics().sum("ibs_event_running_ratio") is None)

    nodes = [node for window in held_windows(agent) for event in window.events
             for node in event.nodes if event.event == "msr/tsc/"]
    ticks = sum(node.count for node in nodes)
    assert ticks == totals.sum("ibs_events_total", event="msr/tsc/")
    perf_ticks, perf_ns = faults.perf_stat("msr/tsc/", "-a", "sleep", "0.5")
    assert ticks / sum(node.running_nano for node in nodes) == pytest.approx(perf_ticks / perf_ns,
                                                                             rel=0.02)

    assert run("watch", "--history", f"--output={tmp_path}/saved", agent.url).returncode == 0
    saved = Metrics(run("report", "--format=prometheus", tmp_path / "saved").stdout)
    assert saved.by("ibs_events_total", "event") == totals.by("ibs_events_total", "event")
    assert f"{ticks:,}  msr/tsc/" in run("report", tmp_path / "saved").stdout


@needs_msr
@pytest.mark.alone
def test_the_frequency_is_aperf_over_mperf_times_the_tsc(start, tmp_path):
    machine = Machine(tmp_path / "machine", "0")
    number = pathlib.Path("/sys/bus/event_source/devices/msr/type").read_text().strip()
    pmus.add_pmu(machine, "msr", number, {"event": "config:0-63"},
                 dict.fromkeys(("aperf", "mperf", "tsc"), "event=0x00"))
    agent = start_on(start, machine, "counters: auto")
    agent.wait_for_windows(15)
    ticks, nanoseconds = faults.perf_stat("msr/tsc/", "-a", "sleep", "0.5")
    assert agent.metrics().sum("ibs_cpu_frequency_hertz", cpu_node=0) == pytest.approx(
        ticks / nanoseconds * 1e9, rel=0.02)
    assert agent.metrics().state("counters") == ("running", "ok")


def test_a_virtual_machine_keeps_to_software_events_and_says_so(start, tmp_path):
    metrics = start_on(start, two_sockets(tmp_path, flags="hypervisor"), "").metrics()
    assert metrics.state("counters") == ("running", "virtual_machine")
    assert metrics.state("uncore") == ("unsupported", "virtual_machine")
    assert set(metrics.by("ibs_events_total", "event")) == {
        "page-faults", "major-faults", "context-switches", "cpu-migrations"}
    assert set(metrics.by("ibs_events_total", "cpu_node")) == {"0", "1", "2", "3"}
    assert "ibs_cpu_frequency_hertz" not in metrics.text


def test_an_event_of_another_machine_is_no_error(start, tmp_path):
    agent = start_on(start, two_sockets(tmp_path), "counters: [faults, amd_df/event=1/]")
    assert agent.metrics().state("counters") == ("partial", "no_event")
    assert set(agent.metrics().by("ibs_events_total", "event")) == {"faults"}


def bytes_each_second(agent):
    """By kind, socket and direction, from the stream. The totals must be its sum."""
    wait_for(lambda: agent.metrics().state("uncore")[0] == "running")
    agent.wait_for_windows(20)
    totals, sums = read_now(agent), {}
    windows = held_windows(agent)
    for window in windows:
        for kind, flows in (("dram", window.dram), ("link", window.links)):
            for flow in flows:
                place = kind, flow.socket, flow.direction
                sums[place] = sums.get(place, 0) + flow.bytes
    for (kind, socket, direction), total in sums.items():
        assert totals.sum(f"ibs_{kind}_bytes_total", socket=socket, direction=direction) == total
    nanoseconds = sum(node.enabled_nano for window in windows for event in window.events
                      for node in event.nodes if event.event == "cs" and node.cpu_node == 0) / 2
    assert sum(window.counted_nano for window in windows) == pytest.approx(nanoseconds, rel=0.1)
    return {place: total / nanoseconds for place, total in sums.items()}


@pytest.mark.alone
def test_zen_2_gives_only_both_directions_once_for_each_socket(start, tmp_path):
    machine = two_sockets(tmp_path, family=0x17, model=0x31)
    pmus.add_pmu(machine, "amd_df", SOFTWARE, IGNORED, cpumask="0,4")
    agent = start_on(start, machine, "counters: [cs, amd_df/event=7/], samplers: off")
    assert bytes_each_second(agent) == pytest.approx(
        {(kind, socket, direction): rate for socket in (0, 1)
         for kind, direction, rate in (("dram", "both", 8 * 64), ("link", "out", 4 * 32))}, rel=0.1)
    # Its socket has two nodes.
    assert list(agent.metrics().by("ibs_events_total", "cpu_node",
                                   event="amd_df/event=7/")) == ["unknown"]


@pytest.mark.alone
def test_channels_add_up_by_socket(start, tmp_path):
    machine = two_sockets(tmp_path)
    for channel, cpu in ((0, 0), (1, 0), (2, 0), (12, 4)):
        pmus.add_pmu(machine, f"amd_umc_{channel}", SOFTWARE, IGNORED, cpumask=cpu)
    assert bytes_each_second(start_on(start, machine, "counters: [cs]")) == pytest.approx(
        {("dram", socket, direction): 64 * channels for socket, channels in ((0, 3), (1, 1))
         for direction in ("read", "write")}, rel=0.1)


def test_a_channel_that_does_not_open_gives_no_bandwidth(start, tmp_path):
    machine = two_sockets(tmp_path)
    pmus.add_pmu(machine, "amd_umc_0", SOFTWARE, IGNORED, cpumask=0)
    pmus.add_pmu(machine, "amd_umc_1", 4000, IGNORED, cpumask=0)
    agent = start_on(start, machine, "")
    agent.wait_for_windows(15)
    assert agent.metrics().sum("ibs_collector_up", collector="uncore") == 0
    assert "ibs_dram_bytes_total" not in agent.metrics().text


@pytest.mark.parametrize("cpu, reason", [({"family": 0x1b, "model": 1}, "unknown_cpu"),
                                         ({"family": 0x19, "model": 0x61}, "unknown_cpu"),
                                         ({"vendor": "GenuineIntel"}, "no_pmu")])
def test_a_model_that_the_table_lacks_is_unsupported(start, tmp_path, cpu, reason):
    machine = two_sockets(tmp_path, **cpu)
    pmus.add_pmu(machine, "amd_df", SOFTWARE, IGNORED, cpumask="0,4")
    metrics = start_on(start, machine, "").metrics()
    assert metrics.state("uncore") == ("unsupported", reason)
    assert "ibs_dram" not in metrics.text and "ibs_link" not in metrics.text


@pytest.mark.alone
def test_pebs_runs_on_both_kinds_of_core_and_steps_aside(start, tmp_path):
    machine = Machine(tmp_path / "machine")
    machine.set_cpu("GenuineIntel", 6, 0x97)
    for process in ("self", "sys"):
        (machine.folder / "proc" / process).symlink_to(f"/proc/{process}")
    pmus.add_pmu(machine, "cpu_core", SOFTWARE, IGNORED, pmus.LOADS_WITH_AUX, cpus="0")
    pmus.add_pmu(machine, "cpu_atom", SOFTWARE, IGNORED, pmus.LOADS, cpus="1")
    agent = start_on(start, machine, "ibs: {yield_to: [sleep]}, counters: off")
    with burning(0):
        wait_for(lambda: agent.metrics().sum("ibs_samples_total", sampler="mem-loads"))
    metrics = agent.metrics()
    assert metrics.by("ibs_sampler_cpus", "sampler", state="attached") == {"mem-loads": 2}
    assert metrics.by("ibs_memory_ops_total", "op") == {"load": 0}
    assert metrics.sum("ibs_samples_invalid_total") == 0

    # The made-up /proc must know the process before it becomes the profiler.
    with background("taskset", "-c", "0", "sh", "-c", "read go; exec sleep 60",
                    stdin=subprocess.PIPE) as profiler:
        (machine.folder / f"proc/{profiler.pid}").symlink_to(f"/proc/{profiler.pid}")
        profiler.stdin.close()
        wait_for(lambda: agent.metrics().state("samplers") == ("paused", "yield"))
    wait_for(lambda: agent.metrics().state("samplers")[0] == "running")


def test_any_event_can_be_a_sampler(start):
    agent = start(config="collectors: {samplers: ['faults/period=50/u', msr/tsc/]}")
    subprocess.run(faults.COMMAND, check=True)
    metrics = read_now(agent)
    assert metrics.by("ibs_sampler_period", "sampler") == {"faults/period=50/u": 50}
    assert metrics.sum("ibs_sampled_events_total", mode="kernel") == 0
    assert metrics.sum("ibs_sampled_events_total", mode="user") > 0


def test_stat_borrows_the_hardware(start):
    agent = start()
    script = f"{tool('curl')} -s --noproxy '*' {agent.url}/metrics"
    during = subprocess.run([BINARY, "stat", agent.control, "sh", "-c", script], text=True,
                            capture_output=True, check=True)
    assert Metrics(during.stdout).state("counters") == ("paused", "lease")
    wait_for(lambda: agent.metrics().state("counters")[0] == "running")
