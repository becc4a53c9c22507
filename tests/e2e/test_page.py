"""The page of a running agent, in Chromium."""

import os
import re
import signal
import time

import pytest

from tests.support.agent import (DEMO, WITHOUT_CAPABILITIES, burning, needs_perf, needs_root, run,
                                 sysctl, wait_for)
from tests.support.browser import behind_nginx
from tests.support.metrics import Metrics

CLOCK = "collectors: {ibs: {backend: off}, samplers: [cpu-clock]}"


def test_a_replays_numbers_equal_the_metrics_and_its_end_is_said(start, page):
    agent = start("--replay", DEMO)
    page.open(agent.url).wait_for("#notices", "The replay has ended", 60)
    samples = Metrics(run("report", "--format=prometheus", DEMO).stdout).sum("ibs_samples_total")
    wait_for(lambda: agent.metrics().sum("ibs_samples_total") == samples)
    metrics = agent.metrics()
    wait_for(lambda: [int(tile["samples"]) for tile in page.data(".tile[data-samples]")] ==
             [metrics.sum("ibs_samples_total", sampler="ibs_op")])

    cells = page.open(agent.url).data("#matrix [data-loads]")
    assert len(cells) == 4
    for cell in cells:
        assert int(cell["loads"]) == metrics.sum("ibs_numa_loads_total", cpu_node=cell["cpu"],
                                                 mem_node=cell["memory"])
    for selector, label, value, family, labels in (
            ("#sources", "source", "loads", "ibs_memory_ops_total", {"op": "load"}),
            ("#ranking", "cgroup", "weight", "ibs_cgroup_load_cycles_total", {})):
        rows = page.data(f"{selector} [data-{label}]")
        assert {row[label]: int(row[value]) for row in rows} == \
            {name: sum for name, sum in metrics.by(family, label, **labels).items() if sum}
    cycles, loads = (sum(metrics.sum(f"ibs_load_latency_cycles_{part}", source=source)
                         for source in ("local_dram", "remote_dram")) for part in ("sum", "count"))
    assert page.text(".tile strong") == str(round(cycles / loads))
    assert "Replay" in page.text("h1") and page.text("#link") != "live"


@needs_perf
def test_without_ibs_it_says_why_charts_what_there_is_and_shows_names_as_text(start, page, cgroups):
    agent = start(config=CLOCK)
    cgroups.work("<img src=x onerror=alert(1)><script>", 0.5)
    page.open(agent.url).wait_for("#ranking", "<img src=x onerror=alert(1)><script>")
    assert page.data("main img, main script") == []
    assert "Memory is not being sampled" in page.text("#notices")
    assert page.script("return document.querySelector('#figure').value") == "samples_per_second"
    assert page.script("return document.querySelector('svg .line').getTotalLength()") > 100


def test_a_silent_agent_is_marked_stale_behind_nginx_and_comes_back(start, page, tmp_path):
    agent = start("--replay", DEMO, "--replay.loop")
    with behind_nginx(tmp_path, agent.url) as url:
        page.open(url).wait_for("#ranking", "postgresql.service")
        assert page.text("#link") == "live"
        agent.process.send_signal(signal.SIGSTOP)
        try:
            page.wait_for("#link", "stale since")
            assert re.search(r"from \d\d:\d\d:\d\d. No answer came", page.text("#notices"))
            assert "postgresql.service" in page.text("#ranking")
        finally:
            agent.process.send_signal(signal.SIGCONT)
        page.wait_for("#link", "live")


@needs_perf
def test_a_pause_a_failed_reload_and_a_restart_are_said_at_the_top(start, page):
    agent = start(config=CLOCK)
    page.open(agent.url)
    assert run("pause", agent.control, "1m").returncode == 0
    page.wait_for("#notices", "Sampling is paused")
    assert page.text("#link") == "paused"
    wait_for(lambda: page.data("svg .pause"))
    agent.config.write_text("window: [")
    page.wait_for("#notices", "The last reload failed")
    assert agent.stop() == 0
    page.wait_for("#link", "stale since")
    start(config=CLOCK, listen=[agent.address])
    page.wait_for("#notices", "The agent restarted at")
    assert page.text("#link") == "live" and "reload" not in page.text("#notices")


@needs_perf
def test_it_says_the_span_that_is_really_held(start, page):
    began = time.time()
    agent = start(config=CLOCK)
    agent.wait_for_windows(15)
    page.open(f"{agent.url}/#last=10")
    clocks = {time.strftime("%H:%M:%S", time.gmtime(began + second)).removesuffix(":00")
              for second in range(10)}
    assert page.text("#span h2").split()[1] in clocks
    edges = page.script("""return [...document.querySelectorAll('svg text[y="165"]')]
        .flatMap(one => (({left, right}) => [left, right])(one.getBoundingClientRect()))""")
    assert edges and edges == sorted(edges)

    page.open(start(config=f"{CLOCK}\nwindow: 1m").url)
    page.wait_for("#link", "live")
    assert "Last" not in page.text("#span")


@needs_root
@pytest.mark.skipif(sysctl("perf_event_paranoid") <= 0, reason="anyone may sample here")
def test_an_agent_that_is_denied_gives_the_cause_and_the_fix(start, page):
    page.open(start(prefix=WITHOUT_CAPABILITIES).url).wait_for("#ranking", "Fix: run as root")
    assert "cgroups" not in page.text("#ranking")


def test_a_selected_name_stays_selected_and_seven_tabs_load(start, page):
    agent = start("--replay", DEMO, "--replay.loop")
    first = page.driver.current_window_handle
    for _ in range(7):
        page.driver.switch_to.new_window("tab")
        page.open(agent.url).wait_for("#ranking", "postgresql.service")
    page.script("getSelection().selectAllChildren(document.querySelector('#ranking td a'))")
    name = page.script("return String(getSelection())")
    for _ in range(2):
        samples = page.data(".tile[data-samples]")
        wait_for(lambda: page.data(".tile[data-samples]") != samples, 70)
    assert name and page.script("return String(getSelection())") == name
    for handle in set(page.driver.window_handles) - {first}:
        page.driver.switch_to.window(handle)
        page.driver.close()
    page.driver.switch_to.window(first)


@needs_perf
def test_a_pause_does_not_lower_the_rates(start, page):
    agent = start(config="collectors: {ibs: {backend: off}, counters: [cpu-clock]}\nwindow: 1s")
    assert run("pause", agent.control, "--", "sleep", 6).returncode == 0
    with burning(*os.sched_getaffinity(0)):  # an idle CPU is read only once in ten seconds
        agent.wait_for_windows(5)
        page.open(agent.url)
        assert float(page.data("#readings [data-rate]")[0]["rate"]) > 0.6e9 * os.cpu_count()


@needs_perf
def test_it_offers_a_new_sampler_and_rates_it_over_its_own_time(start, page):
    config = "window: 100ms\ncollectors: {ibs: {backend: off}, samplers: [%s]}"
    agent = start(config=config % "major-faults")
    page.open(agent.url).wait_for("#tiles", "major-faults")
    agent.wait_for_windows(30)
    changed = time.monotonic()
    agent.config.write_text(config % "cpu-clock")
    with burning(0):
        wait_for(lambda: "cpu-clock" in page.text("#span") + page.text("#tiles"))
        agent.wait_for_windows(15)
        [tile] = page.open(f"{agent.url}/#sampler=cpu-clock").data("[data-sampler=cpu-clock]")
    assert 0 < int(tile["samples"]) / float(tile["rate"]) <= time.monotonic() - changed


@needs_perf
def test_every_route_answers_before_the_first_window(start):
    agent = start(config=f"{CLOCK}\nwindow: 1m")
    for route in ("overview", "overview?windows=latest", "timeline", "top", "top?cpu_node=0",
                  "summary", "explain", "diff?baseline.offset=1h", "history?sum=summary"):
        assert agent.request(f"/v1/{route}").status == 200, route
