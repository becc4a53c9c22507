"""Groups, symbols and cache lines, against the ground truth."""

import re
import subprocess

import pytest

from tests.guest.guest import BOTH_UNITS, Guest, table_for_burners
from tests.support.agent import BUILD, tool
from tests.support.names import PROGRAMS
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

    hottest = next(row for row in guest.json("symbol.json")["rows"]
                   if row["cgroup"] != POD and row["object"] != "[kernel]")
    assert (hottest["cgroup"], hottest["symbol"]) == ("/db.service", "hot_function")
    line = guest.json("cacheline.json")["rows"][0]
    assert (line["address"], line["physical_address"]) == ("0x7f0000abc000", "0x10abc000")
    assert {(access["access"], access["offset"], access["symbol"], *access["cpu_nodes"])
            for access in line["accesses"]} >= \
        {("read", 8, "read_shared", "1"), ("write", 32, "write_shared", "0")}
    text = subprocess.check_output([tool("go"), "tool", "pprof", "-top",
                                    "-sample_index=remote_loads", tmp_path / "profile"], text=True)
    assert "_function" in text and "read_shared" not in text


def test_sharing_is_judged_and_named_by_field_and_line_live_and_from_a_recording(tmp_path):
    symbols = subprocess.check_output([tool("nm"), BUILD / "tests/sharer"], text=True)
    stats, total = (int(re.search(rf"(\w+) b {name}", symbols)[1], 16)
                    for name in ("stats", "total"))
    places = {"hits": stats, "misses": stats + 8, "head": 0x10000000, "tail": 0x10000008,
              "total": total}
    # Each is an increment: a load that finds the line modified elsewhere, and stores too.
    table = "".join(f"op {name} comm={name} data=0xe60003 data2=0x02 data3=0x2801160083 "
                    f"lin={address:#x} phys={0x10000000 + address:#x}\n"
                    for name, address in places.items())
    with_password(tmp_path)
    guest = Guest(tmp_path, "false_sharing", table=table,
                  config=BOTH_UNITS + "\nattribution: {detail: {enabled: true}}")
    source = (PROGRAMS / "sharer.c").read_text()
    line = {name: source[:source.index(f'COUNT_IF("{name}"')].count("\n") + 1 for name in places}

    for name in ("live.json", "recorded.json"):
        found = {(row["sharing"], *sorted({
            (access["access"], access["data"], access["source_line"]) for access in row["accesses"]
            if access["symbol"] == "main"})) for row in guest.json(name)["rows"]}
        assert found == {
            ("false", ("write", "stats.hits", line["hits"]),
             ("write", "stats.misses", line["misses"])),
            ("false", ("write", "[anonymous]", line["head"]),
             ("write", "[anonymous]", line["tail"])),
            ("true", ("write", "total", line["total"]))}
    assert re.search(rf"write at \+8 .* stats.misses  sharer.c:{line['misses']}  main in sharer",
                     guest.text("recorded.txt"))
    assert guest.json("stat.json")["rows"][0]["data"] == "stats.misses"
