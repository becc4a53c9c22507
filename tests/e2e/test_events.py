"""How events are encoded, against perf and against the vendors' codes."""

import json
import os
import random
import re
import subprocess

import pytest

from tests.support import pmus
from tests.support.agent import needs_perf, run, tool
from tests.support.machine import Machine

GENERIC = ["cycles", "instructions:u", "branch-misses:k", "ref-cycles:uk", "r1001e:u", "r5301c0",
           "LLC-load-misses", "dTLB-stores", "L1-dcache-prefetch-misses", "node-loads"]
ON_CPU = ["page-faults", "cs:k", "cpu/event=0x3c,umask=0x1,cmask=2,inv/u", "cpu/cpu-cycles,edge/",
          "cpu/config=0x1234,config1=7/", "cpu/r1a8/", "cpu/cmask=1,inv,r3c/"]
INTEL = ["cpu/mem-loads,ldlat=30/", "uncore_imc_1/cas_count_write/",
         "cpu/event=0xb7,umask=1,offcore_rsp=0x3fffc08fff/"]
EVENTS = {
    pmus.rome: [*GENERIC, *ON_CPU, "cpu/event=0x1c7/", "amd_df/event=0x107,umask=0x38/"],
    pmus.genoa: [*ON_CPU, "amd_df/event=0x11f,umask=0x7fe/", "amd_umc_12/event=0xa,rdwrmask=2/"],
    pmus.genoa_before_umc: [], pmus.turin: [], pmus.turin_before_umc: [], pmus.broadwell: [],
    pmus.skylake: [*ON_CPU, *INTEL], pmus.sapphire_rapids: [*INTEL, "cpu/mem-loads-aux/"],
    pmus.granite_rapids: [],
    pmus.hybrid: ["cpu_core/cycles/u", "cpu_atom/r1a8/", "cpu_atom/mem-loads,ldlat=30/",
                  "cpu_core/event=0x3c/k", "cpu_atom/instructions/"],
}


def machine_of(tmp_path, layout):
    machine = Machine(tmp_path)
    layout(machine)
    return machine


def survey(machine, *events, **options):
    result = run("events", "--format=json", *machine.flags, *events, **options)
    assert result.returncode == 0, result.stderr
    return {source["source"]: source["events"] for source in json.loads(result.stdout)["sources"]}


def ours(events):
    return {(part["type"], *(int(part[f"config{n}"], 16) for n in ("", 1, 2)),
             *(mode in part["exclude"] for mode in ("user", "kernel", "hv")))
            for event in events for part in event["parts"]}


def perfs(machine, events):
    found = set()
    for event in events:
        text = subprocess.run(
            [tool("perf"), "stat", "-vv", "-a", "-e", event, "true"], capture_output=True,
            text=True, env={**os.environ, "SYSFS_PATH": f"{machine.folder}/sys"}).stderr
        blocks = text.split("perf_event_attr:")[1:]
        assert blocks, text
        for block in blocks:
            def field(name):
                match = re.search(rf"(?m)^  (?:{{[^}}]*)?\b{name}\b(?: }})? +(\w+)", block)
                return int(match[1], 0) if match else 0
            found.add((*map(field, ("type", "config", "config1", "config2")),
                       *(bool(field(f"exclude_{mode}")) for mode in ("user", "kernel", "hv"))))
    return found


@needs_perf
@pytest.mark.parametrize("layout", EVENTS, ids=lambda layout: layout.__name__)
def test_attributes_equal_perfs(tmp_path, layout):
    machine = machine_of(tmp_path, layout)
    for event in EVENTS[layout]:
        assert ours(survey(machine, event)["arguments"]) == perfs(machine, [event]), event
    bandwidth = survey(machine)["bandwidth"]
    # Older perf knows a family of PMUs only by a wildcard, and takes in the free-running ones.
    texts = [f"{part['pmu']}/{event['event'].split('/')[1]}/"
             for event in bandwidth for part in event["parts"]]
    assert texts and ours(bandwidth) == perfs(machine, texts)


@needs_perf
def test_random_terms_equal_perfs(tmp_path):
    machine, chance = machine_of(tmp_path, pmus.genoa), random.Random(7)
    events = [f"amd_df/event={chance.getrandbits(14):#x},umask={chance.getrandbits(12)}/"
              for _ in range(20)]
    assert ours(survey(machine, *events)["arguments"]) == perfs(machine, events)


def fabric(first, count, umasks):
    return [event & 0xff | event >> 8 << 32 | (umask & 0xff) << 8 | umask >> 8 << 24
            for umask in umasks for event in range(first, first + 64 * count, 64)]


UMC = {"dram read": (64, [0x10a] * 4), "dram write": (64, [0x20a] * 4)}
UPI = {"link out": (7.111, [0xf02] * 3), "link in": (7.111, [0xf03] * 3)}
CAS = {"dram read": (64, [0x304] * 3), "dram write": (64, [0xc04] * 3)}
XEON6 = {"dram read": (64, [0xcf05] * 3 + [0xcf06] * 3),
         "dram write": (64, [0xf005] * 3 + [0xf006] * 3), **UPI}
ZEN4_LINKS = {"link out": (64, fabric(0xb5f, 8, [0xf3e]))}
ZEN5_LINKS = {"link out": (64, fabric(0xd5f, 6, [0xf3e])),
              "link in": (64, fabric(0xd5f, 6, [0xf3f]))}


@pytest.mark.parametrize("layout, expected", [
    (pmus.rome, {"dram both": (64, [0x3807, 0x3847, 0x3887, 0x38c7, 0x100003807, 0x100003847,
                                    0x100003887, 0x1000038c7]),
                 "link out": (32, [0x7000002c7, 0x800000207, 0x800000247, 0x800000287])}),
    (pmus.genoa, {**UMC, **ZEN4_LINKS}),
    (pmus.genoa_before_umc, {"dram read": (64, fabric(0x1f, 12, [0x7fe, 0xbfe])),
                             "dram write": (64, fabric(0x1f, 12, [0x7ff, 0xbff])), **ZEN4_LINKS}),
    (pmus.turin, {**UMC, **ZEN5_LINKS}),
    (pmus.turin_before_umc, {"dram read": (64, fabric(0x1f, 12, [0xffe])),
                             "dram write": (64, fabric(0x1f, 12, [0xfff])), **ZEN5_LINKS}),
    (pmus.broadwell, {**CAS, "link out": (8, [0x200] * 3)}),
    (pmus.skylake, {**CAS, **UPI}),
    (pmus.sapphire_rapids, {"dram read": (64, [0xcf05] * 3), "dram write": (64, [0xf005] * 3),
                            **UPI}),
    (pmus.granite_rapids, XEON6),
    (pmus.sierra_forest_with_one_scheduler, XEON6),
    (pmus.hybrid, {"dram read": (64, [0x20ff] * 2), "dram write": (64, [0x30ff] * 2)}),
])
def test_the_bandwidth_events_of_each_processor(tmp_path, layout, expected):
    found = {}
    for event in survey(machine_of(tmp_path, layout))["bandwidth"]:
        found.setdefault(event["measures"], (round(event["bytes_per_count"], 3), []))[1].extend(
            int(part["config"], 16) for part in event["parts"])
    assert found == expected


@pytest.mark.parametrize("layout, expected", [
    (pmus.skylake, [("cpu", "0x1cd", None)]),
    (pmus.sapphire_rapids, [("cpu", "0x1cd", "0x8203")]),
    (pmus.hybrid, [("cpu_atom", "0x5d0", None), ("cpu_core", "0x1cd", "0x8203")])])
def test_pebs_has_its_leader_and_each_kind_of_core_its_own_code(tmp_path, layout, expected):
    parts = survey(machine_of(tmp_path, layout))["memory"][0]["parts"]
    assert [(part["pmu"], part["config"], part.get("leader", {}).get("config"))
            for part in parts] == expected
    assert {(part["config1"], part["precise_ip"]) for part in parts} == {("0x1f", 2)}


def test_a_plain_name_opens_on_each_kind_of_core(tmp_path):
    machine = machine_of(tmp_path, pmus.hybrid)
    for name in ("instructions", "r1a8", "mem-loads"):
        assert ours(survey(machine, name)["arguments"]) == ours(
            survey(machine, f"cpu_core/{name}/", f"cpu_atom/{name}/")["arguments"])


def test_guests_are_counted_unless_left_out(tmp_path):
    events = survey(Machine(tmp_path), "cycles", "cycles:u", "cycles:H", "cycles:G")["arguments"]
    assert [event["parts"][0]["exclude"] for event in events] == [
        [], ["kernel", "hv"], ["guest"], ["host"]]


def test_aliases_bring_their_scale_and_may_ask_for_a_value(tmp_path):
    machine = machine_of(tmp_path, pmus.skylake)
    pmus.add_pmu(machine, "hv", 4050, {"core": "config:16-31"}, {"stalls": "config=1,core=?"})
    for event in survey(machine, "imc/CAS_COUNT_READ/", "cas_count_read")["arguments"]:
        assert (event["scale"], event["unit"], len(event["parts"])) == (2 ** -14, "MiB", 3)
    assert survey(machine, "hv/stalls, core=2/")["arguments"][0]["parts"][0]["config"] == "0x20001"
    assert "add core=N" in run("events", *machine.flags, "hv/stalls/").stderr


def test_vendor_names(tmp_path):
    machine, skylake = Machine(tmp_path), {**os.environ, "LIBPFM_FORCE_PMU": "skx"}
    events = survey(machine, "MEM_LOAD_RETIRED:L3_MISS:u", "mem_load_retired.l3_miss",
                    "amd64_fam19h_zen4::RETIRED_INSTRUCTIONS", env=skylake)["arguments"]
    # The kernel sets the enable and interrupt bits by itself.
    assert [[(int(part["config"], 16) & 0xffff, part["exclude"]) for part in event["parts"]]
            for event in events] == [[(0x20d1, ["kernel", "hv"])], [(0x20d1, [])], []]
    for typed, nearest in (("MEM_LOAD_RETIRD", "MEM_LOAD_RETIRED"),
                           ("MEM_LOAD_RETIRED:L3_MIS", "L3_MISS")):
        result = run("events", *machine.flags, typed, env=skylake)
        assert result.returncode == 2 and f": {nearest}, " in result.stderr


@pytest.mark.parametrize("event, words", [
    ("cylces", "nearest: cycles, "), ("page_faults", "nearest: page-faults, "),
    ("cpu/mem-laods/", "nearest: mem-loads, "), ("cpu/evnt=1/", "nearest: event, "),
    ("uncore_icm/cas_count_read/", "nearest: uncore_imc, "), ("cpu/event=0x100/", "only 8 bits"),
    ("cpu/event=1", "both slashes"), ("cpu/event=-1/", "needs a number"), ("cycles:D", "pinned"),
    ("cycles:z", "unknown modifier"), ("{cycles}", "braces"), ("r1ffffffffffffffff", "no such"),
    ("cycles/umask=1/", "only period="), ("cpu/branches,edge/", "only period="),
    ("cyc\x1bles", "ASCII"), ("c" * 200, "longer than")])
def test_a_wrong_event_is_exit_2_everywhere(tmp_path, event, words):
    machine = machine_of(tmp_path, pmus.skylake)
    config = tmp_path / "config.yaml"
    config.write_text(f"collectors:\n  counters: [faults, {json.dumps(event)}]")
    for command in (["events", event], ["stat", "-e", event, "--", "touch", tmp_path / "ran"],
                    ["check-config", config]):
        result = run(command[0], machine.flags[0], *command[1:])
        assert result.returncode == 2 and words in result.stderr and "\x1b" not in result.stderr
    assert result.stderr.startswith(f"{config}:2:22: collectors.counters")
    assert run(machine.flags[0], f"--config.file={config}").returncode == 2
    assert not (tmp_path / "ran").exists()


def test_lists_mean_the_same_however_they_are_typed():
    expected = 'counters: ["cycles", "amd_df/event=0x1f,umask=0x7fe/", "msr/tsc/"]'
    for typed in (expected, expected.replace('"', ""),
                  expected.replace('"', "").replace(",u", ", u"),
                  "counters: cycles, amd_df/event=0x1f,umask=0x7fe/,msr/tsc/"):
        assert expected in run("check-config", "-", input=f"collectors:\n  {typed}").stdout


@needs_perf
def test_events_says_what_opens_here():
    text = run("events").stdout
    for event in ("page-faults", "cycles"):
        counted = subprocess.run([tool("perf"), "stat", "-x,", "-e", event, "true"], text=True,
                                 capture_output=True).stderr[0].isdigit()
        assert re.search(rf"(?m)^  {event} +{'opens' if counted else 'no: '}", text)
