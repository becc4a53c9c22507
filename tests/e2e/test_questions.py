"""One selection, put to a folder, an agent's socket, its URL and its routes."""

import calendar
import json
import os
import shutil
import time
import urllib.parse

import pytest

from tests.support import recordings as make
from tests.support.agent import DEMO, ROOT, run
from tests.support.history import answer, cycles_between, make_history
from tests.support.pki import ALICE, ALICE_IN_URL, with_password

FIRST = calendar.timegm((2025, 3, 1, 2, 0, 0))
AT = "--at=2025-03-01 03:12Z"
BERLIN = {**os.environ, "TZ": "Europe/Berlin"}


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    folder = tmp_path_factory.mktemp("history")
    return folder, make_history(folder, FIRST, 270)


@pytest.mark.parametrize("question", [
    {"by": "symbol", "at": "2025-03-01T03:12:00Z", "group": "prod/db-3"},
    {"by": "cgroup", "start": FIRST + 90, "end": FIRST + 15000, "group": "prod/db-1*"},
    {"by": "line", "start": "+10m", "end": "+12m", "process": "server-[12]", "cpu_node": 1},
    {"by": "data", "at": FIRST, "pid": 1004, "host": "db-*", "sampler": "ibs_op"},
    {"by": "cacheline", "at": FIRST + 600, "cgroup": "/kubepods.slice"},
    {"by": "process", "at": FIRST + 600, "group": "prod/postgres-0"},
    {"at": FIRST + 600}, {"at": FIRST + 600, "group": "prod/db-2"}], ids=str)
def test_every_source_and_route_gives_the_same_answer(start, tmp_path, history, question):
    folder = shutil.copytree(history[0], tmp_path / "history")
    agent = start("--replay", DEMO, f"--storage.path={folder}", with_password(tmp_path),
                  headers=ALICE, config="attribution: {detail: {enabled: true}}")
    question = {**question, "limit": 1000} if "by" in question else question
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in question.items()]
    status = int(question.get("group") == "prod/postgres-0")

    def essence(reply):
        """The agent also holds its own minute. Rows of equal weight may come in any order."""
        lists = {name: sorted(json.dumps(item, sort_keys=True) for item in reply.get(name, []))
                 for name in ("rows", "metrics")}
        return {**reply, **lists, "files": None, "newest": None, "replay": None}

    expected = essence(answer(history[0], *flags, status=status))
    assert bool(expected["rows"] or expected["metrics"]) != status
    for source in (agent.control, agent.url.replace("//", ALICE_IN_URL)):
        assert essence(answer(source, *flags, status=status)) == expected
    route = "top" if "by" in question else "summary"
    assert essence(json.load(agent.request(f"/v1/{route}?{urllib.parse.urlencode(question)}"))) == \
        expected


@pytest.mark.parametrize("flags, first, end", [
    ([], 0, 270), ([AT], 70, 75), (["--at=2025-03-01 04:12:59"], 70, 75),
    (["--start=2025-03-01 04:10", "--end=04:15"], 70, 75),
    (["--start=2025-03-01T04:10:30+01:00", "--end=2025-03-01T03:14:01Z"], 70, 75),
    ([f"--start={FIRST + 60}", f"--end={FIRST + 60}"], 1, 2), (["--start=+1h"], 60, 270),
    (["--end=+90s"], 0, 2), (["--start=2025-03-01", "--end=-1h"], 0, 270)])
def test_each_way_to_write_a_time(history, flags, first, end):
    folder, minutes = history
    reply = answer(folder, "--by=cgroup", *flags, env=BERLIN)
    assert reply["total"] == cycles_between(minutes, FIRST + 60 * first, FIRST + 60 * end)
    assert [reply["start"], reply["end"]] == [
        time.strftime("%FT%T.000Z", time.gmtime(FIRST + 60 * minute)) for minute in (first, end)]


@pytest.mark.parametrize("zone", ["UTC", "Asia/Kathmandu", "Pacific/Kiritimati"])
def test_a_time_of_day_is_the_latest_such(tmp_path, zone):
    now = int(time.time()) // 60 * 60
    ahead = {"UTC": 0, "Asia/Kathmandu": 345, "Pacific/Kiritimati": 840}[zone] * 60
    minutes = make_history(tmp_path, now - 86400 + 600, 5) | make_history(tmp_path, now - 720, 5)
    for moment in (now - 600, now - 86400 + 720):
        clock = time.strftime("%H:%M", time.gmtime(moment + ahead))
        assert answer(tmp_path, "--by=cgroup", f"--at={clock}", env={**os.environ, "TZ": zone}
                      )["total"] == cycles_between(minutes, moment - 120, moment + 180)


@pytest.mark.parametrize("flags, words", [
    (["--at=2024-10-27 02:30"], [
        "happened twice", "2024-10-27T02:30:00+0200 or ",
        "held runs from 2025-03-01 03:00 to 07:30 CET"]),
    (["--start=2025-03-30 02:30"], ["never happened", "clocks went forward", "held runs from"]),
    (["--at=2025-02-28 03:12"], [
        "03:10 to 03:15 CET, which is before the oldest", "03:00 to 07:30"]),
    (["--start=-1h"], ["after the newest minute"]),
    (["--group=prod/bd-7"], ['matches "prod/bd-7"', "nearest names are: prod/db-7"]),
    (["--process=servr-3"], ["nearest names are: server-3"]), (["--pid=7"], ["the id 7"]),
    (["--cpu-node=5"], ["no node 5", "0, 1"]), (["--host=web-*"], ["No host", "of db-7"]),
    (["--group=\x1b[2J"], ['"\\x1b[2J"'])])
def test_a_selection_that_matches_nothing_says_why_and_what_is_held(history, flags, words):
    result = run("report", history[0], *flags, env=BERLIN)
    assert (result.returncode, result.stdout) == (1, "")
    assert all(word in result.stderr for word in words), result.stderr


def test_the_offsets_that_a_doubtful_time_is_told_can_be_asked_for(tmp_path):
    night = calendar.timegm((2024, 10, 27, 0, 0, 0))
    minutes = make_history(tmp_path, night, 120)
    for offset, moment in (("+0200", night + 1800), ("+0100", night + 5400)):
        assert answer(tmp_path, "--by=cgroup", f"--at=2024-10-27T02:30:00{offset}", env=BERLIN
                      )["total"] == cycles_between(minutes, moment - 120, moment + 180)
    assert "2024-10-27 02:00 CEST to 03:00 CET" in run("report", tmp_path, env=BERLIN).stdout


@pytest.mark.parametrize("flags, cause", [
    (["--at=25:00"], "--at: expected a time"), (["--at=2025-02-30 03:12"], "expected a time"),
    (["--at=03:12", "--end=-1m"], "leave those out"), (["--start=-1m", "--end=-2m"], "swap"),
    (["--pid=x"], "--pid: expected"), (["--by=cgroup", "--pid=1"], "another `by`"),
    (["--storage.path=/x"], "name no source"), (["grpc://127.0.0.1:1"], "http://HOST")])
def test_a_bad_question_is_told_its_cause(history, flags, cause):
    result = run("report", history[0], *flags)
    assert result.returncode == 2 and cause in result.stderr


def test_the_text_says_what_it_is_and_its_shares_are_of_the_selection(history):
    asked = history[0], AT, "--group=prod/db-3", "--by=symbol"
    reply = answer(*asked)
    lines = run("report", *asked, env=BERLIN).stdout.splitlines()
    assert lines[:2] == [f"From {history[0]}",
                         "db-7, 2025-03-01 04:10 to 04:15 CET. Sampled 100% of the time."]
    assert sum(row["selection_share"] for row in reply["rows"]) == pytest.approx(1)
    part = sum(row["share"] for row in reply["rows"])
    assert lines[4].split()[0] == f"{reply['rows'][0]['selection_share']:.1%}" and part < 0.3
    assert f"which has {part:.1%} of all" in "".join(lines)


def test_a_gap_lowers_the_coverage_and_an_edge_is_told(tmp_path):
    make_history(tmp_path, FIRST, 3)
    make_history(tmp_path, FIRST + 480, 2)
    reply = answer(tmp_path, f"--start={FIRST - 600}", f"--end={FIRST + 600}")
    assert reply["coverage"] == 0.5 and reply["start"] == "2025-03-01T02:00:00.000Z"
    assert "Only part of" in reply["warnings"][0] and "held for 5 min" in reply["warnings"][1]
    assert "in a gap" in run("report", tmp_path, f"--at={FIRST + 300}").stderr


def test_each_of_250_pods_keeps_its_process_and_its_hottest_code(tmp_path):
    make_history(tmp_path, FIRST, 1, 8, 250, 30000)
    for by in ("cgroup", "process", "symbol", "line", "data"):
        assert len({row["name"]
                    for row in answer(tmp_path, f"--by={by}", "--limit=9999")["rows"]}) == 250


def test_a_name_that_looks_like_a_pattern_is_first_taken_as_it_is(tmp_path):
    fields, names = make.IBS_FIELDS | 1 << 21, ["/a[1].service", "/a1.service", r"/b\x2dc.service"]
    records = [make.record(19, make.words(number) + name.encode().ljust(32, b"\0"))
               for number, name in enumerate(names, 1)]
    records += [make.record(9, make.op_sample()[8:] + make.words(number)) for number in (1, 2, 3)]
    (data :=
     tmp_path / "perf.data").write_bytes(make.perf_file(records, [make.attr(fields=fields)]))
    for pattern, expected in (("a[1].service", names[:1]), ("/a[12].service", names[1:2]),
                              (r"b\x2d*", names[2:]), ("a*", sorted(names[:2]))):
        assert sorted(row["cgroup"] for row in
                      answer(data, "--by=cgroup", f"--group={pattern}")["rows"]) == expected
        assert sorted(series["labels"]["cgroup"] for series in
                      answer(data, f"--group={pattern}")["metrics"]
                      if series["name"] == "ibs_cgroup_samples_total") == expected


@pytest.mark.parametrize("source", [DEMO, ROOT / "tests/e2e/saved_v1.stream"], ids=["data", "v1"])
def test_the_parts_of_a_file_add_up_to_the_whole(source):
    whole = answer(source)
    middle = f"+{int(whole['files'][0]['seconds'] * 500)}ms"
    parts = [answer(source, flag)["samplers"][0]["samples"]
             for flag in (f"--end={middle}", f"--start={middle}")]
    assert sum(parts) == whole["samplers"][0]["samples"] and all(parts)
    assert run("report", source, "--start=+1h").returncode == 1


def test_what_a_file_cannot_be_asked_is_told():
    windows = ROOT / "tests/e2e/saved_v1.stream"
    for arguments, cause in (([DEMO, "--at=03:12"], "no time of day"),
                             ([windows, "--by=symbol"], "only be ranked by cgroup"),
                             (["--control.socket=/none"], "no agent answers")):
        result = run("report", *arguments)
        assert result.returncode == 1 and cause in result.stderr
    assert b"two passes" in run("report", "-", "--end=+1s", input=DEMO.read_bytes(),
                                text=False).stderr


def test_saved_windows_are_ranked_by_group_as_the_recording_is(start, tmp_path):
    agent = start("--replay", DEMO)
    saved = tmp_path / "saved"
    assert run("watch", "--count=25", f"--output={saved}", f"{agent.url}/?after=0").returncode == 0
    assert saved.read_bytes()[5:18] == b"ibs-stream: 1"
    cycles = {}
    for series in answer(saved)["metrics"]:
        if series["name"] == "ibs_cgroup_load_cycles_total" and series["value"]:
            group = series["labels"]["cgroup"]
            cycles[group] = cycles.get(group, 0) + series["value"]
    assert {row["cgroup"]: row["weight"]
            for row in answer(saved, "--by=cgroup")["rows"]} == cycles != {}
