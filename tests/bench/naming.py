"""What finding names costs."""

import contextlib
import os
import pathlib
import tempfile
import time

from tests.bench.measure import cpu_seconds, row, running_agent, status_sum
from tests.support.cgroups import Cgroups
from tests.support.containers import start_containers
from tests.support.names import SAMPLED

SECONDS = 60


def helpers_seconds(agent):
    """Of those that run, and of those that their parent has waited for."""
    [parent] = agent.descendants("ibs_code_parent")
    ticks = pathlib.Path(f"/proc/{parent}/stat").read_text().rpartition(")")[2].split()[11:15]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK") + \
        cpu_seconds(*agent.descendants("ibs_symbols"), *agent.descendants("ibs_code_opener"))


def watch_readers(agent, seconds):
    peak_kb, end = 0, time.monotonic() + seconds
    while time.monotonic() < end:
        for pid in agent.descendants("ibs_symbols"):
            with contextlib.suppress(OSError):
                peak_kb = max(peak_kb, status_sum(pid, "VmHWM"))
        time.sleep(0.02)
    return peak_kb


def bench_names():
    print("Finding names: 200 containers of 20 images, and cpu-clock at 1 kHz")
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(Cgroups()) as cgroups:
        start_containers(cgroups, pathlib.Path(folder))
        with running_agent(config="window: 1s\n" + SAMPLED % ("cpu-clock/period=1000000/",
                                                              0)) as agent:
            first_kb = watch_readers(agent, 15)
            first, main = helpers_seconds(agent), cpu_seconds(agent.process.pid)
            later_kb = watch_readers(agent, SECONDS)
            row("the helpers' CPU time, in the first 15 s", f"{first:.2f} s")
            row("and in the next minute", f"{(helpers_seconds(agent) - first) / SECONDS:.2%}",
                "of one core (budget 1%)")
            row("the main process in that minute",
                f"{(cpu_seconds(agent.process.pid) - main) / SECONDS:.2%}",
                "of one core, for all its work")
            row("the reader's peak memory", f"{max(first_kb, later_kb)} kB", "(budget 131072 kB)")
            row("the main process's memory", f"{status_sum(agent.process.pid, 'VmRSS')} kB")
