"""The agent against the kernel's own IBS driver, over modelled registers."""

import re

import pytest

from tests.guest.guest import (HERE, Guest, assert_equals_truth, assert_hotplug_was_followed,
                               assert_nothing_went_uncounted)
from tests.support.prometheus import assert_promtool_is_silent
from tests.support.stream import windows_of

KERNELS = ("6.1", "6.12")


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("generation", ["zen2", "zen3", "zen4", "zen5"])
def test_every_total_equals_the_truth_through_hotplug(tmp_path, generation, kernel):
    guest = Guest(tmp_path, "hotplug", gen=generation, kernel=kernel)
    assert_equals_truth(guest, generation)
    assert_hotplug_was_followed(guest)
    metrics = guest.metrics()
    assert guest.samples("fetch") > 100
    assert metrics.sum("ibs_host_info", microarch=generation, sockets=2) == 1
    assert ("ibs_hitm_loads_total" in metrics.text) == (generation != "zen3")
    assert_promtool_is_silent(metrics.text)


@pytest.mark.parametrize("kernel, detail", [("6.1", "false"), ("6.12", "false"), ("6.12", "local")])
def test_accepted_plus_lost_equals_the_truth_after_an_overflow(tmp_path, kernel, detail):
    """With detail, the full ring also loses records of processes, which are no samples."""
    config = "collectors: {ibs: {op: {period: 32768}, fetch: {enabled: true, period: 32768}}}"
    guest = Guest(tmp_path, "overflow", f"{config}\nattribution: {{detail: {{enabled: {detail}}}}}",
                  kernel=kernel)
    assert_nothing_went_uncounted(guest, guest.metrics())
    assert all(node.samples for window in windows_of(guest.stream()) for sampler in window.samplers
               for node in sampler.nodes if node.lost_samples)


def test_the_l3_filter_has_its_own_name_and_only_misses(tmp_path):
    config = ("collectors: {ibs: {op: {period: 20000, l3_miss_only: true},"
              " fetch: {enabled: true, period: 20000, l3_miss_only: true}}}")
    # A peak needs 30 DRAM samples in one window, and the filter lets few through.
    guest = Guest(tmp_path, "peak", config, window="5s")
    assert_equals_truth(guest, suffix="_l3miss")
    assert sum(line["filtered"] for line in guest.truth) > guest.samples("op")
    assert guest.metrics().state("samplers") == ("off", "not_needed")
    assert 'source="l1"' not in guest.metrics().text
    assert 300 < guest.metrics().sum("ibs_window_peak_dram_latency_cycles", cpu_node=0) < 700


@pytest.mark.parametrize("generation, setting", [("zen3", "l3_miss_only: true"),
                                                 ("zen5", "min_load_latency: 256")])
def test_a_missing_filter_never_gives_unfiltered_numbers(tmp_path, generation, setting):
    guest = Guest(tmp_path, "steady", f"collectors: {{ibs: {{op: {{{setting}}}}}}}", gen=generation)
    assert guest.metrics().state("ibs") == ("unsupported", "filter")
    assert not guest.truth and "ibs_op" not in guest.metrics().text
    assert guest.metrics().sum("ibs_samples_total", sampler="cpu-clock") > 0


def test_two_nodes_of_one_socket_and_counting_cycles(tmp_path):
    config = "collectors: {ibs: {op: {period: 131080, count: cycles}}, samplers: off}"
    guest = Guest(tmp_path, "one_socket", config)
    assert_equals_truth(guest, suffix="_cycles", across="same_socket")
    assert guest.metrics().sum("ibs_numa_loads_total", cpu_node=0, mem_node=1,
                               locality="same_socket") > 0
    assert guest.metrics().sum("ibs_sampler_period") == 131072


def test_memory_hotplug(tmp_path):
    guest = Guest(tmp_path, "memory_hotplug")
    less, more = (guest.metrics(name).sum("ibs_node_memory_bytes", mem_node=1, kind="total")
                  for name in ("less", "last"))
    assert more - less >= 100 * 2 ** 20
    assert_equals_truth(guest)


def test_throttled_time_is_measured_and_is_no_loss(tmp_path):
    guest = Guest(tmp_path, "throttle", "collectors: {ibs: {op: {period: 20000}}, samplers: off}")
    metrics = guest.metrics()
    assert 1 < metrics.sum("ibs_sampler_throttled_seconds_total") \
        < metrics.sum("ibs_sampler_running_seconds_total")
    assert_equals_truth(guest)


def test_a_busy_cpu_without_samples_is_silent_until_it_delivers(tmp_path):
    guest = Guest(tmp_path, "silence", "cpus: 0,2\ncollectors: {ibs: {op: {period: 131072}}}")
    assert guest.metrics("silent").by("ibs_sampler_cpus", "state") == {
        "wanted": 2, "attached": 2, "excluded": 2, "silent": 1}
    assert guest.metrics("silent").state("ibs") == ("partial", "silent")
    assert guest.metrics().state("ibs") == ("running", "ok")


def test_doctor(tmp_path):
    guest = Guest(tmp_path, "doctors", table=(HERE / "rig/default.table").read_text())
    for name in ("root.json", "sys_admin.json"):
        assert guest.json(name)["collectors"]["ibs"]["state"] == "running"
        assert {check["verdict"] for check in guest.json(name)["checks"].values()} == {"ok"}
    denied = guest.json("perfmon.json")["collectors"]["ibs"]
    assert denied["state"] == "denied" and "CAP_SYS_ADMIN" in denied["fix"]
    assert guest.json("blanked.json")["checks"]["physical_addresses"]["verdict"] == "warning"


@pytest.mark.parametrize("options", [[], ["--driver"]], ids=["perf", "driver"])
def test_as_the_units_user_totals_stay_true_through_hotplug_and_a_reload(tmp_path, options):
    guest = Guest(tmp_path, "service", options=options)
    assert_equals_truth(guest)
    assert re.findall(r"(?m)^(?:Uid|CapEff|Seccomp):\t(\w+)", guest.text("status")) == \
        ["990", f"{0:016x}", "2", "990", f"{1 << 21:016x}", "2"]
    assert any(131072 < line["period_sum"] / line["samples"] < 393216
               for line in guest.truth if line["pmu"] == "op" and line["samples"])
    assert "msg=reloaded keys=collectors.ibs.op.period" in guest.text("log")
