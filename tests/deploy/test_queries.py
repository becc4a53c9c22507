"""Each query of the dashboard and the runbook, on real Prometheus and VictoriaMetrics servers."""

import json
import math
import re

import pytest

from tests.support.agent import DEMO, ROOT, needs_perf, wait_for
from tests.support.prometheus import newer_tool, prometheus, victoria_metrics

RULES = ROOT / "deploy/prometheus/rules.yaml"


def queries():
    """Yields each with whether it is said to need hardware."""
    for panel in json.loads((ROOT / "deploy/grafana/dashboard.json").read_text())["panels"]:
        for target in panel.get("targets", ()):
            yield (target["expr"].replace("$instance", "db-1").replace("$sampler", "ibs_op")
                   .replace("$__rate_interval", "1m"), panel["description"].startswith("Needs"))
    for block in re.findall(r"```promql\n(.*?)```", (ROOT / "docs/runbook.md").read_text(), re.S):
        for query in block.split("\n\n"):
            yield query, query.startswith("# Needs")


def test_every_name_exists():
    known = (ROOT / "docs/metrics.md").read_text() + RULES.read_text()
    for query, _ in queries():
        for name in re.findall(r"[\w:]*ibs_[\w:]+", query.replace('"ibs_op"', "")):
            assert f"`{re.sub('_(sum|count)$', '', name)}`" in known or f"record: {name}\n" in known


@needs_perf
@pytest.mark.parametrize("servers", ["prometheus 2", "prometheus 3 and victoria metrics"])
def test_each_returns_data_from_native_and_classic_histograms(start, tmp_path, servers):
    is_new = servers != "prometheus 2"
    # A replay has no coverage and no counters, so db-1 is a live agent too.
    agents = [start("--replay", DEMO, "--replay.loop", config="window: 1s") for _ in range(3)]
    agents.append(start(config="collectors: {ibs: {backend: off}, samplers: [cpu-clock]}"))
    jobs = {f"job{i}": {"static_configs": [{"targets": [agent.address],
                                            "labels": {"instance": f"db-{i % 3 + 1}"}}]}
            for i, agent in enumerate(agents)}
    jobs["job3"]["metric_relabel_configs"] = [
        {"source_labels": ["__name__"], "regex": "ibs_cgroup.*", "action": "drop"}]
    with (victoria_metrics if is_new else prometheus)(tmp_path / "classic", jobs,
                                                      rules=RULES) as classic, \
            prometheus(tmp_path / "native", jobs, native=True, rules=RULES,
                       program=is_new and newer_tool("prometheus")) as native:
        for ask in (classic, native):
            wait_for(lambda: len(ask("sum by (instance) (node:ibs_dram_samples:increase5m) > 1500"))
                     == 3, 120)
            wait_for(lambda: ask("cgroup_kind:ibs_finding_saving_cycles_per_second:named"), 120)
            assert bool(ask("ibs_load_latency_cycles_count")) == (ask is classic)
            for query, needs_hardware in queries():
                values = [float(row["value"][1]) for row in ask(query)]
                assert (values or needs_hardware) and all(map(math.isfinite, values)), query

            # What `report` gives for the demo.
            for name, value in (("dram_latency_cycles:mean5m", 475),
                                ("remote_loads:ratio5m", 0.289),
                                ("cross_socket_loads:ratio5m", 0.289)):
                assert [float(row["value"][1]) for row in ask(f"instance:ibs_{name}")] == \
                    [pytest.approx(value, rel=0.1)] * 3


def test_victoria_metrics_takes_our_otlp(start, tmp_path):
    with victoria_metrics(tmp_path / "server", {}, RULES) as ask:
        agent = start("--replay", DEMO, config="otlp: [{interval: 500ms, "
                      f"endpoint: 'http://{ask.address}/opentelemetry'}}]")
        wait_for(lambda: agent.status()["collectors"]["replay"]["reason"] == "finished", 60)
        agent.wait_for_windows(5)
        metrics = agent.metrics()
        for name in ("ibs_samples_total", "ibs_load_latency_cycles_sum",
                     "ibs_load_latency_cycles_count", "ibs_cgroup_load_cycles_total"):
            wait_for(lambda: [float(row["value"][1]) for row in ask(f"sum({name})")] ==
                     [pytest.approx(metrics.sum(name), rel=1e-9)], 60)
    assert not metrics.sum("ibs_otlp_rejected_points_total")


def test_a_lone_bar_keeps_its_name_and_down_does_not_look_like_up():
    """Grafana drops the name of a gauge's only series unless displayName is set."""
    panels = json.loads((ROOT / "deploy/grafana/dashboard.json").read_text())["panels"]
    gauges = [panel for panel in panels if panel["type"] == "bargauge"]
    assert gauges and [panel["fieldConfig"]["defaults"]["displayName"] for panel in gauges] == [
        panel["targets"][0]["legendFormat"].replace("{{", "${__field.labels.").replace("}}", "}")
        for panel in gauges]
    [states] = [panel["fieldConfig"]["defaults"] for panel in panels
                if panel["type"] == "state-timeline"]
    assert states["color"]["mode"] == "thresholds"
    assert states["thresholds"]["steps"] == [{"color": "red", "value": None},
                                             {"color": "green", "value": 1}]
