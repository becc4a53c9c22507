"""Scrapes beside node_exporter, and streams."""

import contextlib
import http.client
import subprocess

from tests.bench.measure import compare, cpu_seconds, row, running_agent
from tests.support.agent import DEMO, HTTP, background, tool, wait_for
from tests.support.crowd import Crowd
from tests.support.prometheus import free_port


@contextlib.contextmanager
def node_exporter():
    address = f"127.0.0.1:{free_port()}"

    def answers():
        with contextlib.suppress(OSError):
            return HTTP.open(f"http://{address}/metrics", timeout=10).read()

    with background(tool("prometheus-node-exporter"), f"--web.listen-address={address}",
                    stderr=subprocess.DEVNULL) as process:
        wait_for(answers)
        yield process.pid, address


def scrape_seconds(pid, address, count):
    """CPU time for one scrape as Prometheus makes it: gzip, on a connection that stays open."""
    with contextlib.closing(http.client.HTTPConnection(address)) as connection:
        before = cpu_seconds(pid)
        for _ in range(count):
            connection.request("GET", "/metrics", headers={"Accept-Encoding": "gzip"})
            connection.getresponse().read()
        return (cpu_seconds(pid) - before) / count


def series_count(address):
    lines = HTTP.open(f"http://{address}/metrics").read().splitlines()
    return sum(not line.startswith(b"#") for line in lines)


def compare_scrapes(agent, peer_pid, peer):
    ours, theirs, ratio = compare(lambda: scrape_seconds(agent.process.pid, agent.address, 200),
                                  lambda: scrape_seconds(peer_pid, peer, 10))
    our_series, their_series = series_count(agent.address), series_count(peer)
    row("a scrape of ibs_exporter", f"{ours * 1e6:.0f} us", f"{our_series} series")
    row("a scrape of node_exporter", f"{theirs * 1e6:.0f} us", f"{their_series} series")
    row("ratio, whole scrape", f"1/{ratio:.0f}", "(budget 1/30)")
    row("ratio, for each series", f"1/{ratio * our_series / their_series:.0f}", "(budget 1/50)")


def bench_scrape():
    print("A scrape of the demo: two nodes, op and fetch, four groups")
    with node_exporter() as peer, running_agent("--replay", DEMO, config="window: 1s") as agent:
        wait_for(lambda: agent.metrics().state("replay") == ("running", "finished"), 60)
        compare_scrapes(agent, *peer)


def seconds_per_window(agent, listeners):
    with Crowd(agent, listeners) as crowd:
        crowd.read_for(0.5)
        first, before = agent.status()["sequence"], cpu_seconds(agent.process.pid)
        crowd.read_for(1)
        spent = cpu_seconds(agent.process.pid) - before
        return spent / (agent.status()["sequence"] - first)


def bench_streams():
    print("The demo, looped, in windows of 100 ms")
    with running_agent("--replay", DEMO, "--replay.loop",
                       config="history: {duration: 1s}") as agent:
        few, many, ratio = compare(lambda: seconds_per_window(agent, 10),
                                   lambda: seconds_per_window(agent, 100))
    row("one more listener, for each window", f"{(many - few) / 90 * 1e6:.1f} us")
    row("100 listeners against 10", f"{ratio:.1f} times")
