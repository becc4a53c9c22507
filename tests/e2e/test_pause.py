import os
import pathlib
import signal
import stat
import subprocess

import pytest

from tests.support.agent import BINARY, background, burning, needs_perf, run, wait_for

PAUSED, RUNNING = ("paused", "lease"), ("running", "ok")


def state(agent):
    return agent.metrics().state("samplers")


def open_events(agent):
    maps = pathlib.Path(f"/proc/{agent.process.pid}/maps").read_text()
    return maps.count("perf_event")


@needs_perf
def test_pause_lets_go_at_once_and_keeps_the_totals_flat(start):
    agent = start()
    with burning(0):
        wait_for(lambda: agent.metrics().sum("ibs_samples_total"))
        assert "15m" in run("pause", agent.control).stdout
        assert state(agent) == PAUSED and open_events(agent) == 0
        agent.wait_for_windows(2)
        before = agent.metrics()
        agent.wait_for_windows(12)
        assert agent.metrics().counts() == before.counts()
        assert before.sum("ibs_collector_up", collector="samplers") == 0
        assert run("resume", agent.control).returncode == 0
        assert state(agent) == RUNNING and open_events(agent) > 0
        wait_for(lambda: agent.metrics().sum("ibs_samples_total") > before.sum("ibs_samples_total"))


@needs_perf
def test_a_lease_ends_by_itself_or_with_its_holder(start):
    agent = start()
    assert run("pause", agent.control, "1500ms").returncode == 0
    assert state(agent) == PAUSED
    wait_for(lambda: state(agent) == RUNNING)
    with background(BINARY, "pause", agent.control, "--", "cat", stdin=subprocess.PIPE) as holder:
        wait_for(lambda: state(agent) == PAUSED)
        assert run("pause", agent.control, "--", "true").returncode == 0
        agent.wait_for_windows(3)
        assert state(agent) == PAUSED
        holder.kill()
        wait_for(lambda: state(agent) == RUNNING)


def test_the_commands_status_is_ours(start):
    agent = start()
    for command, status in ((["sh", "-c", "exit 7"], 7), (["sh", "-c", "kill $$"], 143),
                            (["/nonexistent"], 127)):
        assert run("pause", agent.control, "--", *command).returncode == status


@pytest.mark.parametrize("arguments, status", [(["5"], 2), (["25h"], 2), (["perf", "top"], 2),
                                               (["5m", "--", "true"], 2), ([], 1)])
def test_misuse_and_a_missing_agent(tmp_path, arguments, status):
    assert run("pause", f"--control.socket={tmp_path}/none", *arguments).returncode == status


def test_the_socket_is_private_and_only_a_dead_agents_is_replaced(start):
    first = start()
    path = pathlib.Path(first.control.split("=")[1])
    assert stat.S_IMODE(os.stat(path).st_mode) == 0o660
    second = start(first.control)
    assert "no control socket" in second.log and second.stop() == 0 and path.exists()
    first.expected_status = -signal.SIGKILL
    first.process.kill()
    first.process.wait()
    third = start(first.control)
    assert run("resume", first.control).returncode == 0
    assert third.stop() == 0 and not path.exists()
