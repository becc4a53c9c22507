"""What the agent asks of kernels and processors on which IBS can crash the host."""

import collections
import re
import statistics

import pytest

from tests.guest.guest import Guest, assert_equals_truth
from tests.support.recordings import RAW
from tests.support.stream import add_up, windows_of
from tests.support.truth import read_truth, summary_counts, without_modes


def asks_for_registers(guest):
    """One answer for each IBS event that the kernel was asked to make."""
    return [bool(int(sample_type) & RAW) for kind, sample_type
            in re.findall(r" type=(\d+) sample_type=(\d+)", guest.text("opens"))
            if kind in guest.text("ibs_types").split()]


def assert_summary_equals(guest, truth, generation):
    asked = asks_for_registers(guest)
    assert len(asked) >= 4 and not any(asked)
    assert sum(line["samples"] for line in truth) > 100
    assert {line["pmu"] for line in truth} == {"op"}
    expected = summary_counts(truth, generation)
    assert without_modes(guest.metrics().counts()) == expected
    assert without_modes(add_up(windows_of(guest.stream()))) == expected
    # It lacks fetches. A CPU that a slow host keeps busy with other things is also rightly silent.
    assert guest.metrics().state("ibs") in (("partial", "no_raw_registers"), ("partial", "silent"))


@pytest.mark.parametrize("generation", ["zen2", "zen3", "zen5"])
def test_on_6_17_the_kernels_summary_equals_the_truth(tmp_path, generation):
    guest = Guest(tmp_path, "agent_as_6_17", gen=generation)
    assert_summary_equals(guest, guest.truth, generation)


def test_on_6_17_no_command_asks_for_registers(tmp_path):
    guest = Guest(tmp_path, "as_6_17")
    assert_summary_equals(guest, read_truth(tmp_path / "agent.tsv"), "zen4")
    assert guest.json("doctor.json")["collectors"]["ibs"]["reason"] in ("no_raw_registers",
                                                                        "silent")
    assert "Where loads were served" in guest.text("stat.txt")
    assert "could crash it" in guest.text("stat.txt")
    assert "local_dram" in guest.text("selftest.txt")


def test_on_7_1_they_are_asked_for_again(tmp_path):
    guest = Guest(tmp_path, "agent_as_7_1")
    assert asks_for_registers(guest) == [True] * 8
    assert_equals_truth(guest)


def test_zen2_stays_off_where_a_stray_nmi_would_panic(tmp_path):
    guest = Guest(tmp_path, "nmi_panic", "", gen="zen2")
    assert not guest.truth
    assert guest.metrics().state("ibs") == ("unsupported", "nmi_panic")
    assert guest.metrics().sum("ibs_samples_total", sampler="cpu-clock") > 0
    for name in ("status.json", "doctor.json", "stat.txt", "selftest.txt", "log"):
        assert "kernel.unknown_nmi_panic" in guest.text(name)
        assert "collectors.ibs.backend" in guest.text(name)


def test_reads_spare_idle_cpus_and_lose_nothing(tmp_path):
    """CPU 1 is busy, CPUs 2 and 3 are idle, and all else runs on CPU 0."""
    guest = Guest(tmp_path, "count_reads", "", window="1s", options=["--mops", "25"])
    times = collections.defaultdict(list)
    for cpu, time in re.findall(r"(?m)\[(\d+)\].* ([\d.]+): reads:", guest.text("reads")):
        times[int(cpu)].append(float(time))
    seconds = float(guest.text("seconds"))
    print({cpu: len(found) / seconds for cpu, found in times.items()})
    assert statistics.median(b - a for a, b in zip(times[1], times[1][3:])) < 3.5
    assert len(times[1]) <= 3 * (seconds + 1)
    for cpu in (2, 3):
        assert 0 < len(times[cpu]) <= 3 * (seconds / 10 + 1)
    # Where the emulator held the agent up, time comes late for the busy node too.
    seconds_run = [{node.cpu_node: node.running_nano / 2e9 for node in window.samplers[0].nodes}
                   for window in windows_of(guest.stream())
                   if window.start_unix_nano < int(guest.text("unplugged")) - 2e9]
    punctual = [part[1] for part in zip(seconds_run, seconds_run[1:], seconds_run[2:])
                if all(0.9 < window.get(0, 0) < 1.1 for window in part)]
    assert len(punctual) >= 10
    assert [window.get(1) for window in punctual] == pytest.approx([1] * len(punctual), abs=0.5)
    assert all(guest.metrics(n).select("ibs_event_running_ratio", cpu_node="1") for n in range(5))
    assert guest.metrics("revived").sum("ibs_samples_total", cpu_node="1") > \
        guest.metrics(4).sum("ibs_samples_total", cpu_node="1")


def test_rings_fit_beside_a_profiler_that_took_the_allowance_of_root(tmp_path):
    guest = Guest(tmp_path, "no_locked_memory", "")
    assert guest.metrics("without").state("ibs") == ("failed", "locked_memory")
    assert "add SYS_RESOURCE to the pod" in guest.text("log")
    assert guest.ibs_state() == "running"
