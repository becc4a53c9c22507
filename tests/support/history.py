"""Histories of a modelled host, and the answers that `report` gives."""

import collections
import json
import subprocess

from tests.support.agent import BUILD, run

Minute = collections.namedtuple("Minute", "cycles folder_bytes")


def make_history(folder, start, minutes, nodes=2, pods=12, loads=120, config="", host=None):
    """Each minute that was written, by its start."""
    text = subprocess.check_output(
        list(map(str, [BUILD / "tests/make_history", folder, start, minutes, nodes, pods, loads,
                       config, *([host] if host else [])])), text=True)
    rows = (list(map(int, line.split())) for line in text.splitlines())
    return {start: Minute(cycles, size) for start, cycles, size in rows}


def cycles_between(minutes, start, end):
    return sum(minute.cycles for time, minute in minutes.items() if start <= time < end)


def answer(*arguments, status=0, **options):
    result = run("report", "--format=json", *arguments, **options)
    assert result.returncode == status, result.stderr
    return json.loads(result.stdout)
