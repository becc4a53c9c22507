"""What a collector costs for each host."""

import pathlib
import tempfile

from tests.bench.measure import cpu_seconds, row, running_agent, status_sum, usage_of
from tests.support.agent import BINARY, DEMO, wait_for
from tests.support.fleet import Collector, folder_of
from tests.support.history import make_history

FIRST, MINUTES = 1_700_002_800, 61
HOSTS = {"2 nodes, 12 pods": (2, 12, 2000), "8 nodes, 250 pods": (8, 250, 60000)}


def bench_archive():
    print("A collector with an archive, for each modelled host, over an hour of minutes")
    for name, size in HOSTS.items():
        with tempfile.TemporaryDirectory() as text:
            folder = pathlib.Path(text)
            make_history(folder / "history", FIRST, MINUTES, *size)
            for detail in (False, True):
                measure(folder, name + ", detail" * detail, detail)


def measure(folder, name, detail):
    with Collector(folder / f"archive-{detail}") as collector:
        before = cpu_seconds(collector.process.pid)
        with running_agent("--replay", DEMO, f"--storage.path={folder}/history", "--host.name=db-7",
                           config=collector.push("detail: true" * detail)):
            wait_for(lambda: len(collector.held("db-7")) >= MINUTES, 300)
            seconds = (cpu_seconds(collector.process.pid) - before) / MINUTES
            peak = status_sum(collector.process.pid, "VmHWM")
    size = sum(path.stat().st_size for path in folder_of(collector.folder, "db-7").iterdir())
    row(name, f"{seconds * 1e3:.1f} ms a minute",
        f"{60 / seconds:,.0f} hosts on one core; {size / MINUTES * 1440 / 1e6:.0f} MB a day; "
        f"peak {peak / 1e3:.0f} MB")
    asked = f"--by={'symbol' if detail else 'host'}", f"--end={FIRST + 3600}"
    row(f"  `report {asked[0]}` on that hour",
        f"{usage_of(BINARY, 'report', collector.folder, *asked)[0] * 1e3:.0f} ms")
