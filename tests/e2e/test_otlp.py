import contextlib
import gzip
import http.server
import json
import math
import ssl
import subprocess
import threading
import time
import types

import pytest

from tests.support import recordings as make
from tests.support.agent import DEMO, ROOT, conda_tool, wait_for
from tests.support.metrics import key
from tests.support.pki import Pki
from tests.support.prometheus import prometheus

HANG = (None, {}, b"")
PARTIAL = (200, {}, b"\x0a\x06\x08\x07\x12\x02no")


@contextlib.contextmanager
def receiver(*answers, tls=None, judge=lambda body: (200, {}, b"")):
    """Gives each of `answers` in turn, and then what `judge` says."""
    requests, over = [], threading.Event()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            status, headers, reply = (*answers, judge(body))[min(len(requests), len(answers))]
            requests.append(types.SimpleNamespace(time=time.monotonic(), path=self.path,
                                                  headers=self.headers, body=body))
            if not status:
                over.wait(60)
                return
            self.send_response(status)
            for header in {**headers, "Content-Length": len(reply)}.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(reply)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}", requests
        finally:
            over.set()
            server.shutdown()


def decode(body):
    decoder = [conda_tool("python"), ROOT / "tests/support/decode_otlp.py"]
    return json.loads(subprocess.check_output(decoder, input=body))["resourceMetrics"][0]


def attributes(holder):
    return {one["key"]: one["value"]["stringValue"] for one in holder.get("attributes", ())}


def exporting_to(url, more=""):
    return f"otlp: [{{endpoint: '{url}', interval: 100ms{more}}}]\n"


def results(agent):
    return agent.metrics().by("ibs_otlp_exports_total", "result")


def test_the_official_classes_see_what_prometheus_sees(start, tmp_path):
    latencies = (0, 1, 2, 100, 128, 129, 300, 300, 4000, 65535)
    (tmp_path / "data").write_bytes(make.perf_file([make.op_sample(latency=n) for n in latencies]))
    with receiver() as (url, requests):
        agent = start("--replay", tmp_path / "data", "--host.name=db-1",
                      config=exporting_to(url) + "labels: {rack: r12}")
        with prometheus(tmp_path / "p", {"a": agent.address}, native=True) as ask:
            native, = wait_for(lambda: ask('ibs_load_latency_cycles{source="local_dram"} and '
                                           "histogram_count(ibs_load_latency_cycles) > 0"), 60)
        text = agent.metrics()
        assert agent.stop() == 0
    first, last = decode(requests[0].body), decode(requests[-1].body)
    assert (requests[0].path, requests[0].headers["Content-Type"]) == (
        "/v1/metrics", "application/x-protobuf")
    assert attributes(last["resource"])["service.instance.id"] == "db-1"

    metrics = {metric["name"]: metric for metric in last["scopeMetrics"][0]["metrics"]}
    sums = {key(name, **attributes(point)): int(point["asInt"]) for name, metric in metrics.items()
            for point in metric.get("sum", {}).get("dataPoints", ()) if "asInt" in point}
    assert len(sums) > 50 and sums.items() <= text.series.items()
    samples = metrics["ibs_samples_total"]["sum"]
    assert samples["isMonotonic"] and samples["aggregationTemporality"].endswith("CUMULATIVE")
    assert samples["dataPoints"][0]["startTimeUnixNano"] in json.dumps(first)
    assert metrics["ibs_build_info"]["gauge"]["dataPoints"][0]["asDouble"] == 1

    histogram = metrics["ibs_load_latency_cycles"]["exponentialHistogram"]
    point, = (point for point in histogram["dataPoints"] if "count" in point)
    assert (point["scale"], point["zeroCount"]) == (3, "1000000")
    assert point["sum"] == sum(latencies) * 1e6
    ours = {point["positive"]["offset"] + i + 1: int(count)
            for i, count in enumerate(point["positive"]["bucketCounts"]) if count != "0"}
    assert ours == {round(8 * math.log2(float(upper))): float(count)
                    for _, _, upper, count in native["histogram"][1]["buckets"][1:]}


def test_429_waits_for_retry_after_and_503_backs_off(start):
    with receiver((429, {"Retry-After": 2}, b""), (503, {}, b"")) as (url, requests):
        agent = start(config=exporting_to(url))
        wait_for(lambda: results(agent)["success"])
        assert results(agent)["retried"] == 2
    assert requests[1].time - requests[0].time >= 2 and requests[2].time - requests[1].time >= 1


def test_500_and_partial_success_are_not_retried(start):
    with receiver((500, {}, b""), PARTIAL, (200, {}, bytes(5 << 20))) as (url, _):
        agent = start(config=exporting_to(url, ", histograms: exponential"))
        wait_for(lambda: results(agent)["success"])
        assert [results(agent)[name] for name in ("dropped", "partial", "retried")] == [2, 1, 0]
        assert agent.metrics().sum("ibs_otlp_rejected_points_total") == 7
        assert "rejected 7 points: no" in agent.log


def test_a_receiver_that_hangs_times_out_and_holds_up_nothing(start):
    with receiver(HANG) as (url, _), receiver(*[HANG] * 9) as (stuck_url, stuck):
        impatient = start(config=exporting_to(url), env={"OTEL_EXPORTER_OTLP_TIMEOUT": "2000"})
        patient = start(config=exporting_to(stuck_url), env={"OTEL_EXPORTER_OTLP_TIMEOUT": "90000"})
        wait_for(lambda: results(impatient)["success"] and stuck)
        assert results(impatient)["retried"] == 1
        patient.wait_for_windows(5)
        assert patient.stop() == 0


def test_the_usual_variables_with_mutual_tls(start, tmp_path):
    pki = Pki(tmp_path)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=pki.pem("ca"))
    tls.load_cert_chain(pki.pem("server"), pki.key("server"))
    tls.verify_mode = ssl.CERT_REQUIRED
    with receiver((200, {}, b"\x0a\x08\x12\x06secret"), tls=tls) as (url, requests):
        env = {f"OTEL_EXPORTER_OTLP_{name}": str(value) for name, value in {
            "ENDPOINT": f"{url}/base/?key=secret", "HEADERS": "Authorization=Bearer%20secret, a=b",
            "METRICS_COMPRESSION": "gzip", "CLIENT_CERTIFICATE": pki.pem("client"),
            "CLIENT_KEY": pki.key("client"), "CERTIFICATE": pki.pem("other_ca")}.items()}
        env["OTEL_METRIC_EXPORT_INTERVAL"] = "100"
        doubting = start(env=env)
        wait_for(lambda: results(doubting)["retried"])
        assert not requests
        env["OTEL_EXPORTER_OTLP_CERTIFICATE"] = pki.pem("ca")
        agent = start("--log.level=debug", env=env)
        wait_for(lambda: results(agent)["success"])
    assert requests[0].path == "/base/v1/metrics?key=secret"
    assert [requests[0].headers[name] for name in ("Authorization", "a")] == ["Bearer secret", "b"]
    assert b"ibs_build_info" in gzip.decompress(requests[0].body)
    assert "secret" not in agent.log + agent.metrics().text + json.dumps(agent.status())


def from_environment(url, **variables):
    return {"OTEL_EXPORTER_OTLP_ENDPOINT": url, "OTEL_METRIC_EXPORT_INTERVAL": "100",
            **{f"OTEL_{name}": value for name, value in variables.items()}}


@pytest.mark.parametrize("name, value", [
    ("EXPORTER_OTLP_PROTOCOL", "http/json"), ("EXPORTER_OTLP_TIMEOUT", "10s"),
    ("EXPORTER_OTLP_HEADERS", "secret"), ("EXPORTER_OTLP_COMPRESSION", "zstd"),
    ("RESOURCE_ATTRIBUTES", "a=b,secret"), ("RESOURCE_ATTRIBUTES", "a=%ff")])
def test_a_bad_variable_is_warned_of_by_name_and_ignored(start, name, value):
    with receiver() as (url, requests):
        agent = start(env=from_environment(url, **{name: value}))
        wait_for(lambda: requests)
    assert f"name=OTEL_{name}" in agent.log and "secret" not in agent.log
    assert "a" not in attributes(decode(requests[0].body)["resource"])


@pytest.mark.parametrize("name, value, is_warned_of", [
    ("SDK_DISABLED", "TRUE", False), ("METRICS_EXPORTER", "none", False),
    ("EXPORTER_OTLP_PROTOCOL", "grpc", True), ("EXPORTER_OTLP_ENDPOINT", "nonsense", True),
    ("EXPORTER_OTLP_CLIENT_KEY", "/nonexistent", True)])
def test_variables_that_allow_no_export_stop_nothing_else(start, name, value, is_warned_of):
    with receiver() as (url, requests):
        agent = start(env=from_environment(url, **{name: value}))
        agent.wait_for_windows(5)
    assert not requests and not results(agent)
    assert ("no OTLP export" in agent.log) == is_warned_of


def test_the_resource_follows_the_variables_and_metrics_have_units(start):
    with receiver() as (url, requests):
        start("--replay", DEMO, env=from_environment(
            url, SERVICE_NAME="memory",
            RESOURCE_ATTRIBUTES=" zone = eu%2C1 ,service.name=other,host.name=db-9,"))
        wait_for(lambda: len(requests) > 5)
    sent = decode(requests[-1].body)
    assert len(sent["resource"]["attributes"]) == 5 and attributes(sent["resource"]).items() >= {
        "zone": "eu,1", "service.name": "memory", "host.name": "db-9"}.items()
    units = {one["name"]: one.get("unit") for one in sent["scopeMetrics"][0]["metrics"]}
    assert [units[f"ibs_{name}"] for name in (
        "node_memory_bytes", "load_latency_cycles", "samples_total")] == ["By", "{cycle}", None]


@pytest.mark.parametrize("refusal", [(500, {}, b"native histograms are disabled\n"), PARTIAL])
def test_a_receiver_without_exponential_histograms_loses_nothing(start, refusal):
    def judge(body):
        """In a metric, they are field 10, which follows the unit."""
        return refusal if b"{cycle}\x52" in body else (200, {}, b"")

    with receiver(judge=judge) as (url, requests):
        agent = start("--replay", DEMO, config=exporting_to(url))
        wait_for(lambda: "explicit buckets from now on" in agent.log)
        count = len(requests)
        assert not results(agent)["dropped"] and not results(agent)["partial"]
        wait_for(lambda: agent.status()["collectors"]["replay"]["reason"] == "finished", 60)
        agent.wait_for_windows(5)
        text = agent.metrics()
        assert agent.stop() == 0
    assert all(judge(request.body)[0::2] == (200, b"") for request in requests[count:])
    [metric] = (one for one in decode(requests[-1].body)["scopeMetrics"][0]["metrics"]
                if one["name"] == "ibs_load_latency_cycles")
    points = [point for point in metric["histogram"]["dataPoints"] if "count" in point]
    assert len(points) > 10
    for point in points:
        labels, below = attributes(point), 0
        assert point["sum"] == text.sum("ibs_load_latency_cycles_sum", **labels) == \
            text.sum("ibs_load_cycles_total", **labels)
        for bound, count in zip([*point["explicitBounds"], "+Inf"], point["bucketCounts"]):
            below += int(count)
            assert below == text.sum("ibs_load_latency_cycles_bucket", le=str(bound), **labels)
        assert below == int(point["count"]) == text.sum("ibs_timed_loads_total", **labels)


def test_one_refusal_does_not_change_the_kind_of_histogram(start):
    with receiver(*[(200, {}, b"")] * 5, (500, {}, b"")) as (url, requests):
        start("--replay", DEMO, config=exporting_to(url))
        wait_for(lambda: len(requests) > 9)
    assert [b"{cycle}\x52" in request.body for request in requests[5:9]] == [
        True, False, True, True]


@pytest.mark.parametrize("body, logged", [
    (b"too many series\n", "HTTP status 403: too many series"),
    (b"\x08\x07\x12\x0eunknown tenant", "HTTP status 403: unknown tenant"),
    (b"bad token abcdefgh...", "may echo our headers")])
def test_a_refusal_is_logged_with_its_reason_unless_that_echoes_a_secret(start, body, logged):
    with receiver((403, {}, body)) as (url, _):
        agent = start(env=from_environment(
            url, EXPORTER_OTLP_HEADERS="Authorization=Bearer%20abcdefghijklmnop"))
        wait_for(lambda: logged in agent.log)
    assert "abcdef" not in agent.log
