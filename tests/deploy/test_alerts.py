"""`promtool test rules` on a host that is healthy for three hours, and then as each case says."""

import json
import subprocess

import pytest
import yaml

from tests.support.agent import ROOT, tool

RULES = ROOT / "deploy/prometheus/rules.yaml"
BEFORE, AFTER, PERIOD = 180, 45, 1000
NODE = 'sampler="ibs_op", cpu_node="0"'
USUAL = {"dram": 1000, "latency": 400, "across": 0.1, "hitm": 0.01, "lost": 0, "silent": 0,
         "paused": 0, "denied": 0, "reloaded": 1, "running": 1, "up": 1, "saving": 1e6}


def counters(dram, latency, across, hitm, lost, running, **_):
    """How much each grows in a minute, on two CPUs. `dram` is in samples."""
    loads, source = dram * PERIOD, f'{NODE}, source="local_dram"'
    return {
        f"ibs_samples_total{{{NODE}}}": dram,
        f"ibs_samples_lost_total{{{NODE}}}": lost * dram,
        f'ibs_memory_samples_total{{{source}, op="load"}}': dram,
        f'ibs_memory_ops_total{{{source}, op="load"}}': loads,
        f"ibs_load_latency_cycles_count{{{source}}}": loads,
        f"ibs_load_latency_cycles_sum{{{source}}}": loads * latency,
        f'ibs_hitm_loads_total{{{NODE}, source="l3"}}': loads * hitm,
        f'ibs_numa_loads_total{{{NODE}, mem_node="0", locality="local"}}': loads * (1 - across),
        f'ibs_numa_loads_total{{{NODE}, mem_node="1", locality="cross_socket"}}': loads * across,
        f"ibs_sampler_running_seconds_total{{{NODE}}}": 120 * running}


def gauges(silent, paused, denied, reloaded, up, saving, **_):
    state = 'ibs_collector_info{collector="ibs", backend="perf", reason="x", state="%s"}'
    return {'ibs_sampler_cpus{sampler="ibs_op", state="silent"}': silent,
            'ibs_sampler_cpus{sampler="ibs_op", state="wanted"}': 2,
            'ibs_sampler_period{sampler="ibs_op"}': PERIOD,
            'ibs_cpu_frequency_hertz{cpu_node="0"}': 4e9,
            'ibs_finding_saving_cycles_per_second{cgroup="/a", kind="misplaced"}': saving,
            'ibs_finding_saving_cycles_per_second{cgroup="/gone", kind="misplaced"}': 2e6,
            'ibs_cgroup_info{cgroup="/a", pod_name="db-0"}': 1,
            state % "paused": paused or "_", state % "denied": denied or "_",
            "ibs_config_last_reload_successful": reloaded, "up": up, "ibs_build_info": up or "_"}


def check(tmp_path, changes, expectations):
    later = USUAL | changes
    series = {name: f"0+{step}x{BEFORE - 1} {step * BEFORE}+{counters(**later)[name]}x{AFTER}"
              for name, step in counters(**USUAL).items()}
    series |= {name: f"{value} " * BEFORE + f"{gauges(**later)[name]} " * (AFTER + 1)
               for name, value in gauges(**USUAL).items()}
    (tmp_path / "test.json").write_text(json.dumps({"rule_files": [str(RULES)], "tests": [{
        "interval": "1m",
        "input_series": [{"series": name, "values": text.strip()} for name, text in series.items()],
        "promql_expr_test": [
            {"expr": query, "eval_time": f"{BEFORE + AFTER}m",
             "exp_samples": [{"labels": labels, "value": value} for labels, value in rows.items()]}
            for query, rows in expectations.items()]}]}))
    result = subprocess.run([tool("promtool"), "test", "rules", tmp_path / "test.json"],
                            capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


CASES = [
    ({}, None),
    ({"latency": 700}, "IbsDramLatencyRising"), ({"latency": 500}, None),
    ({"across": 0.5}, "IbsCrossSocketShareHigh"), ({"across": 0.3}, None),
    ({"hitm": 0.05}, "IbsHitmJump"), ({"hitm": 0.025}, None),
    ({"lost": 0.1}, "IbsSamplesLost"), ({"lost": 0.03}, None),
    # Too few samples to mean anything.
    ({"latency": 2000, "across": 0.9, "hitm": 0.5, "lost": 0.5, "dram": 10}, None),
    ({"dram": 0}, None),
    ({"silent": 1}, "IbsSamplerSilent"), ({"paused": 1}, "IbsSamplerPaused"),
    ({"denied": 1}, "IbsCollectorFailing"), ({"reloaded": 0}, "IbsReloadFailed"),
    ({"saving": 2e9}, "IbsFindingWorthFixing"), ({"up": 0}, "IbsAgentDown")]


@pytest.mark.parametrize("changes, alert", CASES, ids=str)
def test_only_the_right_alert_fires(tmp_path, changes, alert):
    check(tmp_path, changes, {'count by (alertname) (ALERTS{alertstate="firing"})':
                              {f'{{alertname="{alert}"}}': 1} if alert else {}})


def test_each_alert_has_a_case_and_a_line_in_the_runbook():
    alerts = {rule["alert"] for rule in yaml.safe_load(RULES.read_text())["groups"][1]["rules"]}
    assert alerts == {alert for _, alert in CASES if alert}
    assert all(f"| `{alert}` |" in (ROOT / "docs/runbook.md").read_text() for alert in alerts)


def test_the_recorded_values(tmp_path):
    check(tmp_path, {"running": 0.75, "lost": 0.25, "silent": 1}, {
        f"round(sum({name}) * {scale})": {"{}": value} for name, scale, value in (
            ("node:ibs_dram_latency_seconds:mean5m", 1e9, 100),
            ("instance:ibs_dram_latency_cycles:mean5m", 1, 400),
            ("instance:ibs_remote_loads:ratio5m", 100, 0),
            ("instance:ibs_cross_socket_loads:ratio5m", 100, 10),
            ("instance:ibs_hitm_loads:ratio5m", 100, 1),
            ("cgroup_kind:ibs_finding_saving_cycles_per_second:named", 1e-6, 3),
            ('cgroup_kind:ibs_finding_saving_cycles_per_second:named{pod_name="db-0"}', 1e-6, 1),
            ("instance:ibs_samples_lost:ratio5m", 100, 20),
            ("instance:ibs_sampler_coverage:ratio5m", 1000, 375))})
