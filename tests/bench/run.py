"""What the agent costs, beside its peers in the same run. docs/performance.md has the method."""

import contextlib
import http.client
import json
import pathlib
import shutil
import statistics
import subprocess
import tempfile
import time

from tests.support.agent import BUILD, DEMO, HTTP, Agent, wait_for
from tests.support.crowd import Crowd
from tests.support.prometheus import free_port

PAIRS = 9


def cpu_seconds(pid):
    threads = pathlib.Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def resident_kb(*pids):
    return sum(int(pathlib.Path(f"/proc/{pid}/status").read_text().split("VmRSS:")[1].split()[0])
               for pid in pids)


def row(name, value, note=""):
    print(f"  {name:<44}{value:>16}  {note}".rstrip(), flush=True)


@contextlib.contextmanager
def node_exporter():
    address = f"127.0.0.1:{free_port()}"
    process = subprocess.Popen([shutil.which("prometheus-node-exporter"),
                                f"--web.listen-address={address}"], stderr=subprocess.DEVNULL)

    def answers():
        with contextlib.suppress(OSError):
            return HTTP.open(f"http://{address}/metrics", timeout=10).read()

    try:
        wait_for(answers)
        yield process.pid, address
    finally:
        process.kill()
        process.wait()


@contextlib.contextmanager
def running_agent(folder, *arguments, **options):
    agent = Agent(folder, *arguments, **options).wait_until_ready()
    try:
        yield agent
    finally:
        agent.stop()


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


def bench_hot_path():
    figures = json.loads(subprocess.check_output([BUILD / "tests/hot_path"]))
    print("A modelled host of 768 CPUs and 16 nodes, with rings in memory")
    row("a sample, from ring to window", f"{figures['drain_ns'] / figures['samples']:.0f} ns")
    row("a tick", f"{figures['tick_ns'] / 1e3:.0f} us", f"{figures['window_bytes']} bytes a window")
    row("400,000 samples a second", f"{(figures['drain_ns'] + figures['tick_ns']) / 1e7:.1f}%",
        "of one core (budget 5%)")
    for name in ("text", "protobuf"):
        row(f"encoding a series in {name}", f"{figures[f'{name}_ns'] / figures['series']:.0f} ns")


def bench_scrape(agent, peer_pid, peer):
    pairs = [(scrape_seconds(agent.process.pid, agent.address, 200),
              scrape_seconds(peer_pid, peer, 10)) for _ in range(PAIRS)]
    ours, theirs = (statistics.median(side) for side in zip(*pairs))
    ratio = statistics.median(theirs / ours for ours, theirs in pairs)
    our_series, their_series = series_count(agent.address), series_count(peer)
    row("a scrape of ibs_exporter", f"{ours * 1e6:.0f} us", f"{our_series} series")
    row("a scrape of node_exporter", f"{theirs * 1e6:.0f} us", f"{their_series} series")
    row("ratio, whole scrape", f"1/{ratio:.0f}", "(budget 1/30)")
    row("ratio, for each series", f"1/{ratio * our_series / their_series:.0f}", "(budget 1/50)")


def bench_memory(agent, peer_pid):
    ours, theirs = resident_kb(agent.process.pid, agent.opener_pid()), resident_kb(peer_pid)
    row("resident memory, both processes", f"{ours} kB")
    row("resident memory of node_exporter", f"{theirs} kB")
    row("ratio", f"{ours / theirs:.2f}", "(budget 0.5, plus 80 kB a CPU)")


def seconds_per_window(agent, listeners):
    with Crowd(agent, listeners) as crowd:
        wait = crowd.read_for if listeners else time.sleep
        wait(0.5)
        first, before = agent.status()["sequence"], cpu_seconds(agent.process.pid)
        wait(1)
        return (cpu_seconds(agent.process.pid) - before) / (agent.status()["sequence"] - first)


def bench_listeners(agent):
    pairs = [(seconds_per_window(agent, 0), seconds_per_window(agent, 100)) for _ in range(PAIRS)]
    alone = statistics.median(none for none, _ in pairs)
    each = statistics.median((many - none) / 100 for none, many in pairs)
    row("a window, with no listener", f"{alone * 1e6:.0f} us")
    row("one more listener, for each window", f"{each * 1e6:.1f} us",
        f"1/{alone / each:.0f} of that")


def main():
    bench_hot_path()
    with tempfile.TemporaryDirectory() as name, node_exporter() as (peer_pid, peer):
        folder = pathlib.Path(name)
        print("This machine, live")
        with running_agent(folder / "live", config="window: 1s") as agent:
            bench_scrape(agent, peer_pid, peer)
            bench_memory(agent, peer_pid)
        print("The demo, replayed: two nodes with op and fetch")
        with running_agent(folder / "demo", "--replay", DEMO,
                           config="window: 1s") as agent:
            wait_for(lambda: agent.metrics().state("replay") == ("running", "finished"))
            bench_scrape(agent, peer_pid, peer)
        print("The demo, looped, in windows of 100 ms")
        with running_agent(folder / "loop", "--replay", DEMO, "--replay.loop",
                           config="history: {duration: 1s}") as agent:
            bench_listeners(agent)


if __name__ == "__main__":
    main()
