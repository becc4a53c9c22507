import contextlib
import ctypes
import os
import pathlib

import grpc
import pytest

from tests.support.agent import wait_for

PTRACE_DETACH, PTRACE_SEIZE, PTRACE_INTERRUPT = 17, 0x4206, 0x4207
WAIT_FOR_THREADS = 0x40000000


@contextlib.contextmanager
def frozen(agent, name):
    """Stops one thread, as it sleeps between two ticks and holds no lock."""
    task, = (task for task in pathlib.Path(f"/proc/{agent.process.pid}/task").iterdir()
             if (task / "comm").read_text() == f"{name}\n")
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


def test_both_probes_fail_while_no_window_closes(start):
    agent = start("--grpc.listen-address=127.0.0.1:0", config="window: 2s")
    with grpc.insecure_channel(agent.grpc) as channel:
        check = channel.unary_unary("/grpc.health.v1.Health/Check")

        def probes():
            return agent.request("/-/healthy").status, check(b"", 20)

        healthy, stalled = (200, b"\x08\x01"), (503, b"\x08\x02")
        with frozen(agent, "collect"):
            assert probes() == healthy
            wait_for(lambda: probes() == stalled, 60)
        wait_for(lambda: probes() == healthy)
