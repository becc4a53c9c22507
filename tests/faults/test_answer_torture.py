"""Fails each allocation and system call of the commands that answer. None may go unsaid."""

import concurrent.futures
import os
import re
import subprocess

import pytest

from tests.faults.test_torture import COUNT
from tests.support.agent import BUILD
from tests.support.hosts import Host, caches, contended, dram, group, stream

COMMANDS = ["explain", "explain --format=json", "diff --by=symbol --baseline.offset=5m",
            "diff --by=cgroup --baseline.offset=5m --format=json", "report", "report --format=json",
            "report --by=cacheline", "report --by=symbol --format=csv",
            "report --by=cgroup"]


def attempt(arguments, fault):
    return subprocess.run([BUILD / "tests/faulty_agent", *arguments], capture_output=True,
                          text=True,
                          env={**os.environ, "FAULT": str(fault), "ASAN_OPTIONS": "exitcode=99"})


@pytest.mark.parametrize("command", COMMANDS)
def test_each_fault_is_an_error_or_changes_nothing(tmp_path, command):
    host = Host(has_slow_node=True)
    for share, latency in ((0.0001, 400), (0.01, 900)):
        host.runs([
            group([*caches(scale=0.1), dram(0.002, latency=latency)], "/victim", 2),
            group([dram(share, latency=latency)], "/system.slice/batch.service", 2),
            group([
                dram(0.001, 1, 0, 2000), *contended(0.002, (0, 8), 1),
                stream("cxl", 0.001, 1100, 1, 2),
                stream("l1", 0.005, 0, 1, walk=90),
                stream("near_cache", 0.003, 260, 1)], busy=2, resident={0: 3})])
    arguments = [*command.split(), host.save(tmp_path / "host"), *host.last_epoch]
    right = attempt(arguments, 0)
    places = sorted(set(re.findall(r"(?m)^fault (\d+)", right.stderr)))
    assert right.returncode == 0 and len(places) > 50
    places = places[:COUNT]  # they are hashes, so one more or fewer changes one choice at most
    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        for place, result in zip(places, pool.map(lambda one: attempt(arguments, one), places)):
            if result.returncode:
                assert result.returncode == 1, result.stderr
                assert "ibs_exporter: " in result.stderr, result.stderr
            else:
                assert result.stdout == right.stdout or "left out" in result.stdout, \
                    (place, result.stderr)
