import itertools
import json
import os
import re

import pytest

from tests.support import recordings as make
from tests.support.agent import DEMO, ROOT, run, wait_for
from tests.support.metrics import Metrics
from tests.support.prometheus import assert_promtool_is_silent, prometheus
from tests.support.stream import add_up, messages, windows_of


@pytest.fixture
def recording(tmp_path):
    """As perf writes it: all of CPU 0's second, then all of CPU 3's."""
    samples = [make.op_sample(cpu=cpu, time=10 ** 12 + i * 10 ** 7)
               for cpu in (0, 3) for i in range(101)]
    (tmp_path / "perf.data").write_bytes(make.perf_file(samples))
    return tmp_path / "perf.data"


def wait_for_the_end(agent):
    wait_for(lambda: agent.metrics().state("replay") == ("running", "finished"), 60)
    agent.wait_for_windows(2)


def test_a_replay_keeps_pace_and_then_serves_empty_windows(start, recording):
    agent = start("--replay", recording)
    wait_for_the_end(agent)
    metrics = agent.metrics()
    reported = Metrics(run("report", "--format=prometheus", recording).stdout)
    assert metrics.counts() == reported.counts()
    assert metrics.sum("ibs_collector_up", collector="replay") == 1
    assert metrics.sum("ibs_collector_up") == 1
    assert metrics.by("ibs_node_cpus", "cpu_node") == {"0": 2, "8": 2}

    stream = messages(agent.request("/v1/stream?after=0"))
    assert next(stream).host.replay and agent.status()["replay"]
    windows = windows_of(itertools.islice(stream, int(metrics.sum("ibs_windows_total"))))
    assert add_up(windows) == metrics.counts()
    busy = [window for window in windows if window.samplers and window.samplers[0].nodes]
    assert sum(window.duration_nano for window in busy) > 0.5e9 and busy[-1] is not windows[-1]
    assert all(abs(sum(node.samples * (1 if node.cpu_node else -1)
                       for node in window.samplers[0].nodes)) <= 1 for window in busy)


def test_a_loop_repeats_it(start, recording):
    agent = start("--replay", recording, "--replay.loop")
    wait_for(lambda: (agent.metrics().sum("ibs_samples_total") or 0) > 2 * 202)
    assert agent.metrics().state("replay") == ("running", "ok")


def test_sigterm_ends_a_long_wait(start, tmp_path):
    samples = [make.op_sample(time=1), make.op_sample(time=2 ** 64 - 1)]
    (tmp_path / "slow").write_bytes(make.perf_file(samples))
    agent = start("--replay", tmp_path / "slow")
    wait_for(lambda: agent.metrics().sum("ibs_samples_total") == 1)
    assert agent.stop() == 0


@pytest.mark.parametrize("content, cause", [
    (b"junk", "unknown format"), (make.trace(1), "only a perf.data"), (None, "pipe")], ids=range(3))
def test_what_cannot_be_replayed_is_exit_1(tmp_path, content, cause):
    if content:
        (tmp_path / "file").write_bytes(content)
    else:
        os.mkfifo(tmp_path / "file")
    result = run("--replay", tmp_path / "file", "--web.listen-address=")
    assert result.returncode == 1 and cause in result.stderr


def test_prometheus_reads_the_demo_as_native_histograms(start, tmp_path):
    agent = start("--replay", DEMO, config="window: 1s")
    with prometheus(tmp_path / "p", {"demo": agent.address}, native=True) as ask:
        wait_for_the_end(agent)
        text = agent.metrics()
        wait_for(lambda: ask(f"ibs_windows_total > {text.sum('ibs_windows_total')}"))
        report = json.loads(run("report", "--format=json", DEMO).stdout)
        histograms = [series for series in report["metrics"] if series.get("count")]
        assert len(histograms) >= 16
        for series in histograms:
            name, labels = series["name"], series["labels"]
            selector = name + "{" + ",".join(f'{k}="{v}"' for k, v in labels.items()) + "}"
            for figure, function in (("count", "histogram_count("), ("sum", "histogram_sum("),
                                     ("p50", "histogram_quantile(0.5,"),
                                     ("p99", "histogram_quantile(0.99,")):
                answer, = ask(f"{function}{selector})")
                assert float(answer["value"][1]) == pytest.approx(series[figure], rel=1e-9)
            assert text.sum(f"{name}_count", **labels) == series["count"]
            assert text.sum(f"{name}_sum", **labels) == series["sum"]
            for bound, count in text.by(f"{name}_bucket", "le", **labels).items():
                if abs(count / series["count"] - 0.5) > 1e-9:
                    assert (count > series["count"] / 2) == (series["p50"] < float(bound) + 1)

        pages = (ROOT / "README.md").read_text() + (ROOT / "docs/numbers.md").read_text()
        for query in "\n".join(re.findall(r"(?s)```promql\n(.*?)```", pages)).split("\n\n"):
            assert ask(query) or "_bucket" in query, query

    assert_promtool_is_silent(text.text)
    documented = re.findall(r"(?m)^\| `(\w+)` \| \w+ \| `sampler`, `cpu_node`",
                            (ROOT / "docs/metrics.md").read_text())
    unfilled = {name for name in documented if not (text.sum(name) or text.sum(f"{name}_count"))}
    assert len(documented) > 25
    assert all(re.search("lost|invalid|seconds_total", name) for name in unfilled), unfilled


def test_more_names_than_wait_at_once_all_arrive(start, tmp_path):
    names = [make.record(19, make.words(i) + f"/{i}.service/".encode().ljust(999, b"x") + b"\0")
             for i in range(1, 3001)]
    samples = [make.record(9, make.words(3000))]
    cpu_clock = make.attr(kind=1, config=0, fields=1 << 21)
    (tmp_path / "perf.data").write_bytes(make.perf_file(names + samples, [cpu_clock]))
    agent = start("--replay", tmp_path / "perf.data")
    wait_for_the_end(agent)
    wait_for(lambda: agent.metrics().sum("ibs_cgroup_samples_total", cgroup="/3000.service") == 1)
