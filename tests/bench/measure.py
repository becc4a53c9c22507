"""Ways to measure a process, and to print the result."""

import contextlib
import os
import pathlib
import statistics
import subprocess
import tempfile

from tests.support.agent import Agent

PAIRS = 9


def cpu_seconds(*pids):
    return sum(int(thread.read_text().split()[0]) for pid in pids
               for thread in pathlib.Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def status_sum(pid, *fields, of="status"):
    return sum(int(line.split()[1]) for file in pathlib.Path(f"/proc/{pid}").glob(of)
               for line in file.read_text().splitlines() if line.split(":")[0] in fields)


def usage_of(*command):
    """The CPU seconds and the peak kilobytes of a whole command."""
    with tempfile.NamedTemporaryFile("r") as peak:
        # A child of Python would count Python's memory as its own.
        process = subprocess.Popen(["/usr/bin/time", "-f%M", "-o", peak.name, *command],
                                   stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        assert process.returncode == 0, command
        return usage.ru_utime + usage.ru_stime, int(peak.read())


def compare(ours, theirs):
    """Runs the two in turn. Returns the median of each, and of how many times more theirs is."""
    pairs = [(ours(), theirs()) for _ in range(PAIRS)]
    return (*map(statistics.median, zip(*pairs)), statistics.median(b / a for a, b in pairs))


def row(name, value, note=""):
    print(f"  {name:<44}{value:>16}  {note}".rstrip(), flush=True)


@contextlib.contextmanager
def running_agent(*arguments, **options):
    with tempfile.TemporaryDirectory() as folder:
        agent = Agent(pathlib.Path(folder, "agent"), *arguments, **options).wait_until_ready()
        try:
            yield agent
        finally:
            agent.stop()


def resident_kb(*pids):
    """A page that several of them map counts once. It needs root."""
    pages = set()
    for pid in pids:
        with contextlib.suppress(OSError), open(f"/proc/{pid}/pagemap", "rb", 0) as table:
            for line in pathlib.Path(f"/proc/{pid}/maps").read_text().splitlines():
                start, end = (int(text, 16) // 4096 for text in line.split()[0].split("-"))
                if line.split()[1][:3] != "---" and "[vsyscall]" not in line:
                    entries = memoryview(os.pread(table.fileno(), 8 * (end - start), 8 * start))
                    pages.update(one & (1 << 55) - 1 for one in entries.cast("Q") if one >> 63)
    return 4 * len(pages)
