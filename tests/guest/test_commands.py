"""`stat`, `selftest` and the counters, where there is IBS and there are two nodes."""

import pytest

from tests.guest.guest import HERE, Guest, table_for_burners
from tests.support.truth import expected_counts, read_truth


def test_stat_samples_its_own_tree_and_nothing_else_beside_the_agent(tmp_path):
    # A busy bystander would add to the truth.
    bystander = "op store-l1 comm=sha1sum data=0xd0002 data3=0x1060002\n"
    guest = Guest(tmp_path, "stat_beside_agent", "", table=table_for_burners() + bystander)
    for name in ("tree", "running"):
        truth = read_truth(tmp_path / f"{name}.tsv")
        assert sum(line["samples"] for line in truth) > 100
        assert guest.metrics(name).counts() == expected_counts(truth, "zen4")
    assert "Where loads were served" in guest.text("lent.txt")
    assert "missing:" not in guest.text("lent.txt")
    assert "had the hardware for only 0%" in guest.text("unlent.txt")


def test_counters_agree_with_perf_and_vmstat_by_node_after_hotplug(tmp_path):
    guest = Guest(tmp_path, "count_faults", "collectors: {ibs: {backend: off}, samplers: off}")
    before, after = (guest.metrics(name).by("ibs_events_total", "cpu_node", event="page-faults")
                     for name in ("before", "after"))
    first, last = map(int, guest.text("vmstat").split()[1::2])
    by_perf = int(guest.text("perf.csv").splitlines()[-1].split(",")[0])
    by_stat = guest.json("stat.json")["counters"][0]["value"]
    assert by_stat == pytest.approx(by_perf, rel=0.02) and by_stat > 50_000
    assert sum(after.values()) - sum(before.values()) == pytest.approx(last - first, rel=0.02)
    assert after["1"] - before["1"] == pytest.approx(2 * by_perf, rel=0.02)


@pytest.mark.parametrize("options", [[], ["--driver"]], ids=["perf", "driver"])
def test_selftest_passes_only_with_a_table_that_matches_its_workloads(tmp_path, options):
    guest = Guest(tmp_path, "selftests", options=options,
                  table=(HERE / "rig/default.table").read_text())

    def causes(name):
        return {case["name"]: case["cause"] for case in guest.json(f"{name}.json")["cases"]}

    assert causes("unrelated") == dict.fromkeys(("l1", "l2", "local_dram", "node1"), "wrong source")
    assert causes("matching") == dict.fromkeys(("l1", "l2", "local_dram", "node1"), "")
    assert [guest.json(f"{name}.status")
            for name in ("unrelated.json", "matching.json", "skewed.txt")] == [1, 0, 1]
    rows = {line.split()[1]: line for line in guest.text("skewed.txt").splitlines() if "| " in line}
    assert "| ok" in rows["l1"] and "FAIL: wrong latency" in rows["local_dram"]
    assert "FAIL: wrong node" in rows["node1"]
