"""The page, in Chromium."""

import os
import re

import pytest

from tests.support.agent import DEMO, burning, needs_perf, run, tool, wait_for
from tests.support.metrics import Metrics
from tests.support.stream import held_windows


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.ChromeOptions()
    options.binary_location = tool("chromium")
    for argument in ("--headless", "--no-sandbox", "--disable-gpu", "--window-size=1280,1100",
                     "--no-proxy-server",
                     "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                     f"--user-data-dir={tmp_path_factory.mktemp('chromium')}"):
        options.add_argument(argument)
    options.ignore_local_proxy_environment_variables()
    with webdriver.Chrome(options=options, service=webdriver.chrome.service.Service(
            tool("chromedriver"), env={**os.environ, "LD_PRELOAD": ""})) as driver:
        yield driver


def data(browser, selector):
    return browser.execute_script(
        "return [...document.querySelectorAll(arguments[0])].map(one => ({...one.dataset}))",
        selector)


def text(browser, selector):
    return browser.execute_script("return document.querySelector(arguments[0]).innerText", selector)


def test_the_demos_numbers_equal_the_metrics_and_nothing_comes_from_outside(start, browser):
    agent = start("--replay", DEMO)
    browser.get(agent.url)
    samples = Metrics(run("report", "--format=prometheus", DEMO).stdout).sum("ibs_samples_total")
    wait_for(lambda: agent.metrics().sum("ibs_samples_total") == samples, 60)
    agent.wait_for_windows(3)
    metrics = agent.metrics()
    wait_for(lambda: [int(tile["samples"]) for tile in data(browser, "[data-samples]")] ==
             [metrics.sum("ibs_samples_total", sampler="ibs_op")])

    cells = data(browser, "#matrix [data-loads]")
    assert len(cells) == 4
    for cell in cells:
        assert int(cell["loads"]) == metrics.sum("ibs_numa_loads_total", cpu_node=cell["cpu"],
                                                 mem_node=cell["memory"])
    for selector, label, value, family, labels in (
            ("#sources", "source", "loads", "ibs_memory_ops_total", {"op": "load"}),
            ("#groups", "cgroup", "weight", "ibs_cgroup_load_cycles_total", {})):
        rows = data(browser, f"{selector} [data-{label}]")
        assert {row[label]: int(row[value]) for row in rows} == \
            {name: sum for name, sum in metrics.by(family, label, **labels).items() if sum}
    cycles, loads = (sum(metrics.sum(f"ibs_load_latency_cycles_{part}", source=source)
                         for source in ("local_dram", "remote_dram")) for part in ("sum", "count"))
    assert text(browser, ".tile strong") == str(round(cycles / loads))
    assert "Replay" in text(browser, "h1")
    assert all(entry["name"].startswith(agent.url) for entry in
               browser.execute_script("return performance.getEntriesByType('resource')"))
    assert [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"] == []


@needs_perf
def test_without_ibs_it_says_why_shows_names_as_text_and_notices_the_end(start, browser, cgroups):
    agent = start(config="collectors: {ibs: {backend: off}, samplers: [cpu-clock]}")
    browser.get(agent.url)
    cgroups.work("<img src=x onerror=alert(1)><script>", 0.5)
    wait_for(lambda: "<img src=x onerror=alert(1)><script>" in text(browser, "#groups"))
    assert data(browser, "main img, main script") == []
    assert "Memory is not being sampled" in text(browser, "#notice")
    assert "NaN" not in text(browser, "body") and "undefined" not in text(browser, "body")
    assert agent.stop() == 0
    wait_for(lambda: "disconnected" in text(browser, "#link"))


@needs_perf
def test_a_pause_does_not_lower_the_rates(start, browser):
    agent = start(config="collectors: {ibs: {backend: off}, counters: [cpu-clock]}\nwindow: 1s")
    assert run("pause", agent.control, "--", "sleep", 6).returncode == 0
    agent.wait_for_windows(5)
    browser.get(agent.url)
    rate = wait_for(lambda: re.search(r"([0-9.]+)G", text(browser, "#counters")))
    assert float(rate[1]) > 0.6 * os.cpu_count()


@needs_perf
def test_it_follows_a_new_sampler_and_rates_it_over_its_own_time(start, browser):
    config = "window: 100ms\ncollectors: {ibs: {backend: off}, samplers: [%s]}"
    agent = start(config=config % "major-faults")
    browser.get(agent.url)
    wait_for(lambda: "major-faults" in text(browser, "#tiles"))
    agent.wait_for_windows(20)
    agent.config.write_text(config % "cpu-clock")
    with burning(0):
        shown = wait_for(lambda: [
            tile for tile in data(browser, "[data-sampler=cpu-clock]") if int(tile["samples"])])[0]
    own = [window.duration_nano / 1e9 for window in held_windows(agent)
           if any(one.sampler == "cpu-clock" and one.wanted_cpus for one in window.samplers)]
    assert 0 < float(shown["seconds"]) <= sum(own) + 1e-6


def test_windows_from_before_a_backward_step_of_the_clock_are_dropped(start, browser):
    browser.get(start("--replay", DEMO).url)
    kept = browser.execute_script("""
        const {keepRecent} = await import('./page/sums.js');
        return arguments[0].reduce((kept, seconds) => keepRecent(kept, {start: 1e9 * seconds}), [])
            .map(window => window.start / 1e9);""", [0, 700, 701, 4000, 4001, 4002, 4000.5, 4001.5])
    assert kept == [4000, 4000.5, 4001.5]
