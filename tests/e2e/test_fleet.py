"""Questions about several hosts, and flat rows."""

import collections
import csv
import io
import json
import os
import shutil
import subprocess
import tempfile

import pytest

from tests.support.agent import BINARY, CAPPED, DEMO, needs_root, run
from tests.support.browser import viewing
from tests.support.fleet import make_archive
from tests.support.history import answer, cycles_between, make_history
from tests.support.http2 import frame
from tests.support.metrics import Metrics
from tests.support.stream import schema

FIRST = 1_700_002_800
HOSTS = {"db-1": dict(nodes=2), "db-2": dict(nodes=4, loads=240), "web-1": dict(nodes=1, pods=3)}


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    archive = tmp_path_factory.mktemp("archive")
    return archive, *make_archive(archive, FIRST, 25, HOSTS)


def rows_of(*arguments):
    result = run("report", "--format=csv", *arguments)
    assert result.returncode == 0, result.stderr
    return list(csv.DictReader(io.StringIO(result.stdout)))


def weights(top):
    return {row["host"]: row["weight"] for row in top["rows"]}


def test_hosts_are_ranked_as_each_answers_by_itself(fleet):
    archive, folders, minutes = fleet
    assert weights(answer(archive, "--by=host")) == \
        {host: cycles_between(minutes[host], 0, 2e9) for host in HOSTS}
    for flags in (["--group=prod/db-1*"], ["--group=prod/db-1", f"--at={FIRST + 600}"],
                  ["--process=server-2"]):
        by = "--by=process" if "process" in flags[0] else "--by=cgroup"
        expected = {host: sum(row["weight"] for row in answer(folder, by, *flags)["rows"])
                    for host, folder in folders.items()}
        assert weights(answer(archive, "--by=host", *flags)) == expected
        assert weights(answer(*folders.values(), "--by=host", *flags)) == expected
    assert set(weights(answer(archive, "--by=host", "--host=db-*"))) == {"db-1", "db-2"}
    assert run("report", archive, "--by=host").stdout.splitlines()[4].endswith("  db-2")
    assert len(answer(DEMO, "--by=host")["rows"]) == 1


@pytest.mark.parametrize("command", [["report"], ["report", "--by=symbol"], ["explain"],
                                     ["diff", f"--start={FIRST + 900}", "--baseline.offset=10m"]])
def test_one_host_of_an_archive_answers_as_its_own_history(fleet, command):
    archive, folders, _ = fleet
    ours, theirs = (json.loads(run(*command, "--format=json", *source).stdout)
                    for source in ([archive, "--host=db-2"], [folders["db-2"]]))
    for one in (ours, theirs):
        for part in (one, one.get("baseline") or {}):
            part.pop("source", None), part.pop("files", None)
    assert ours == theirs and ours["host"] == "db-2"


def test_two_hosts_and_two_times_of_a_fleet_are_compared(fleet):
    archive, folders, _ = fleet

    def figures(*arguments):
        return json.loads(run("diff", "--format=json", *arguments).stdout)["figures"]

    assert figures(archive, "--host=db-2", "--baseline.host=db-1") == \
        figures(folders["db-1"], folders["db-2"])
    whole = figures(archive, f"--start={FIRST + 900}", "--baseline.offset=10m")
    assert whole["load_cycles_per_kop"]["margin"] > 0
    assert "--host" in run("explain", archive).stdout
    assert run("diff", archive, "--by=host", "--baseline.offset=1m").returncode == 2


def test_nodes_of_different_hosts_are_never_added(fleet):
    archive, folders, _ = fleet
    for sources in ([archive], folders.values()):
        text = run("report", *sources).stdout
        assert "on node" not in text and "by locality" in text and "--by=host" in text
        metrics = Metrics(run("report", "--format=prometheus", *sources).stdout)
        assert metrics.by("ibs_numa_loads_total", "cpu_node").keys() == {"unknown"}
        assert metrics.by("ibs_numa_loads_total", "mem_node").keys() == {"unknown"}
        assert metrics.sum("ibs_numa_loads_total", locality="local") == sum(
            Metrics(run("report", "--format=prometheus", folder).stdout)
            .sum("ibs_numa_loads_total", locality="local") for folder in folders.values())
        assert {node for row in answer(*sources, "--by=symbol")["rows"]
                for node in row["cpu_nodes"]} == {"unknown"}
        assert "unknown" not in answer(*sources, "--by=process")["rows"][0]["cpu_nodes"]
        assert "own node 0" in answer(*sources, "--cpu-node=0", status=1)["warnings"][0]


def test_a_miss_names_the_nearest_hosts_or_what_is_held(fleet):
    archive, folders, _ = fleet
    for command in (["report"], ["report", "--format=csv"], ["explain"], ["view"]):
        result = run(*command, archive, "--host=web1")
        assert result.returncode == 1 and "nearest names are: web-1" in result.stderr, command
    assert "before the oldest" in run("report", archive, "--host=db-1", f"--end={FIRST}").stderr
    assert "by itself" in run("report", archive, folders["db-1"]).stderr
    assert "by itself" in run("report", archive, archive).stderr
    assert "choose one with --host" in run("view", archive).stderr


def test_damage_is_told_with_its_host(fleet, tmp_path):
    archive = shutil.copytree(fleet[0], tmp_path / "archive")
    for path in (archive / fleet[1]["db-1"].name).iterdir():
        os.truncate(path, 50)
    os.truncate(next((archive / fleet[1]["db-2"].name).glob("*.minutes.ibs")), 9000)
    assert {text[:4] for text in answer(archive, "--by=host")["warnings"] if " cut " in text} == \
        {"db-1", "db-2"}


def test_the_page_shows_one_host_of_an_archive(fleet, page):
    with viewing(fleet[0], "--host=db-2") as url:
        shown = page.open(url).data("#ranking [data-weight]")
        assert "db-2" in page.text()
    rows = answer(fleet[1]["db-2"], "--by=cgroup", "--start=+15m", "--limit=10")["rows"]
    assert [float(row["weight"]) for row in shown] == [row["weight"] for row in rows] != []


@needs_root
def test_root_reads_the_archive_of_another_user_and_strangers_are_told(fleet):
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        archive = shutil.copytree(fleet[0], f"{folder}/archive")
        subprocess.run(["chown", "-R", "4201:4201", archive], check=True)
        os.chmod(archive, 0o755)
        assert len(answer(archive, "--by=host")["rows"]) == 3
        refused = subprocess.run(["setpriv", "--reuid=4202", "--regid=4202", "--clear-groups",
                                  shutil.copy(BINARY, folder), "report", archive],
                                 capture_output=True, text=True)
        assert refused.returncode == 1 and "collector's user" in refused.stderr


@pytest.mark.parametrize("step, sets", [(None, 1), ("1m", 25), ("10m", 3), ("7m", 4), ("1d", 1)])
def test_flat_rows_add_up_to_each_hosts_cycles_with_any_step(fleet, step, sets):
    archive, _, minutes = fleet
    rows = rows_of(archive, *[f"--step={step}"] * bool(step))
    for host in HOSTS:
        own = [row for row in rows if row["host"] == host]
        assert sum(int(row["weight"]) for row in own) == cycles_between(minutes[host], 0, 2e9)
        assert len({(row["start_utc"], row["end_utc"], row["total"]) for row in own}) in \
            (sets, sets + (step == "7m"))
    assert min(row["start_utc"] for row in rows) == "2023-11-14 23:00:00"


@pytest.mark.parametrize("by", ["cgroup", "process", "symbol", "line", "data", "host"])
def test_flat_rows_are_those_of_json(fleet, by):
    flags = fleet[1]["db-1"], f"--by={by}", "--limit=50"
    flat, rows = rows_of(*flags), answer(*flags)["rows"]
    assert len(flat) == len(rows) > 0
    for one, row in zip(flat, rows):
        assert (one["kind"], one["unit"], one["host"]) == (by, "load_cycles", "db-1")
        for name in ("cgroup", "name", "process", "symbol", "object", "build_id", "data", "mapping",
                     "source_file", "source_line", "pid", "samples"):
            assert one[name] == str(row.get(name, "")), name
        for name in ("weight", "error", "loads", "hitm_loads"):
            assert float(one[name]) == row[name]
        assert int(one["dram_loads"]) / int(one["loads"]) == pytest.approx(row["dram_share"])


def test_an_hour_without_its_minutes_comes_once_and_gaps_are_skipped(start, tmp_path):
    folder = tmp_path / "history"
    minutes = make_history(folder, FIRST, 125, pods=2, loads=9)
    minutes |= make_history(folder, FIRST + 4 * 3600, 3, pods=2, loads=9)
    for path in sorted(folder.glob("*minutes*"))[:4]:
        path.unlink()
    agent = start("--replay", DEMO, f"--storage.path={folder}")
    for source in (folder, agent.url, agent.control):
        totals = collections.Counter()
        for row in rows_of(source, "--step=1m", f"--start={FIRST}", f"--end={FIRST + 86400}"):
            totals[row["start_utc"]] += int(row["weight"])
        assert (len(totals), totals.total()) == (1 + 65 + 3, cycles_between(minutes, 0, 2e9))


@pytest.mark.parametrize("name, cell", [
    ("=cmd|' /C calc'!A0", "'=cmd|' /C calc'!A0"), ("+1", "'+1"), ("-1", "'-1"), ("@x", "'@x"),
    (" =1", "' =1"), ("'a", "''a"), ('a,"b"', 'a,"b"'), ("\t=1\r\n", "\\x09=1\\x0d\\x0a")])
def test_a_name_stays_text_in_a_spreadsheet(tmp_path, name, cell):
    make_history(tmp_path, FIRST, 1, host=name)
    assert {row["host"] for row in rows_of(tmp_path)} == {cell}


def test_flat_rows_refuse_what_they_cannot_give(fleet, tmp_path):
    make_history(tmp_path, 60, 1)
    make_history(tmp_path, FIRST, 1)
    for arguments, words in (([fleet[0], "--step=90s"], "whole minutes"),
                             ([fleet[0], "--by=cacheline"], "--by=data"),
                             ([DEMO, "--step=1m"], "no time of day"),
                             (["-", "--step=1m"], "save it to a file"),
                             ([fleet[0], "--group=nobody"], "nearest names"),
                             ([tmp_path, "--step=1m"], "limit of 100000 steps")):
        result = run("report", "--format=csv", *arguments, input="")
        assert result.returncode and words in result.stderr and not result.stdout, result.stderr
    assert rows_of(DEMO)[0]["start_utc"] == ""


def stream_of(path, runs):
    """Each run has one window with one sample, of 1,000 events."""
    messages = schema()
    with path.open("wb") as file:
        for number, host in enumerate(runs):
            window = dict(
                run_id=str(number), sequence=1, start_unix_nano=(FIRST + number) * 10**9,
                duration_nano=10**9, cgroups=[dict(cgroup="/a", samplers=[
                    dict(sampler="ibs_op", samples=1, events=1000)])],
                samplers=[dict(sampler="ibs_op", wanted_cpus=1, measures=["MEASURE_CGROUPS"],
                               nodes=[dict(cpu_node=0, samples=1, user_events=1000)])])
            for message in (dict(host=dict(name=host, run_id=str(number), nodes=[
                    dict(id=0, cpus=28), dict(id=1, cpus=28)])), dict(window=window)):
                file.write(frame(messages.StreamMessage(**message).SerializeToString()))
    return path


def test_the_windows_of_17000_runs_are_read_and_ranked_by_host(tmp_path):
    path = stream_of(tmp_path / "saved", (f"h{number % 1000}" for number in range(17000)))
    assert answer(path, prefix=CAPPED)["samplers"][0]["samples"] == 17000
    assert weights(answer(path, "--by=host", prefix=CAPPED)) == \
        {f"h{number}": 17000 for number in range(1000)}
    assert "CPUs" not in run("report", path).stdout
    rows = rows_of(stream_of(tmp_path / "short", ["a"] * 150), "--step=1m")
    assert [row["samples"] for row in rows] == ["60", "60", "30"]
