"""Hundreds of real cgroups, in real time, with the default limit and a Prometheus at 15 s."""

import contextlib
import json
import pathlib
import subprocess
import time

import pytest

from tests.support.agent import background, needs_perf, wait_for
from tests.support.prometheus import prometheus

pytestmark = needs_perf

CONFIG = "window: 1s\ncollectors: {ibs: {backend: off}, samplers: ['cpu-clock/period=250000/']}"
SAMPLES = "ibs_cgroup_samples_total"


def pod(number):
    return f"kubepods/pod{number:032x}"


@contextlib.contextmanager
def busy_pods(cgroups, seconds_of_a_visit):
    """Yields a dictionary that will hold the CPU seconds of each pod, by its label."""
    used = {}
    visits = {cgroups.make(f"{pod(number)}/app"): seconds
              for number, seconds in enumerate(seconds_of_a_visit)}
    with background("/usr/bin/python3", pathlib.Path(__file__).with_name("busy_pods.py"),
                    stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as worker:
        print(json.dumps(visits), file=worker.stdin, flush=True)
        yield used
        for number, seconds in enumerate(json.loads(worker.communicate()[0]).values()):
            used[f"{cgroups.root}/{pod(number)}"] = seconds


@pytest.fixture
def agent(start, cgroups):
    return start(config=CONFIG)


@pytest.fixture
def ask(agent, tmp_path):
    job = {"scrape_interval": "15s", "static_configs": [{"targets": [agent.address]}]}
    with prometheus(tmp_path / "prometheus", {"ibs": job}) as query:
        yield lambda text: {row["metric"].get("cgroup"): float(row["value"][1])
                            for row in query(text)}


def test_250_pods_are_exact_and_never_reset(agent, cgroups, ask):
    with busy_pods(cgroups, [0.002] * 250) as used:
        time.sleep(80)
        increases = ask(f"increase({SAMPLES}[1m])")
        host = ask("sum(increase(ibs_samples_total[1m]))")[None]
    agent.wait_for_windows(3)
    metrics = agent.metrics()
    counted = metrics.by("ibs_cgroup_sampled_events_total", "cgroup")
    of_cpu = sum(counted[label] for label in used) / 1e9 / sum(used.values())
    print(f"under increase(), groups have {sum(increases.values()) / host:.4f} of the host; pods "
          f"have {of_cpu:.3f} of their CPU")
    assert not any(ask(f"resets({SAMPLES}[5m])").values())
    assert metrics.sum("ibs_cgroup_displaced_total") == counted["other"] == 0
    assert metrics.sum(SAMPLES) == metrics.sum("ibs_samples_total")
    assert sum(increases.values()) == pytest.approx(host, rel=0.02)
    # cpu-clock also counts the time that a hypervisor steals.
    assert all(0.8 < counted[label] / 1e9 / seconds < 1.5 for label, seconds in used.items())


def test_of_1000_pods_the_costliest_keep_unbroken_series(agent, cgroups, ask):
    costly = range(25, 1000, 51)
    with busy_pods(cgroups, [0.03 if number in costly else 0.0005 for number in range(1000)]):
        time.sleep(130)
        scrapes = ask(f"count_over_time({SAMPLES}[1m])")
        groups = ask(f"sum(increase({SAMPLES}[1m]))")[None]
        host = ask("sum(increase(ibs_samples_total[1m]))")[None]
    displaced = agent.metrics().sum("ibs_cgroup_displaced_total")
    print(f"under increase(), groups have {groups / host:.4f} of the host; {displaced} displaced")
    assert not any(ask(f"resets({SAMPLES}[5m])").values())
    assert {scrapes.get(f"{cgroups.root}/{pod(number)}") for number in costly} == {scrapes["other"]}
    assert groups == pytest.approx(host, rel=0.02)
    assert 0 < displaced < 50


def test_a_live_service_gets_a_place_in_a_table_full_of_removed_groups(agent, cgroups):
    def labels():
        return agent.metrics().by(SAMPLES, "cgroup")

    cgroups.visit([f"job{n}" for n in range(400)], 0.01, remove=True)
    cgroups.start("quiet.service", "/usr/bin/python3", "-c",
                  "import time\nfor _ in range(200): sum(range(50000)); time.sleep(0.5)")
    agent.wait_for_windows(3)
    assert len(labels()) == 320 + 2 and f"{cgroups.root}/quiet.service" not in labels()
    wait_for(lambda: f"{cgroups.root}/quiet.service" in labels(), 25)
