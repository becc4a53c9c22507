"""A known number of page faults, and two independent counts of them."""

import pathlib
import re
import subprocess
import sys

from tests.support.agent import tool

PAGES = 100_000
# One process and its child each touch half of the pages.
SCRIPT = f"""
import mmap, os
child = os.fork()
for _ in range(10):
    with mmap.mmap(-1, {PAGES // 20} * mmap.PAGESIZE, mmap.MAP_PRIVATE) as memory:
        memory.madvise(mmap.MADV_NOHUGEPAGE)
        for at in range(0, len(memory), mmap.PAGESIZE):
            memory[at] = 1
if child:
    os.wait()
"""
COMMAND = [sys.executable, "-S", "-c", SCRIPT]


def vmstat():
    return int(re.search(r"pgfault (\d+)", pathlib.Path("/proc/vmstat").read_text())[1])


def perf_stat(event, *arguments):
    """The count, and the nanoseconds for which it ran."""
    line = subprocess.run([tool("perf"), "stat", "-x,", "-e", event, *arguments], text=True,
                          capture_output=True, check=True).stderr.split(",")
    return int(line[0]), int(line[3])
