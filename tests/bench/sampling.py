"""What collecting costs on a modelled large host."""

import ctypes
import json
import os
import platform
import statistics
import struct
import subprocess
import tempfile
import time

from tests.bench.measure import row
from tests.support.agent import BUILD, burning

CPUS, READS_PER_SECOND = 768, 3
PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241, "ppc64le": 319}


def read_ns():
    """Our CPU time for one read of an event on another CPU, which is busy."""
    allowed, count = os.sched_getaffinity(0), 20000
    page_faults = ctypes.create_string_buffer(struct.pack("IIQ", 1, 64, 2), 64)
    event = ctypes.CDLL(None).syscall(PERF_EVENT_OPEN[platform.machine()], page_faults, -1,
                                      max(allowed), -1, 0)
    os.sched_setaffinity(0, {min(allowed)})
    with burning(max(allowed)):
        time.sleep(0.2)
        before = time.thread_time_ns()
        for _ in range(count):
            os.read(event, 8)
        spent = time.thread_time_ns() - before
    os.sched_setaffinity(0, allowed)
    os.close(event)
    return spent / count


def large_host(*arguments):
    output = subprocess.check_output([BUILD / "tests/large_host", *map(str, arguments)])
    windows = list(map(json.loads, output.splitlines()))[2:]  # the first name the cgroups
    return statistics.median(window["cpu_ns"] for window in windows), windows


def bench_large_host():
    print("A modelled host: 768 CPUs, 16 nodes, 1,000 cgroups, 400,000 samples a second")
    reads_ns = read_ns() * CPUS * READS_PER_SECOND
    cpu_ns, windows = large_host(400_000, 1000)
    row("reading the events of every CPU", f"{reads_ns / 1e7:.1f}%",
        f"of one core; {reads_ns / CPUS / READS_PER_SECOND:.0f} ns for each read")
    row("counting", f"{cpu_ns / 1e7:.1f}%",
        f"{(cpu_ns + reads_ns) / 1e7:.1f}% with those (budget 5%)")
    with tempfile.TemporaryDirectory() as folder:
        minute = large_host(400_000, 1000, folder)[1][-60:]
    mean_ns = statistics.mean(window["cpu_ns"] for window in minute)
    row("with detail and history, over a minute", f"{mean_ns / 1e7:.1f}%",
        f"{(mean_ns + reads_ns) / 1e7:.1f}% with those (budget 10%)")
    row("its peak memory", f"{minute[-1]['peak_kb'] / 1e3:.0f} MB", "of which 50 MB are rings")
    row("samples lost", windows[-1]["lost"] + minute[-1]["lost"], "(budget 0)")
    row("the latest window",
        f"{max(window['late_ns'] for window in windows + minute) / 1e6:.1f} ms",
        "after its time (budget 10 ms)")
    row("a window in the history", windows[-1]["history_bytes"] - windows[-2]["history_bytes"], "B")
    row("against a tenth of the samples", f"{cpu_ns / large_host(40_000, 1000)[0]:.1f} times")
    row("against a tenth of the cgroups", f"{cpu_ns / large_host(400_000, 100)[0]:.1f} times")
