"""What collecting costs: live beside `perf record`, idle, and on a modelled large host."""

import json
import os
import signal
import statistics
import subprocess
import tempfile
import time

from tests.bench.measure import compare, cpu_seconds, row, running_agent, status_sum
from tests.support.agent import BUILD, background, burning, wait_for

SECONDS = 2


def agent_ns(period):
    config = f"window: 1s\ncollectors: {{samplers: [cpu-clock/period={period}/], counters: off}}"
    with running_agent(config=config) as agent:
        def reading():
            time.sleep(1.05 - time.time() % 1)  # just after a tick
            return cpu_seconds(agent.process.pid, agent.opener_pid())

        reading()
        before = agent.status()["samplers"][0]["samples"]
        start = reading()
        time.sleep(SECONDS - 1)
        seconds = reading() - start
        # They are counted over one window more, so that asking for them is not timed.
        samples = agent.status()["samplers"][0]["samples"] - before
        return 1e9 * seconds / (samples * SECONDS / (SECONDS + 1))


def perf_ns(period):
    """Without its start and its end, like ours, and with the fields that ours has."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder, background(
            "perf", "record", "-q", "-N", "-B", "--synth=no", "-a", "-e", "cpu-clock:I",
            "-c", period, "--all-cgroups", "-o", data := f"{folder}/perf.data") as perf:
        wait_for(lambda: os.path.exists(data) and os.path.getsize(data) > 100_000)
        start, size = cpu_seconds(perf.pid), os.path.getsize(data)
        time.sleep(SECONDS)
        seconds, size = cpu_seconds(perf.pid) - start, os.path.getsize(data) - size
        perf.send_signal(signal.SIGINT)
        perf.wait()
        stats = subprocess.check_output(["perf", "report", "--stats", "-i", data], text=True)
        samples = int(stats.split("SAMPLE events:")[1].split()[0])
        return 1e9 * seconds / (samples * size / os.path.getsize(data))


def bench_live():
    print("cpu-clock on every CPU, all busy; CPU time for each sample")
    with burning(*os.sched_getaffinity(0), seconds=600):
        for period in (100_000, 20_000):
            ours, theirs, ratio = compare(lambda: agent_ns(period), lambda: perf_ns(period))
            row(f"{1e6 / period:.0f} kHz", f"{ours:.0f} ns",
                f"perf record: {theirs:.0f} ns; ratio {1 / ratio:.2f} (budget 1)")


def bench_idle():
    with running_agent(config="window: 1s") as agent:
        def reading():
            pids = agent.process.pid, agent.opener_pid(), *agent.descendants("ibs_storage")
            return cpu_seconds(*pids), sum(
                status_sum(pid, "voluntary_ctxt_switches", of="task/*/status") for pid in pids)

        time.sleep(2)
        before = reading()
        time.sleep(60)
        seconds, wakes = (now - then for now, then in zip(reading(), before))
    print("An idle minute, with no client")
    row("CPU time", f"{seconds * 1e3:.0f} ms")
    row("wake-ups", wakes)


def large_host(rate, cgroups):
    output = subprocess.check_output([BUILD / "tests/large_host", str(rate), str(cgroups)])
    windows = list(map(json.loads, output.splitlines()))[2:]  # the first name the cgroups
    return statistics.median(window["cpu_ns"] for window in windows), windows


def bench_large_host():
    print("A modelled host: 768 CPUs, 16 nodes, 1,000 cgroups, 400,000 samples a second")
    cpu_ns, windows = large_host(400_000, 1000)
    row("collection and attribution", f"{cpu_ns / 1e7:.1f}%", "of one core (budget 5%)")
    row("samples lost", windows[-1]["lost"], "(budget 0)")
    row("the latest window", f"{max(window['late_ns'] for window in windows) / 1e6:.1f} ms",
        "after its time (budget 10 ms)")
    row("a window in the history", windows[-1]["history_bytes"] - windows[-2]["history_bytes"], "B")
    row("against a tenth of the samples", f"{cpu_ns / large_host(40_000, 1000)[0]:.1f} times")
    row("against a tenth of the cgroups", f"{cpu_ns / large_host(400_000, 100)[0]:.1f} times")
