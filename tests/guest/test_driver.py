"""The agent against a stand-in for the AMD IBS Toolkit's devices."""

import pytest

from tests.guest.guest import (HERE, Guest, assert_equals_truth, assert_hotplug_was_followed,
                               assert_nothing_went_uncounted, table_for_burners)

DRIVER = ["--driver"]


@pytest.mark.parametrize("generation, kernel",
                         [("zen2", "6.1"), ("zen3", "6.12"), ("zen5", "6.12")])
def test_every_total_equals_the_truth_through_hotplug(tmp_path, generation, kernel):
    guest = Guest(tmp_path, "hotplug", gen=generation, kernel=kernel, options=DRIVER)
    assert guest.metrics().sum("ibs_collector_info", backend="driver") == 1
    assert guest.samples("fetch") > 100
    assert_equals_truth(guest, generation)
    assert_hotplug_was_followed(guest)


def test_accepted_plus_lost_equals_the_truth_after_an_overflow(tmp_path):
    config = "collectors: {ibs: {op: {period: 10000}, fetch: {enabled: true, period: 10000}}}"
    guest = Guest(tmp_path, "long_overflow", config, options=DRIVER)
    assert_nothing_went_uncounted(guest, guest.metrics())


def test_the_devices_are_free_at_once_after_any_end_and_doctor_explains_them(tmp_path):
    guest = Guest(tmp_path, "driver_restarts", options=DRIVER,
                  table=table_for_burners() + (HERE / "rig/default.table").read_text())
    assert guest.text("log").count("collector=ibs backend=driver state=running") == 3
    assert "busy" not in guest.text("log")
    assert guest.json("busy.json")["collectors"]["ibs"]["reason"] == "busy"
    assert [guest.json(f"{name}.json")["checks"]["toolkit_driver"]["verdict"]
            for name in ("free", "private", "perf")] == ["warning", "ok", "problem"]
    assert guest.json("perf.json")["collectors"]["ibs"]["reason"] == "silent"


def test_a_filter_is_unsupported(tmp_path):
    config = "collectors: {ibs: {op: {l3_miss_only: true}}}"
    guest = Guest(tmp_path, "steady", config, options=DRIVER)
    assert guest.metrics().state("ibs") == ("unsupported", "filter") and not guest.truth
