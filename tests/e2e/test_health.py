"""One part stalls, dies or is crowded: the rest goes on, and the agent says so."""

import contextlib
import ctypes
import fcntl
import os
import pathlib
import signal
import socket
import subprocess
import sys

import grpc
import pytest

from tests.support.agent import (BINARY, DEMO, HTTP, IS_SANITIZED, WITHOUT_CAPABILITIES, background,
                                 needs_root, run, wait_for)
from tests.support.cgroups import WORKLOAD
from tests.support.metrics import Metrics
from tests.support.pki import ALICE, with_password
from tests.support.prometheus import free_port

PTRACE_DETACH, PTRACE_SEIZE, PTRACE_INTERRUPT = 17, 0x4206, 0x4207
WAIT_FOR_THREADS = 0x40000000
DETAIL = """collectors: {ibs: {backend: off, yield_to: []}, samplers: ['cpu-clock/period=1000000/']}
attribution: {detail: {enabled: true}}
"""


@contextlib.contextmanager
def frozen(agent, name):
    """Stops the first thread of that name, as it sleeps between two ticks and holds no lock."""
    tasks = pathlib.Path(f"/proc/{agent.process.pid}/task")
    # A thread takes its name when it first runs.
    task = wait_for(lambda: [task for task in tasks.iterdir()
                             if (task / "comm").read_text() == f"{name}\n"])[0]
    thread, ptrace = int(task.name), ctypes.CDLL(None).ptrace
    if ptrace(PTRACE_SEIZE, thread, None, None):
        pytest.skip("ptrace is not allowed")
    agent.wait_for_windows(1)
    wait_for(lambda: ") S " in (task / "stat").read_text())
    ptrace(PTRACE_INTERRUPT, thread, None, None)
    os.waitpid(thread, WAIT_FOR_THREADS)
    try:
        yield
    finally:
        ptrace(PTRACE_DETACH, thread, None, None)


@pytest.mark.parametrize("thread", ["collect", "ibs_exporter"])
def test_both_probes_fail_while_a_thread_stalls(start, thread):
    agent = start("--grpc.listen-address=127.0.0.1:0", config="window: 2s")
    with grpc.insecure_channel(agent.grpc) as channel:
        check = channel.unary_unary("/grpc.health.v1.Health/Check")

        def probes():
            return agent.request("/-/healthy").status, check(b"", 20)

        healthy, stalled = (200, b"\x08\x01"), (503, b"\x08\x02")
        with frozen(agent, thread):
            assert probes() == healthy
            wait_for(lambda: probes() == stalled, 60)
        wait_for(lambda: probes() == healthy)


def test_a_full_pipe_on_standard_error_costs_only_log_lines(tmp_path):
    address, config = f"127.0.0.1:{free_port()}", tmp_path / "config.yaml"
    config.write_text("{}")
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))

    def metrics():
        return Metrics(HTTP.open(f"http://{address}/metrics", timeout=20).read().decode())

    with background(BINARY, f"--config.file={config}", f"--control.socket={tmp_path}/control",
                    "--storage.path=off", f"--web.listen-address={address}",
                    stderr=writer) as agent:
        wait_for(lambda: run("watch", "--history", f"http://{address}").returncode == 0)
        assert metrics().sum("ibs_log_lines_dropped_total") == 0
        config.write_text(f"{'x' * 900}: 1")
        wait_for(lambda: [agent.send_signal(signal.SIGHUP), metrics()][1]
                 .sum("ibs_log_lines_dropped_total"), 60)
        config.write_text("labels: {rack: a}")
        wait_for(lambda: metrics().select("ibs_build_info", rack="a"))
        agent.terminate()
        assert agent.wait(20) == 0
    os.close(reader)
    os.close(writer)


def ask_without_reading(stack, agent, path):
    client = stack.enter_context(socket.socket())
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    client.settimeout(20)
    client.connect(("127.0.0.1", agent.port))
    client.sendall(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
    return client


def test_scrapes_and_probes_get_past_600_clients_that_never_read(start):
    labels = ", ".join(f"label{n}: {'x' * 120}" for n in range(16))
    agent = start("--replay", DEMO, config=f"labels: {{{labels}}}")
    wait_for(lambda: len(agent.request("/metrics").read()) > 500_000)
    with contextlib.ExitStack() as stack:
        for _ in range(600):
            ask_without_reading(stack, agent, "/metrics")
        assert agent.request("/-/healthy").status == 200
        assert agent.metrics().sum("ibs_build_info") == 1
        wait_for(lambda: agent.metrics().sum("ibs_connections_evicted_total") >= 600 - 16)
    peak = pathlib.Path(f"/proc/{agent.process.pid}/status").read_text().split("VmHWM:")[1]
    assert IS_SANITIZED or int(peak.split()[0]) < 100_000


def test_scrapes_and_probes_do_not_wait_for_rankings(start):
    agent = start("--replay", DEMO)
    with contextlib.ExitStack() as stack:
        with frozen(agent, "http-worker"):
            clients = [ask_without_reading(stack, agent, "/v1/top?start=-24h") for _ in range(64)]
            assert agent.request("/-/healthy").status == agent.request("/metrics").status == 200
            assert agent.request("/v1/top").status == 503
        assert {client.recv(12) for client in clients} == {b"HTTP/1.1 200"}


def wait_for_names_of_new_code(agent):
    with background(WORKLOAD, "mix", 60) as work:
        wait_for(lambda: b"hot_function" in
                 agent.request(f"/v1/top?by=symbol&pid={work.pid}").read(), 60)


@needs_root
@pytest.mark.parametrize("helper", ["ibs_code_opener", "ibs_symbols"])
@pytest.mark.parametrize("harm", [signal.SIGKILL, signal.SIGSTOP])
def test_the_helpers_that_find_names_come_back(start, tmp_path, helper, harm):
    agent = start(with_password(tmp_path), config=DETAIL, headers=ALICE)
    wait_for_names_of_new_code(agent)
    assert agent.metrics().state("symbols") == ("running", "ok")
    parent = agent.descendants("ibs_code_parent")[0]  # a new child has its name for a moment

    def is_replaced():
        """They do not live long, so one may end by itself before it is missed."""
        for pid in agent.descendants(helper):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, harm)
        wait_for_names_of_new_code(agent)
        agent.wait_for_windows(12)
        return agent.metrics().state("symbols") == ("partial", "restarted")

    wait_for(is_replaced, 120)
    os.kill(parent, signal.SIGKILL)
    wait_for(lambda: agent.metrics().state("symbols") == ("failed", "killed"))


@needs_root
def test_symbols_says_when_it_is_off_or_lacks_capabilities(start):
    assert start(config="attribution: {detail: {enabled: no}}").metrics().state("symbols") == \
        ("off", "disabled")
    assert start(config=DETAIL, prefix=WITHOUT_CAPABILITIES).metrics().state("symbols") == \
        ("partial", "capabilities")


@needs_root
@pytest.mark.alone
def test_records_that_find_no_room_are_counted(start):
    agent = start(config=DETAIL)
    rename = """
import time
for number in range(50000):
    with open("/proc/self/comm", "w") as file:
        file.write("renamed")
    time.sleep(0 if number % 20 else 0.001)
"""
    assert agent.metrics().sum("ibs_sideband_records_dropped_total") == 0
    with frozen(agent, "attribute"):
        subprocess.run([sys.executable, "-c", rename], check=True)
        agent.wait_for_windows(2)
    assert 5000 < agent.metrics().sum("ibs_sideband_records_dropped_total") < 50000
