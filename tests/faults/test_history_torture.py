"""Fails each allocation and system call of the history's writer, and of a reader, in turn."""

import concurrent.futures
import json
import os
import re
import subprocess

from tests.faults.test_torture import COUNT, FAULTY
from tests.support.agent import BUILD
from tests.support.history import answer, cycles_between, make_history
from tests.support.stream import frames

HOUR = 1_700_006_400
FIRST, END = HOUR - 50 * 60, HOUR + 20 * 60


def with_fault(fault, *command, **options):
    return subprocess.run(command, capture_output=True, timeout=120, **options,
                          env={**os.environ, "FAULT": str(fault), "ASAN_OPTIONS": "exitcode=99"})


def try_each(attempt):
    places = sorted(set(re.findall(rb"(?m)^fault (\d+)", attempt(0).stderr)))
    assert len(places) > 100
    places = places[:COUNT]  # they are hashes, so one more or fewer changes one choice at most
    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(attempt, map(int, places)))
    print(f"{len(places)} places, {sum(b'fault ' in one.stderr for one in results)} reached again")


def test_the_writer_loses_no_minute_and_stores_none_twice(tmp_path):
    minutes = make_history(tmp_path / "source", FIRST, 70, pods=3, loads=9)
    halves = [[], []]
    for path in sorted((tmp_path / "source").glob("*.minutes*")):
        with path.open("rb") as file:
            halves["detail" in path.name] += list(frames(file))[1:]
    source = b"".join(counts + detail for counts, detail in zip(*halves))

    def attempt(fault):
        folder = tmp_path / str(fault)
        result = with_fault(fault, BUILD / "tests/faulty_writer", folder, input=source)
        assert result.returncode == 0, result.stderr.decode()
        written = [path for path in sorted(folder.glob("*.minutes.ibs")) if path.stat().st_size]
        for sources in ([folder], written):
            assert answer(*sources, "--by=cgroup")["total"] == cycles_between(minutes, FIRST, END)
        recent = answer(folder, "--by=symbol", f"--start={END - 40 * 60}")
        assert sum(row["weight"] for row in recent["rows"]) == \
            cycles_between(minutes, END - 40 * 60, END), result.stderr.decode()
        return result

    try_each(attempt)


def test_a_reader_gives_the_right_answer_or_an_error(tmp_path):
    make_history(tmp_path, FIRST, 70, pods=3, loads=9)
    asked = "--by=symbol", "--group=prod/db-[12]", f"--start={FIRST + 60}", tmp_path
    expected = answer(*asked)

    def weights(reply):
        return sorted((row["name"], row["symbol"], row["weight"]) for row in reply["rows"])

    def attempt(fault):
        result = with_fault(fault, FAULTY, "report", "--format=json", *asked)
        assert result.returncode in (0, 1), result.stderr.decode()
        if result.returncode:
            assert b"ibs_exporter: " in result.stderr
        else:
            reply = json.loads(result.stdout)
            assert weights(reply) == weights(expected) or reply["floor"] > 0, result.stderr.decode()
        return result

    try_each(attempt)
