"""Groups, symbols and cache lines, against the ground truth."""

import subprocess

import pytest

from tests.guest.guest import BOTH_UNITS, Guest, table_for_burners
from tests.support.agent import tool
from tests.support.pki import with_password
from tests.support.truth import OPS

POD = f"/kubepods/pod{7:032d}"
# The reader finds its half of one line modified by the writer of the other half.
PLANTED = """
op shared-load  comm=reader data=0xe60003 data2=0x02 data3=0x2801160081 lin=0x7f0000abc008 phys=0x10abc008
op private-load comm=reader data=0xe0003 data3=0x1060001 lin=0x7f0000100000 phys=0x10100000 span=0x4000
op shared-store comm=writer data=0xd0002 data3=0x1060002 lin=0x7f0000abc020 phys=0x10abc020
"""  # noqa: E501


@pytest.mark.parametrize("scenario, kernel, options", [
    ("tenants", "6.12", []), ("tenants_on_version_1", "6.1", []),
    ("tenants", "6.12", ["--driver"])],
    ids=["version_2", "version_1", "driver"])
def test_groups_equal_the_truth_and_the_planted_code_is_on_top(tmp_path, scenario, kernel, options):
    with_password(tmp_path)
    guest = Guest(tmp_path, scenario, kernel=kernel, options=options,
                  config=BOTH_UNITS + "\nattribution: {detail: {enabled: true, addresses: true}}",
                  table=table_for_burners().replace(" rip=0x401000", "") + PLANTED)
    latencies = {name: row.get("latency", 0) for name, (_, row) in OPS.items()}
    latencies["shared-load"] = 40

    def truth(cpus, weigh):
        return sum(weigh(line) for line in guest.truth
                   if line["pmu"] == "op" and line["cpu"] in cpus)

    ranked = {row["cgroup"]: row["weight"] for row in guest.json("cgroup.json")["rows"]}
    for group, cpus in (("/db.service", {0}), (POD, {1, 2})):
        totals = [guest.metrics().sum(f"ibs_cgroup_{name}_total", sampler="ibs_op", cgroup=group)
                  for name in ("samples", "sampled_events", "load_cycles")]
        assert totals == [truth(cpus, weigh) for weigh in (
            lambda line: line["samples"], lambda line: line["period_sum"],
            lambda line: line["period_sum"] * latencies.get(line["row"], 0))]
        assert ranked[group] == totals[2] > 0

    hottest = next(row for row in guest.json("symbol.json")["rows"] if row["cgroup"] != POD)
    assert (hottest["cgroup"], hottest["symbol"]) == ("/db.service", "hot_function")
    line = guest.json("cacheline.json")["rows"][0]
    assert (line["address"], line["physical_address"]) == ("0x7f0000abc000", "0x10abc000")
    assert {(access["access"], access["offset"], access["symbol"], *access["cpu_nodes"])
            for access in line["accesses"][:2]} == \
        {("read", 8, "read_shared", "1"), ("write", 32, "write_shared", "0")}
    text = subprocess.check_output([tool("go"), "tool", "pprof", "-top",
                                    "-sample_index=remote_loads", tmp_path / "profile"], text=True)
    assert "_function" in text and "read_shared" not in text
