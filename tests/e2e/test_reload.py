import os
import pathlib
import signal

import pytest

from tests.support.agent import DEMO, burning, needs_perf, run, wait_for
from tests.support.stream import add_up, held_windows, messages, windows_of

SAMPLING = "collectors: {ibs: {backend: off}, samplers: [%s], counters: [%s]}\n"


def reloads(agent):
    return agent.log.count('msg="reload failed') + agent.log.count("msg=reloaded") + \
        agent.log.count("is unchanged")


def reload(agent, text):
    """Returns whether it is in force."""
    before = reloads(agent)
    agent.config.write_text(text if "window" in text else f"{text}\nwindow: 100ms")
    agent.process.send_signal(signal.SIGHUP)
    wait_for(lambda: reloads(agent) > before)
    agent.wait_for_windows(2)
    return agent.metrics().sum("ibs_config_last_reload_successful")


def rings(agent):
    folder = pathlib.Path(f"/proc/{agent.process.pid}")
    return {line.split()[0] for line in (folder / "maps").read_text().splitlines()
            if "perf_event" in line}


@needs_perf
def test_totals_streams_and_the_sequence_go_on_through_a_new_period(start):
    agent = start(config=SAMPLING % ("cpu-clock/period=1000000,name=clock/", "cs"))
    with agent.request("/v1/stream?after=0") as response, burning(0):
        wait_for(lambda: agent.metrics().sum("ibs_samples_total") > 50)
        before = agent.metrics()
        assert reload(agent, SAMPLING % ("cpu-clock/period=4000000,name=clock/", "cs"))
        assert agent.metrics().sum("ibs_sampler_period") == 4_000_000
        wait_for(lambda: agent.metrics().sum("ibs_samples_total") > before.sum("ibs_samples_total"))
        assert reload(agent, "collectors: {ibs: {backend: off}, samplers: off}")
        after = agent.metrics()
        assert agent.stop() == 0
        windows = windows_of(messages(response))
    assert [window.sequence for window in windows] == list(range(1, len(windows) + 1))
    assert add_up(windows) == after.counts()
    assert all(after.series[series] >= count for series, count in before.counts().items())
    assert after.state("samplers") == ("off", "disabled") and not after.select("ibs_sampler_cpus")


@needs_perf
def test_only_what_changed_is_reopened(start):
    agent = start(config=SAMPLING % ("cpu-clock", "cs"))
    first = rings(agent)
    assert reload(agent, SAMPLING % ("page-faults, cpu-clock", "page-faults"))
    assert first < rings(agent) and "keys=\"collectors.samplers, collectors.counters\"" in agent.log
    wait_for(lambda: agent.metrics().sum("ibs_events_total", event="page-faults") is not None)
    descriptors = len(os.listdir(f"/proc/{agent.process.pid}/fd"))
    for events in ("cs", "page-faults") * 3:
        assert reload(agent, SAMPLING % (f"{events}, cpu-clock", events))
    assert first < rings(agent)
    assert len(os.listdir(f"/proc/{agent.process.pid}/fd")) <= descriptors + 1


@pytest.mark.parametrize("arguments", [[], ["--replay", DEMO]], ids=["live", "replay"])
def test_labels_exclusions_the_window_and_the_history_follow(start, arguments):
    agent = start(*arguments, config="labels: {rack: a}\nwindow: 1m")
    assert reload(agent, "labels: {row: b}\nmetrics: {exclude: [process_*]}\nwindow: 200ms\n"
                  "history: {duration: 0s}")
    metrics, status = agent.metrics(), agent.status()
    assert 'rack="a"' not in metrics.text and "process_" not in metrics.text
    assert metrics.sum("ibs_build_info", row="b") == 1
    assert (status["window_seconds"], status["host"]["labels"]) == (0.2, {"row": "b"})
    assert [window.duration_nano for window in held_windows(agent)][:1] == \
        [pytest.approx(2e8, rel=0.9)]
    assert status["history"]["oldest_sequence"] == status["history"]["newest_sequence"]


@pytest.mark.parametrize("text, cause", [
    ("windo: 1", ":2:1: unknown key"), ("grpc: {listen: ':1'}", "need a restart: grpc.listen"),
    ("attribution: {detail: {enabled: true}}\npush: {endpoint: 'http://127.0.0.1:1'}",
     "attribution.detail.enabled, push"),
    ("collectors: {ibs: {backend: driver}}", "collectors.ibs.backend cannot start")])
def test_a_file_that_cannot_be_followed_changes_nothing(start, text, cause):
    agent = start(config="labels: {rack: a}")
    states = agent.metrics().select("ibs_collector_info")
    assert not reload(agent, f"labels: {{rack: b}}\n{text}\nwindow: 100ms")
    assert cause in agent.log
    assert agent.metrics().select("ibs_collector_info") == states
    assert reload(agent, "labels: {rack: a}") and "is unchanged" in agent.log


def test_a_backend_that_cannot_be_tried_during_a_pause_is_refused(start):
    agent = start()
    assert run("pause", agent.control).returncode == 0
    assert not reload(agent, "collectors: {ibs: {backend: driver}}")


def test_check_config_opens_the_files_if_asked():
    text = "otlp: {endpoint: 'http://127.0.0.1:1', headers_file: /nonexistent}"
    assert [run("check-config", *flags, "-", input=text).returncode
            for flags in ([], ["--open-files"], ["--web.config.file=/nonexistent"])] == [0, 2, 2]


def test_a_swapped_link_a_rewrite_and_a_removal_are_noticed_without_a_signal(start, tmp_path):
    def swap(name):
        (tmp_path / name).mkdir()
        (tmp_path / name / "config.yaml").write_text(f"labels: {{from: {name}}}")
        (tmp_path / "..new").symlink_to(name)
        (tmp_path / "..new").rename(tmp_path / "..data")

    swap("first")
    (config := tmp_path / "config.yaml").symlink_to("..data/config.yaml")
    agent = start(f"--config.file={config}")
    swap("second")
    wait_for(lambda: 'from="second"' in agent.metrics().text)
    config.write_text("labels: {from: third}")
    wait_for(lambda: 'from="third"' in agent.metrics().text)
    config.unlink()
    wait_for(lambda: agent.metrics().sum("ibs_config_last_reload_successful") == 0)
    assert 'from="third"' in agent.metrics().text and reloads(agent) == 3


def test_standard_input_is_not_read_again_as_an_empty_file(start):
    agent = start("--config.file=-", prefix=["bash", "-c", 'exec "$@" <<< "labels: {a: b}"', "-"])
    agent.process.send_signal(signal.SIGHUP)
    wait_for(lambda: "cannot be read again" in agent.log)
    assert 'a="b"' in agent.metrics().text


@needs_perf
def test_new_rules_and_a_lower_limit_regroup(start, cgroups):
    def labels():
        return set(agent.metrics().by("ibs_cgroup_info", "cgroup"))

    # With detail, new rules can wait for the names that are being found.
    config = SAMPLING % ("cpu-clock/period=1000000/", "cs") + \
        "attribution: {detail: {enabled: false}, cgroups: {%s}}"
    agent = start(config=config % "")
    for name in "ab":
        cgroups.work(name, 0.1)
    wait_for(lambda: f"{cgroups.root}/b" in labels())
    assert reload(agent, config % "linger: 1s, rules: {match: '/ibstest[0-9]+', name: all}")
    cgroups.work("a", 0.1)
    wait_for(lambda: "all" in labels() and cgroups.root not in str(labels()))
    assert reload(agent, config % "limit: 1")
    assert len(labels()) == 1 + 2


def test_check_config_tells_whether_a_reload_would_do(tmp_path):
    (tmp_path / "old").write_text("window: 2s")
    results = [run("check-config", f"--reload-from={tmp_path}/old", "-", input=text)
               for text in ("window: 3s", "web: {listen: ':1'}")]
    assert [result.returncode for result in results] == [0, 1]
    assert "web.listen" in results[1].stderr


@pytest.mark.parametrize("text", ["", "\n", "# Managed by a tool.\n", "\ufeff", "---\n"])
def test_an_emptied_file_is_a_failed_reload_and_braces_are_the_defaults(start, text):
    agent = start(config="labels: {rack: a}\nmetrics: {exclude: [ibs_host_info]}")
    agent.config.write_text(text)
    agent.process.send_signal(signal.SIGHUP)
    wait_for(lambda: "write {} for the defaults" in agent.log)
    wait_for(lambda: not agent.metrics().sum("ibs_config_last_reload_successful"))
    metrics = agent.metrics()
    assert metrics.select("ibs_config_last_reload_successful", rack="a")
    assert "ibs_host_info" not in metrics.text
    agent.config.write_text("{}")
    wait_for(lambda: "ibs_host_info" in agent.metrics().text)
    assert "rack" not in agent.metrics().text
