"""Fails each allocation and system call in turn. IBS_FAULTS is how many of them to try."""

import concurrent.futures
import http.client
import os
import random
import re
import signal
import subprocess
import traceback

import pytest

from tests.support import recordings as make
from tests.support.agent import BUILD, Agent, needs_perf, run, wait_for
from tests.support.metrics import Metrics
from tests.support.prometheus import free_port
from tests.support.stream import add_up, add_up_groups, held_windows, schema

CONFIG = ("window: 100ms\nmetrics: {exclude: [%s]}\n"
          "collectors: {ibs: {backend: off}, counters: [%s], samplers: [cpu-clock/period=%d/]}\n")
FAULTY = BUILD / "tests/faulty_agent"
COUNT = int(os.environ.get("IBS_FAULTS", 10))


class Ended(Exception):
    pass


def retried(agent, step):
    """One try may meet the fault."""
    def attempt():
        if agent.process.poll() is not None:
            raise Ended
        try:
            return step()
        except (OSError, http.client.HTTPException, ValueError, StopIteration, AssertionError):
            return None
    return wait_for(attempt, 25)


def scrape(agent):
    response = agent.request("/metrics")
    return response.status == 200 and Metrics(response.read().decode())


def exercise(agent, expected):
    if expected:
        assert retried(agent, lambda: (metrics := scrape(agent)) and metrics.state("replay") in (
            ("running", "finished"), ("failed", "unreadable")))
    retried(agent, lambda: agent.status()["sequence"] > 1)

    def reloaded():
        if "ibs_build_info" not in retried(agent, lambda: scrape(agent)).text:
            return True
        agent.process.send_signal(signal.SIGHUP)

    agent.config.write_text(CONFIG % ("ibs_build_info", "page-faults", 2_000_000))
    retried(agent, reloaded)
    for route in ("top", "summary", "history", "history?sum=cgroup", "explain",
                  "diff?by=cgroup&baseline.start=-1h", "history?sum=findings&compared=selection"):
        retried(agent, lambda: agent.request(f"/v1/{route}").status == 200)
    if not expected:
        retried(agent, lambda: scrape(agent) and all(
            agent.metrics().state(name) == ("running", "ok")
            for name in ("samplers", "counters", "topology")))
    sequence = retried(agent, agent.status)["sequence"]
    retried(agent, lambda: agent.status()["sequence"] > sequence + 1)

    metrics = retried(agent, lambda: scrape(agent))
    windows = retried(agent, lambda: held_windows(agent))
    assert [window.sequence for window in windows] == list(range(1, len(windows) + 1))
    assert add_up(windows[:int(metrics.sum("ibs_windows_total"))]) == metrics.counts()
    if not expected:
        add_up_groups(windows)
    elif metrics.state("replay")[0] == "running":
        assert metrics.counts() == expected


def survive(folder, fault, arguments, expected):
    """Returns the log."""
    address = f"127.0.0.{random.randrange(2, 250)}:{free_port()}"  # the log may lose it
    agent = Agent(folder / str(fault), *arguments, f"--storage.path={folder}/{fault}/history",
                  config=CONFIG % ("", "cs", 1_000_000), listen=[address], binary=FAULTY,
                  env={"FAULT": str(fault), "ASAN_OPTIONS": "exitcode=99"})
    agent.url = f"http://{address}"
    try:
        try:
            exercise(agent, expected)
        except Ended:
            assert agent.process.returncode in (1, 2)
            assert re.search("level=error|ibs_exporter: ", agent.log)
        else:
            assert agent.stop() == 0
    except Exception:
        callers = subprocess.check_output(
            ["addr2line", "-se", FAULTY, "0", *re.findall(r"\(\+(0x\w+)\)", agent.log)[2:]],
            text=True)
        return (f"FAILED with {agent.process.poll()} at {' '.join(callers.split()[1:])}\n"
                f"{traceback.format_exc(2)[-700:]}{agent.log[-2500:]}")
    finally:
        agent.process.kill()
        agent.process.wait()
    return agent.log


@pytest.mark.parametrize("is_replay", [pytest.param(False, marks=needs_perf), True],
                         ids=["live", "replay"])
def test_each_fault_ends_in_a_clear_error_or_a_recovery(tmp_path, is_replay):
    arguments, expected = [], None
    schema()
    if is_replay:
        (data := tmp_path / "perf.data").write_bytes(make.perf_file(
            [make.op_sample(cpu=n % 4, latency=n) for n in range(300)]))
        arguments = ["--replay", data]
        expected = Metrics(run("report", "--format=prometheus", data).stdout).counts()
    log = survive(tmp_path, 0, arguments, expected)
    assert log[:6] != "FAILED", log[:700] + log[-500:]
    places = sorted(set(re.findall(r"(?m)^fault (\d+)", log)))
    assert len(places) > 200
    places = places[:COUNT]  # they are hashes, so one more or fewer changes one choice at most
    with concurrent.futures.ThreadPoolExecutor(6) as pool:
        logs = list(pool.map(lambda place: survive(tmp_path, place, arguments, expected), places))
    failures = [f"{place}: {log}" for place, log in zip(places, logs) if log.startswith("FAILED")]
    print(f"{len(places)} places, {sum('fault ' in log for log in logs)} of them reached again")
    assert not failures, f"{len(failures)} failed\n" + "\n".join(failures)
