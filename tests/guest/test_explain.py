"""The advice is followed, over rows that follow the program's real pages. It is still a model."""

import pytest

from tests.guest.guest import Guest
from tests.support.agent import tool

LOCAL, EXTRA, L2 = 300, 400, 12
TABLE = f"""
op alu  comm=placed weight=60 data=0x90002
op l2   comm=placed weight=20 data=0x1b0003 data3={L2 << 32 | 0x5060081:#x} lin=0x1000 phys=0x1000
op dram comm=placed weight=20 data=0x1400003 data2=0x3 data3={LOCAL << 32 | 0x11160081:#x} \
lin=0x200000000 span={96 << 20} follow={EXTRA}
"""


@pytest.mark.parametrize("scenario, move, command", [
    ("misplaced_cgroup", "threads", "taskset -p -c 0-1"),
    ("misplaced_pages", "pages", "echo 1 > /sys/fs/cgroup/db/cpuset.mems"),
    ("misplaced_unit", "threads", "systemctl set-property --runtime -- db.service AllowedCPUs=0-1")
])
def test_the_printed_fix_ends_the_finding_and_saves_what_it_promised(tmp_path, scenario, move,
                                                                     command):
    if scenario == "misplaced_unit":
        tool("systemctl")
    guest = Guest(tmp_path, scenario, config="collectors: {ibs: {op: {period: 65536}}}",
                  window="1s", table=TABLE)
    for name in ("before", "routed", "stored"):
        [finding] = guest.json(f"{name}.json")["findings"]
        evidence = finding["evidence"]
        assert (finding["kind"], evidence["cpu_node"], evidence["mem_node"], evidence["move"]) == \
            ("misplaced", 1, 0, move)
        assert command in finding["fixes"][0]["command"] in guest.text("before.txt")
    assert guest.metrics("before").sum("ibs_cgroup_memory_bytes", cgroup=finding["cgroup"],
                                       mem_node="0") == pytest.approx(96 << 20, rel=0.1)

    after = guest.json("after.json")
    assert (after["verdict"], after["findings"]) == ("better", [])
    cycles = guest.json("diff.json")["figures"]["load_cycles_per_kop"]
    saved, margin = ((cycles["before"] - cycles["after"]) / cycles["before"],
                     cycles["margin"] / cycles["before"])
    print(f"promised {finding['saving_share']:.3f}, saved {saved:.3f} +/- {margin:.3f}")
    assert cycles["changed"]
    assert finding["saving_share"] / 2 - margin <= saved <= finding["saving_share"] + margin
    assert guest.json("diff.json")["figures"]["dram_latency_cycles"]["after"] == LOCAL
    if scenario == "misplaced_cgroup":
        assert "numactl --cpunodebind=0 --preferred=0 -- /tmp/placed 0 2" in guest.text("stat.txt")
