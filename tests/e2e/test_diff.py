"""`diff` on modelled hosts, and on real programs that perf has recorded."""

import json
import random
import subprocess
import zlib

import pytest

from tests.support import hosts
from tests.support.agent import DEMO, needs_perf, run, tool, wait_for
from tests.support.hosts import LOCAL, Host, ask, caches, cost_of, dram, group, stream
from tests.support.recordings import attr, op_sample, perf_file

FIGURES = {"load_cycles_per_kop", "dram_latency_cycles", "remote_dram_share", "hitm_share",
           "dtlb_miss_share"}


def work(scan=0.001, binary="/usr/bin/server", **options):
    streams = [*caches(), dram(0.001, functions=50), dram(scan, 0, 1, symbol="scan"),
               dram(0.0005, symbol=f"libz.so.1+0x{zlib.crc32(binary.encode()) % 4096:x}")]
    return group([{**one, "object": binary} for one in streams], **{"busy": 8, **options})


def changed(answer):
    return [row.get("symbol", row.get("name")) for row in answer["rows"] if row["changed"]]


def test_the_figures_are_the_models_and_the_row_is_the_function(tmp_path):
    before, after = work(), work(0.002, "/opt/v2/server-new", busy=20)
    paths = [Host(seed).runs([one]).save(tmp_path / str(seed))
             for seed, one in enumerate((before, after))]
    for flags in ([], ["--group=db.service"], ["--cpu-node=0"]):
        answer = ask("diff", *paths, "--by=symbol", *flags)
        cycles = answer["figures"]["load_cycles_per_kop"]
        assert answer["figures"].keys() == FIGURES and answer["margins_count_spread"]
        assert abs(cycles["after"] - cycles["before"] -
                   1000 * 0.001 * hosts.REMOTE) < cycles["margin"]
        assert cycles["before"] == pytest.approx(1000 * cost_of(before["streams"]), rel=0.08)
        assert answer["figures"]["remote_dram_share"]["after"] == pytest.approx(2 / 3.5, abs=0.03)
        assert changed(answer) == ["scan"] == [answer["rows"][0]["symbol"]]
        assert sum(row["after"] for row in answer["rows"]) == pytest.approx(cycles["after"])
    assert ask("diff", *paths, "--by=symbol", "--limit=1")["rows"] == answer["rows"][:1]
    assert "* scan in server-new" in run("diff", *paths, "--by=symbol").stdout


def test_the_gate(tmp_path):
    paths = [Host(seed).runs([work(scan)], 2).save(tmp_path / str(seed))
             for seed, scan in enumerate((0.001, 0.002))]
    assert [run("diff", *pair, f"--fail-above={percent}").returncode for pair, percent in (
        (paths, "10"), (paths, "44%"), (paths[::-1], "0"), (paths, "much"))] == [3, 0, 0, 2]
    text = run("diff", paths[0], paths[0]).stdout
    assert "No change was found. One of" in text and "sampling error alone" in text

    few = Host().runs([work(busy=0.001)], 1).save(tmp_path / "few")
    assert run("diff", paths[0], few, "--fail-above=5").returncode == 1


def test_two_times_a_canary_and_two_hosts(tmp_path):
    def pod(number, name, scan):
        return work(scan, cgroup=f"/kubepods/pod{number:08}-0000-0000-0000-{0:012}", pod=name)

    host = Host().runs([pod(1, "web-a", 0.001), pod(2, "web-b", 0.001)]) \
        .runs([pod(3, "web-a", 0.001), pod(4, "web-b", 0.003)])
    path = host.save(tmp_path / "db-7")
    for baseline in (["--baseline.offset=5m"], ["--baseline.start=+0s", "--baseline.end=+5m"],
                     [f"--baseline.at={hosts.START + 120}"]):
        answer = ask("diff", path, *host.last_epoch, *baseline, "--by=cgroup")
        assert changed(answer) == ["prod/web-b"] and len(answer["rows"]) == 2
        assert not answer["warnings"]
    assert "share some" in ask("diff", path, *host.last_epoch,
                               "--baseline.start=+0s")["warnings"][0]
    assert changed(ask("diff", path, *host.last_epoch, "--group=prod/web-b",
                       "--baseline.group=prod/web-a", "--by=symbol")) == ["scan"]

    other = Host(2, name="db-8").runs([pod(5, "web-a", 0.003)], 10).save(tmp_path / "db-8")
    (tmp_path / "both").write_bytes(path.read_bytes() + other.read_bytes())
    answer = ask("diff", tmp_path / "both", "--host=db-8", "--baseline.host=db-7",
                 "--group=prod/web-a", "--by=symbol")
    assert (answer["host"], answer["baseline"]["host"], changed(answer)) == ("db-8", "db-7",
                                                                             ["scan"])


def test_work_that_varies_by_itself_widens_the_margin(tmp_path):
    def margin(wander, minutes):
        paths = [Host(seed, wander=wander).runs([work(busy=30)], minutes).save(tmp_path / str(seed))
                 for seed in (1, 2)]
        return ask("diff", *paths)["figures"]["load_cycles_per_kop"]["margin"]

    assert margin(0.3, 6) > 3 * margin(0, 6)
    assert margin(0.3, 4) < 1.5 * margin(0, 4)


def recording(path, latencies, seconds, periods=(1000000,)):
    """Its latency steps through those over its time."""
    count, choose = 3000, random.Random(1).choice
    path.write_bytes(perf_file([
        op_sample(latency=latencies[i * len(latencies) // count] + i % 7, period=choose(periods),
                  time=10 ** 9 + i * seconds * 10 ** 9 // count) for i in range(count)]))
    return path


def test_the_spread_of_a_long_recording_counts(tmp_path):
    for seconds, is_changed in ((100, True), (400, False)):
        answer = ask("diff", recording(tmp_path / "a", (200, 600, 300, 500, 400), seconds),
                     recording(tmp_path / "b", (230, 630, 330, 530, 430), seconds))
        assert answer["figures"]["dram_latency_cycles"]["after"] == pytest.approx(433, abs=0.1)
        assert (answer["changed"], answer["margins_count_spread"]) == (is_changed, not is_changed)
    answer = ask("diff", tmp_path / "a", "--start=+80s", "--end=+160s", "--baseline.offset=80s")
    assert answer["figures"]["dram_latency_cycles"]["before"] == pytest.approx(203, abs=1)


def test_it_refuses_other_units_and_warns_of_raw_registers(tmp_path):
    def saved(name, **model):
        return Host(**model).runs([work()], 1).save(tmp_path / name)

    result = run("diff", saved("ops"), saved("cycles", counts_cycles=True))
    assert (result.returncode, result.stdout) == (1, "") and "units differ" in result.stderr
    assert "Only the baseline had IBS's raw" in \
        ask("diff", saved("ops"), saved("cooked", raw=False))["warnings"][0]
    assert ask("diff", saved("ops"), saved("zen3", zen=3))["figures"]["hitm_share"]["after"] is None


def test_hitm_and_tlb_shares(tmp_path):
    paths = [Host().runs([group([dram(0.002), *more], busy=20)]).save(tmp_path / str(len(more)))
             for more in ([], [stream("near_cache", 0.002, LOCAL, hitm=True, walk=50)])]
    for flags in ([], ["--group=db.service"]):
        figures = ask("diff", *paths, *flags)["figures"]
        assert figures["hitm_share"]["after"] == pytest.approx(0.5, abs=0.03)
        assert figures["dtlb_miss_share"]["after"] == pytest.approx(0.002 / 0.336, rel=0.08)
        assert {name for name in figures if figures[name]["changed"]} == \
            {"load_cycles_per_kop", "hitm_share", "dtlb_miss_share"}


@pytest.mark.parametrize("arguments, words", [
    ([DEMO], "two sources"), (["-", "-"], "pipe"), ([DEMO, DEMO, "--limit=3"], "--by"),
    ([DEMO, "--baseline.offset=soon"], "--baseline.offset: expected"),
    ([DEMO, "--baseline.offset=1h", "--baseline.at=03:12"], "leave those out"),
    ([DEMO, "--baseline.start=noon"], "--baseline.start and end: expected")])
def test_misuse_is_exit_2(arguments, words):
    result = run("diff", *arguments, input="")
    assert result.returncode == 2 and words in result.stderr


PROGRAM = """
#include <time.h>
#define SPIN(name) __attribute__((noinline)) void name(int ms) { \\
    clock_t end = clock() + 1000 * ms; \\
    while (clock() < end) for (volatile int i = 0; i < 100000; i++) ; }
%s
int main(void) { parse(300); lookup(%d); render(300); }
"""


@needs_perf
def test_it_names_the_function_across_a_rebuild_that_moved_every_address(tmp_path):
    addresses = []
    for name, functions, ms in (("old", "parse lookup render", 100),
                                ("new", "padding render parse lookup", 500)):
        source = PROGRAM % (" ".join(f"SPIN({one})" for one in functions.split()), ms)
        subprocess.run(["gcc", "-O0", "-xc", "-o", tmp_path / name, "-"], input=source, text=True,
                       check=True)
        subprocess.run([tool("perf"), "record", "-qN", "-e", "cpu-clock", "-c", "1000000", "-o",
                        tmp_path / f"{name}.data", tmp_path / name], check=True)
        addresses.append({
            line
            for line in subprocess.check_output(["nm", tmp_path / name], text=True).splitlines()
            if line.split()[-1] in ("parse", "lookup", "render")})
    assert not addresses[0] & addresses[1]
    rows = ask("diff", tmp_path / "old.data", tmp_path / "new.data", "--by=symbol")["rows"]
    assert (rows[0]["symbol"], rows[0]["changed"]) == ("lookup", True)
    assert (rows[0]["before"], rows[0]["after"]) == \
        (pytest.approx(1000 / 7, rel=0.3), pytest.approx(5000 / 11, rel=0.3))


def test_the_route_and_a_url_give_what_the_folder_does(start, tmp_path):
    agent = start("--replay", DEMO, "--replay.loop", config="window: 200ms")

    def groups():
        rows = json.load(agent.request("/v1/top"))["rows"]
        return len(rows) > 1 and [row["cgroup"]
                                  for row in rows if row["samples"] > 100][1:] and rows

    first, second = (row["cgroup"] for row in wait_for(groups)[:2])
    routed = json.load(agent.request(f"/v1/diff?group={first}&baseline.group={second}&by=cgroup"))
    asked = ask("diff", f"http://{agent.address}", f"--group={first}", f"--baseline.group={second}",
                "--by=cgroup")
    assert asked.keys() - routed.keys() == {"source"
                                            } and len(routed["rows"]) == len(asked["rows"]) == 2
    assert [agent.request(f"/v1/diff?{query}").status for query in (
        "", "baseline.offset=1h&by=symbol", "baseline.offset=1h&by=cacheline")] == [400, 403, 400]


def test_a_period_that_varies_widens_the_error_of_a_share(tmp_path):
    def error(periods):
        path = tmp_path / "a"
        path.write_bytes(
            perf_file([
                op_sample(data2=0x13 if i // 10 % 2 else 0x3, period=periods[i % 10])
                for i in range(2000)], [attr(period=1000, is_frequency=True)]))
        return ask("report", path)["samplers"][0]["memory"][0]["share_error"]

    # Kish: a tenth of the samples carry nearly all the weight.
    assert error([10 ** 6] + [16] * 9) == pytest.approx(10 ** 0.5 * error([10 ** 6] * 10), rel=0.02)


def test_a_gate_that_could_miss_a_doubling_does_not_pass(tmp_path):
    for factor in (1, 2):
        host = Host(seed=factor)
        for share in (0.0005, 0.0005, 0.001, 0.006, 0.006, 0.001):
            host.runs([group([*caches(scale=factor), dram(share * factor)])], 1)
        host.save(tmp_path / str(factor))
    result = run("diff", tmp_path / "1", tmp_path / "2", "--fail-above=5")
    assert result.returncode == 1 and "varies so much" in result.stderr
