import mmap
import os
import pathlib
import time

import pytest

from tests.support.agent import (WITHOUT_CAPABILITIES, burning, needs_perf, needs_root, run, sysctl,
                                 wait_for)
from tests.support.machine import Machine

CPU_CLOCK = "collectors: {ibs: {backend: off}, samplers: [cpu-clock]}\n"


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path / "machine")


def cpus(agent):
    return agent.metrics().by("ibs_sampler_cpus", "state")


def user_seconds():
    fields = pathlib.Path("/proc/stat").read_text().split()
    return (int(fields[1]) + int(fields[2])) / os.sysconf("SC_CLK_TCK")


@pytest.mark.alone
@needs_perf
def test_cpu_clock_agrees_with_the_kernels_accounting_even_under_taskset(start):
    every_cpu = sorted(os.sched_getaffinity(0))
    agent = start(config=CPU_CLOCK, prefix=["taskset", "-c", str(every_cpu[-1])])
    assert cpus(agent)["attached"] == os.cpu_count()
    before = user_seconds()
    with burning(every_cpu[0]):
        time.sleep(2)
    agent.wait_for_windows(2)
    metrics = agent.metrics()
    sampled = metrics.sum("ibs_sampled_events_total", mode="user") / 1e9
    assert sampled == pytest.approx(user_seconds() - before, rel=0.3)
    assert metrics.sum("ibs_sampler_running_seconds_total") > 0.9 * os.cpu_count()
    assert "ibs_memory" not in metrics.text


@pytest.mark.alone
@needs_perf
def test_page_fault_samples_estimate_the_faults(start):
    agent = start(config="collectors: {ibs: {backend: off}, samplers: page-faults}")
    with open("/dev/zero", "rb") as zero, mmap.mmap(-1, 20000 * 4096) as memory:
        memory.madvise(mmap.MADV_NOHUGEPAGE)
        zero.readinto(memory)
    agent.wait_for_windows(2)
    assert agent.metrics().sum("ibs_sampled_events_total") >= 19000


@needs_perf
def test_without_ibs_it_says_why_and_samples_something_else(start, machine):
    machine.set_cpu(vendor="GenuineIntel")
    metrics = start(*machine.flags, env=machine.env).metrics()
    assert metrics.state("ibs") == ("unsupported", "not_amd")
    assert metrics.by("ibs_collector_up", "collector").items() >= {
        "ibs": 0, "samplers": 1, "counters": 1, "topology": 1}.items()
    assert set(metrics.by("ibs_samples_total", "sampler")) in ({"cycles"}, {"cpu-clock"})


def test_a_named_backend_that_cannot_start_is_exit_1(tmp_path, machine):
    (tmp_path / "a.yaml").write_text("collectors: {ibs: {backend: perf}}\nweb: {listen: []}")
    result = run(f"--config.file={tmp_path}/a.yaml", "--control.socket=", "--storage.path=off",
                 *machine.flags)
    assert result.returncode == 1 and "BIOS" in result.stderr


@pytest.mark.parametrize("setting", ["l3_miss_only: true", "min_load_latency: 256"])
def test_a_filter_that_sysfs_does_not_vouch_for_is_unsupported(start, machine, setting):
    machine.add_ibs_pmu("cnt_ctl")
    agent = start(*machine.flags, config=f"collectors: {{ibs: {{op: {{{setting}}}}}}}")
    assert agent.metrics().state("ibs") == ("unsupported", "filter")
    assert "ibs_op" not in agent.metrics().text and setting.split(":")[0] in agent.log


@pytest.mark.skipif(sysctl("perf_event_paranoid") <= 0, reason="anyone may sample here")
def test_without_privileges_it_serves_and_logs_the_fix(start):
    agent = start(prefix=WITHOUT_CAPABILITIES if os.geteuid() == 0 else ())
    metrics = agent.metrics()
    assert metrics.state("samplers") == ("denied", "paranoid")
    assert "sampler=" not in metrics.text and metrics.sum("ibs_node_cpus")
    wait_for(lambda: 'fix="run as root' in agent.log)


@needs_perf
@pytest.mark.parametrize("online, isolated, config, wanted, excluded", [
    ("0-11,13-15", "", "", 15, 0),
    ("0-7", "6-7", "", 6, 2),
    ("0-7", "6-7", "cpus: all", 8, 0),
    ("0-7", "6-7", "cpus: 5-20", 3, 5),
])
def test_the_wanted_cpus_are_opened(start, machine, online, isolated, config, wanted, excluded):
    machine.set_online(online)
    machine.write("sys/devices/system/cpu/isolated", isolated)
    machine.write("sys/devices/system/cpu/nohz_full", "(null)")
    agent = start(*machine.flags, env=machine.env, config=CPU_CLOCK + config)
    assert cpus(agent) == {"wanted": wanted, "attached": wanted, "excluded": excluded, "silent": 0}


@needs_perf
def test_a_cpu_that_fails_to_open_is_partial_and_is_tried_again(start, machine):
    machine.set_online("0-63")
    machine.write("refuse/46", "")
    agent = start(*machine.flags, env=machine.env, config=CPU_CLOCK)
    assert agent.metrics().state("samplers") == ("partial", "open_failed")
    assert cpus(agent)["attached"] == 63 and "CPU 46" in agent.log
    (machine.folder / "refuse/46").unlink()
    wait_for(lambda: agent.metrics().state("samplers") == ("running", "ok"))
    assert cpus(agent)["attached"] == 64


@needs_perf
def test_a_sample_from_cpu_767_counts_for_its_node(start, machine):
    machine.set_online("0-767")
    machine.add_node(0, range(767))
    machine.add_node(15, [767], socket=1)
    agent = start(*machine.flags, env=machine.env, config=CPU_CLOCK + "cpus: 767")
    with burning(0):
        wait_for(lambda: agent.metrics().sum("ibs_samples_total"))
    assert list(agent.metrics().by("ibs_samples_total", "cpu_node")) == ["15"]


@needs_root
def test_512_cpus_raise_the_soft_descriptor_limit(start, machine):
    """The kernel allows locked memory by its real CPUs, so some rings may be refused for that."""
    machine.set_online("0-511")
    config = "collectors: {ibs: {backend: off}, samplers: [cpu-clock, page-faults]}"
    agent = start(*machine.flags, env=machine.env, config=config,
                  prefix=["prlimit", "--nofile=1024:4096"])
    metrics = agent.metrics()
    assert metrics.sum("process_max_fds") == 4096
    assert metrics.state("samplers") in (("running", "ok"), ("partial", "locked_memory"))
    assert "denied" not in agent.log and "not permitted" not in agent.log


@needs_perf
def test_a_hard_descriptor_limit_is_named_and_leaves_room_to_serve(start, machine):
    machine.set_online("0-511")
    agent = start(*machine.flags, env=machine.env, config=CPU_CLOCK,
                  prefix=["prlimit", "--nofile=90"])
    agent.wait_for_windows(12)
    assert agent.metrics().state("samplers") == ("partial", "descriptors")
    assert agent.metrics().state("topology") == ("running", "ok")
    assert "limit of 90 open files" in agent.log and "denied" not in agent.log
