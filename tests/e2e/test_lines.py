"""Source lines, inlined frames, data and call stacks, against addr2line, perf and pprof."""

import collections
import json
import random
import re

import pytest

from tests.support import recordings as make
from tests.support.agent import BINARY, background, needs_root, run, tool
from tests.support.names import (CLOCK, SAMPLED, ask, heaviest, live, record, report, samples_by,
                                 shell)
from tests.support.pki import ALICE, with_password

pytestmark = needs_root

BUILDS = {
    "gcc": "cc -O2 -g -o it $P/inlined.c",
    "dwarf4": "cc -O2 -gdwarf-4 -gz -no-pie -o it $P/inlined.c",
    "clang": "clang -O2 -gdwarf-4 -o it $P/inlined.c",
    "g++": "g++ -O2 -gdwarf-4 -o it $P/containers.cc",
    "clang++": "clang++ -O2 -gdwarf-4 -o it $P/containers.cc",
    "rustc": "rustc -O -g -o it $P/shop.rs",
    "go": "go build -o it $P/shop.go",
    "go_pie": "go build -buildmode=pie -o it $P/shop.go",
}


def load_bias(folder):
    """What turns an offset in the program's code into its address."""
    offset, address = re.search(r"LOAD +(\w+) (\w+) .* R E ",
                                shell(folder, "readelf -lW it 2>&1")).groups()
    return int(address, 16) - int(offset, 16)


def rows_of_instructions(folder):
    """The lines of up to 2,000 seeded instructions, cold ones too, each with its address."""
    bias, listing = load_bias(folder), shell(folder, "objdump -d --no-show-raw-insn it")
    addresses = re.findall(r"(?m)^ +(\w+):\t(?!.*nop|xchg +%ax,%ax)", listing)  # no padding
    chosen = random.Random(1).sample(addresses, min(2000, len(addresses)))
    (folder / "perf.data").write_bytes(
        make.samples_in(folder / "it", [int(address, 16) - bias for address in chosen]))
    return [{**row, "address": row["code_offset"] + bias} for row in own_rows(folder)]


def by_addr2line(folder, rows):
    """For each row, its frames as (function, "file:line"), the innermost first."""
    addresses = " ".join(hex(row["address"]) for row in rows)
    for block in re.split(r"(?m)^0x\w+\n", shell(folder, f"addr2line -aifCe it {addresses}"))[1:]:
        lines = [re.sub(r" \(discriminator \d+\)", "", line) for line in block.splitlines()]
        yield list(zip(lines[::2], lines[1::2]))


def plain(name):
    """Without the marks of a compiler's clone or a Rust crate."""
    return re.sub(
        r" \[clone .*|\.(isra|part|constprop|cold|abi0)\b.*|\[[0-9a-f]{8,}\]|::h\w{16}", "", name)


def plain_position(position):
    return position.removeprefix("./").replace(":?", ":0")


def entries_by_name(folder):
    """A compiler merges equal functions, so that one entry can have many names."""
    entries = collections.defaultdict(set)
    for address, name in re.findall(r"(?m)^(\w+) [tTwW] (.*)", shell(folder, "nm -C it")):
        entries[plain(name)].add(address)
    return entries


def own_rows(folder):
    return [row for row in report(folder, "--by=line", "--limit=5000")["rows"]
            if row["object"] == str(folder / "it") and "source_file" in row]


@pytest.mark.parametrize("name", BUILDS)
def test_functions_lines_and_inlined_frames_are_those_of_addr2line(tmp_path, name):
    tool(BUILDS[name].split()[0])
    shell(tmp_path, BUILDS[name])
    rows, entries = rows_of_instructions(tmp_path), entries_by_name(tmp_path)
    assert len(rows) > 10 and any(row["inlined"] for row in rows)
    for row, frames in zip(rows, by_addr2line(tmp_path, rows), strict=True):
        positions = [f"{row['source_file']}:{row['source_line']}", *row["inlined_at"]]
        assert list(map(plain_position, positions)) == \
            [plain_position(position) for _, position in frames]
        symbol, outermost = plain(row["symbol"]), plain(frames[-1][0])
        assert symbol == outermost or entries[symbol] & entries[outermost]
        # Without a linkage name, addr2line gives an inlined function the name of the symbol.
        assert all(plain(theirs) in (plain(ours), outermost)
                   for ours, (theirs, _) in zip(row["inlined"], frames))


@pytest.mark.parametrize("build",
                         ["", "-buildmode=pie", "-buildmode=pie -ldflags=-linkmode=external"])
def test_stripped_go_keeps_its_functions_and_lines(tmp_path, build):
    shell(tmp_path, f"{tool('go')} build {build} -o whole $P/shop.go && strip -o it whole")
    record(tmp_path, "./it", "-N -e cpu-clock -c 100000")
    assert heaviest(own_rows(tmp_path)) == "main.total"
    rows = rows_of_instructions(tmp_path)
    shell(tmp_path, "mv whole it")
    assert len(rows) > 1000
    for row, frames in zip(rows, by_addr2line(tmp_path, rows), strict=True):
        assert f"{row['source_file']}:{row['source_line']}" == plain_position(frames[0][1])
        # Go's own table leaves out what stands in brackets.
        assert plain(row["symbol"]) == re.sub(r"\[.*\]", "[...]", plain(frames[-1][0]))


@pytest.mark.parametrize("build", [
    "clang -O2 -g -o it $P/inlined.c",
    "cc -O2 -g -o it $P/inlined.c && cc -O1 -g -o twin $P/inlined.c && dwz -m shared it twin"])
def test_dwarf_5_from_clang_and_dwarf_that_dwz_has_split_are_read(tmp_path, build):
    tool("clang"), tool("dwz")
    shell(tmp_path, build)
    record(tmp_path, "./it 20000000", "-N -e cpu-clock -c 100000")
    inner = [row for row in own_rows(tmp_path) if row["inlined"][:1] == ["mix"]]
    assert inner and {(row["source_file"].split("/")[-1], row["inlined"][1], row["symbol"])
                      for row in inner} == {("inlined.c", "mix_twice", "churn")}
    assert {row["source_line"] for row in inner} <= {6, 7, 8, 9, 10}


def test_pprof_lists_the_source_and_loses_nothing(tmp_path):
    shell(tmp_path, BUILDS["gcc"])
    record(tmp_path, "./it 20000000", "-N -e cpu-clock -c 100000")
    shell(tmp_path, f"{BINARY} report --format=pprof perf.data > profile")
    raw = shell(tmp_path, f"{tool('go')} tool pprof -raw profile")
    row = own_rows(tmp_path)[0]
    assert "PeriodType: cpu-clock count\nPeriod: 100000" in raw and row["build_id"] in raw
    assert f"{row['code_offset']:#x} M=" in raw and "[other]" not in raw
    assert re.search(r"\d +\d+: +sink = value;",
                     shell(tmp_path, "go tool pprof -list=mix$ profile"))


EVERYWHERE = {"table", "[heap]", "[anonymous]"}
DATA = {"-g": {"stats.misses", "stats.limits.high", "slots[2][5].count"},
        "": {"stats+0x8", "stats+0x14", "slots+0x940"}}


@pytest.mark.parametrize("compiler, debug", [("cc", "-g"), ("clang", "-g"), ("cc", "")])
def test_data_is_named_as_exactly_as_is_known(start, tmp_path, compiler, debug):
    shell(tmp_path, f"{tool(compiler)} -O1 {debug} -o it $P/faults.c && truncate -s 4096 pool")
    expected = EVERYWHERE | DATA[debug] | {str(tmp_path / "pool")}
    record(tmp_path, "./it 300 pool", "-N -d -e page-faults -c 1")
    counts = samples_by(report(tmp_path, "--by=data")["rows"], "data")
    assert {name for name, count in counts.items() if count >= 300} == expected

    agent = start(with_password(tmp_path), config=SAMPLED % ("page-faults/period=13/", 0),
                  headers=ALICE)
    with background(tmp_path / "it", 10 ** 6, tmp_path / "pool") as process:
        rows = live(agent, 700, by="data", pid=process.pid)["rows"]
    assert {row["data"] for row in rows[:len(expected)]} == expected
    assert {row["mapping"] for row in rows if row["data"] in DATA[debug]} == {str(tmp_path / "it")}


def test_an_offset_counts_from_the_last_name_and_wrappers_and_empty_members_have_none(tmp_path):
    (tmp_path / "it.cc").write_text("""#include <atomic>
        #define ALONE __attribute__((aligned(4096)))
        struct empty {};
        struct { long head; char pad[8184]; union { char raw[32]; long w[4]; }; } g ALONE;
        struct { char flag; [[no_unique_address]] empty allocator; } f ALONE;
        struct { long id; std::atomic<long> hits; } s ALONE;
        int main() { g.w[1] = 1; f.flag = 1; s.hits = 1; }""")
    shell(tmp_path, f"{tool('g++')} -g -std=c++20 -o it it.cc")
    record(tmp_path, "./it", "-N -d -e page-faults -c 1")
    assert samples_by(report(tmp_path, "--by=data")["rows"], "data").keys() >= \
        {"g+0x2008", "f.flag", "s.hits"}


BUILD_COPIER = "cc -O1 -g -fno-omit-frame-pointer -o it $P/copier.c"


def callers_of_memcpy(stacks):
    """From pairs of a stack, the innermost first, and its count."""
    counts = collections.Counter()
    for stack, count in stacks:
        if re.search(r"memmove|memcpy|libc.so.6\+", stack[0]) and "main" in stack:
            counts[stack[1]] += count
    return counts


def stacks_of_folded(text):
    return [(line.rpartition(" ")[0].split(";")[::-1], int(line.split()[-1]))
            for line in text.splitlines()]


def test_the_callers_of_memcpy_are_those_of_perf(tmp_path):
    shell(tmp_path, BUILD_COPIER)
    record(tmp_path, "./it 150", "-N -g -e cpu-clock -c 500000")
    text = shell(tmp_path, "perf report -f -q -i perf.data --stdio --no-children --no-inline "
                           "-s dso -d libc.so.6 -g folded,0,callee,function,count")
    theirs = callers_of_memcpy((["memcpy", *stack.split(";")[1:]], int(count))
                               for count, stack in re.findall(r"(?m)^(\d+) (\S+)$", text))
    ours = callers_of_memcpy((row["stack"], row["samples"])
                             for row in report(tmp_path, "--by=stack")["rows"])
    assert ours["load_rows"] > 1.5 * ours["write_log"] > 0 and ours == theirs
    folded = callers_of_memcpy(stacks_of_folded(run("report", "--format=folded",
                                                    tmp_path / "perf.data").stdout))
    assert folded == {name: count * 500000 for name, count in ours.items()}


def test_stat_ranks_by_time_without_a_sampler_of_memory(tmp_path):
    shell(tmp_path, BUILD_COPIER)
    callers = callers_of_memcpy(stacks_of_folded(
        run("stat", "--format=folded", "--output=-", "--", tmp_path / "it", 200).stdout))
    assert callers["load_rows"] > 1.5 * callers["write_log"] > 0
    answer = json.loads(run("stat", "--by=stack", "--limit=1", "--format=json", "--output=-", "--",
                            tmp_path / "it", 200).stdout)
    assert [row["stack"][1] for row in answer["rows"]] == ["load_rows"]
    assert answer["user_seconds"] > answer["system_seconds"] >= 0


def test_the_agent_has_lines_and_has_stacks_only_when_asked_to(start, tmp_path):
    shell(tmp_path, f"{BUILD_COPIER} && cc -O2 -g -o lines $P/inlined.c")
    without, agent = (start(with_password(tmp_path), config=SAMPLED % (CLOCK, depth), headers=ALICE)
                      for depth in (0, 32))
    assert b"stack_depth" in without.request("/v1/top?by=stack").read()
    with background(tmp_path / "lines", 10 ** 12) as process:
        assert heaviest(live(without, by="line", pid=process.pid)["rows"],
                        "source_file").endswith("inlined.c")
    with background(tmp_path / "it", 10 ** 6) as process:
        assert live(agent, 300, by="stack", pid=process.pid)["rows"][0]["stack"][1:3] == \
            ["load_rows", "main"]
    (tmp_path / "profile").write_bytes(agent.request(f"/v1/profile?pid={process.pid}").read())
    assert "load_rows" in shell(tmp_path, f"{tool('go')} tool pprof -top -cum profile")
    assert ask(agent, by="data")["warnings"]


def test_a_sampler_and_a_limit_can_be_chosen(tmp_path):
    shell(tmp_path, BUILD_COPIER)
    record(tmp_path, "./it 20", "-N -e cpu-clock -e page-faults/period=1/")
    answer = report(tmp_path, "--by=symbol", "--sampler=page-faults/period=1/", "--limit=2")
    assert (answer["sampler"], len(answer["rows"])) == ("page-faults/period=1/", 2)
    assert len(report(tmp_path, "--sampler=cpu-clock")["samplers"]) == 1
    assert "-g" in str(report(tmp_path, "--by=stack")["warnings"])
    for options, status, cause in (
            (["--sampler=cycles"], 1, "samplers are: cpu-clock, page-faults"),
            (["--limit=3"], 2, "add --by"), (["--by=line", "--limit=x"], 2, "number of rows"),
            (["--by=line", "--format=folded"], 2, "leave --by out"),
            (["--symfs=/none"], 2, "no folder")):
        result = run("report", *options, tmp_path / "perf.data")
        assert result.returncode == status and cause in result.stderr
