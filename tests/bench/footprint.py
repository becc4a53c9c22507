"""The memory and CPU time of all the agent's processes by default, beside node_exporter."""

import contextlib
import os
import signal
import statistics
import time

from tests.bench.measure import cpu_seconds, resident_kb, row, running_agent, status_sum
from tests.bench.naming import helpers_seconds
from tests.bench.serving import node_exporter, scrape_seconds
from tests.support.agent import background
from tests.support.cgroups import WORKLOAD, Cgroups

SECONDS = 60
BUILD_STORM = "while :; do cc -O1 -S -o /dev/null -x c /dev/null; done"


def observe(title, agent, peer, budget_kb):
    """For a minute, after half of one, with a scrape of each every 15 seconds."""
    def totals():
        steady = agent.process.pid, agent.opener_pid(), *agent.descendants("ibs_storage")
        names = helpers_seconds(agent) if agent.descendants("ibs_code_parent") else 0
        return cpu_seconds(*steady), names, cpu_seconds(peer[0]), sum(
            status_sum(pid, "voluntary_ctxt_switches", of="task/*/status") for pid in steady)

    settled, whole = [], []
    for second in range(-SECONDS // 2, SECONDS):
        if second == 0:
            before, settled, whole = totals(), [], []
        if second % 15 == 0:
            scrape_seconds(agent.process.pid, agent.address, 1), scrape_seconds(*peer, 1)
        readers = {*agent.descendants("ibs_symbols"), *agent.descendants("ibs_code_opener")}
        if second % 3 == 0:
            settled.append(resident_kb(agent.process.pid, *set(agent.descendants()) - readers))
            whole.append(resident_kb(agent.process.pid, *agent.descendants()))
        time.sleep(1)
    ours, names, theirs, wakes = (now - then for now, then in zip(totals(), before))
    peer_kb, kb = resident_kb(peer[0]), statistics.median(settled)
    print(title)
    row("memory, between lookups of names", f"{kb / 1e3:.1f} MB",
        f"{kb / peer_kb:.2f} of node_exporter's {peer_kb / 1e3:.1f} MB "
        f"(budget {(budget_kb(peer_kb) + 80 * os.cpu_count()) / 1e3:.1f} MB)")
    row("with the reader of names, mean and peak",
        f"{statistics.mean(whole) / 1e3:.0f}, {max(whole) / 1e3:.0f} MB")
    row(
        "CPU time in a minute", f"{ours * 1e3:.0f} ms",
        f"and {names * 1e3:.0f} ms for names; node_exporter {theirs * 1e3:.0f} ms; {wakes} wake-ups"
    )


def bench_footprint():
    with node_exporter() as peer:
        with running_agent(config="window: 1s\nattribution: {detail: {enabled: false}}") as agent:
            observe("A quiet host, with detail off", agent, peer, lambda kb: kb / 2)
        with running_agent(config="window: 1s") as agent:
            observe("A quiet host", agent, peer, lambda kb: kb)
        with running_agent(config="window: 1s") as agent, \
                background("sh", "-c", BUILD_STORM, start_new_session=True) as storm:
            observe("A build's storm of short processes", agent, peer, lambda kb: kb)
            os.killpg(storm.pid, signal.SIGKILL)
        with running_agent(config="window: 1s") as agent, contextlib.closing(Cgroups()) as cgroups:
            for pod in range(250):
                cgroups.start(f"kubepods/pod{pod:032x}", WORKLOAD, "mix", 120)
            observe("250 busy pods", agent, peer, lambda kb: kb + 16384)
