"""A thousand hosts and one collector."""

import asyncio
import collections
import resource

from tests.bench.measure import status_sum
from tests.support.agent import DEMO, wait_for
from tests.support.fleet import Collector, ids, push_all, stored
from tests.support.history import answer, cycles_between, make_history

FIRST, HOUR, DAY = 1_700_002_800, 60, 1440


def test_every_minute_is_there_once_though_the_collector_is_killed_twice(start, tmp_path):
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    lengths = {f"small-{n}": HOUR for n in range(1000)} | {f"day-{n}": DAY for n in range(10)}
    cycles = {host: cycles_between(make_history(tmp_path / host, FIRST, length, 1, 2, 4, host=host),
                                   0, 2e9) for host, length in lengths.items()}
    histories = {host: stored(tmp_path / host) for host in lengths}
    acknowledged, peaks = collections.Counter(), []

    def peak():
        return status_sum(collector.process.pid, "VmHWM")

    async def kill_twice():
        for share in (0.1, 0.3, 0.6):
            while acknowledged.total() < share * 1000 * HOUR:
                await asyncio.sleep(0.01)
            peaks.append(peak())
            if share > 0.1:
                collector.kill()
                collector.start()

    async def both():
        small = {host: one for host, one in histories.items() if lengths[host] == HOUR}
        await asyncio.gather(push_all(collector.address, small, acknowledged), kill_twice())

    with Collector(tmp_path / "archive") as collector:
        # These ten are real agents, with a day in their own folders.
        for host in (host for host, length in lengths.items() if length == DAY):
            start("--replay", DEMO, f"--storage.path={tmp_path / host}", f"--host.name={host}",
                  config=collector.push())
        asyncio.run(both())
        for host, length in lengths.items():
            wait_for(lambda: len(collector.held(host)) >= length, 300)
            assert [one.id for one in collector.held(host) if one.start < 1.75e18] == \
                ids(histories[host])
        peaks.append(peak())
    print(f"\nthe collector's peak after 10%, 30%, 60% and all: {peaks} kB")
    assert max(peaks) < 1.2 * peaks[0] + 4000 and max(peaks) < 100_000
    rows = answer(collector.folder, "--by=host", "--limit=2000", f"--end={FIRST + 86400}")["rows"]
    assert {row["host"]: row["weight"] for row in rows} == cycles
