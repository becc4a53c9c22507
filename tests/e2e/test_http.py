import contextlib
import gzip
import http.client
import http.server
import socket
import threading

import pytest
from prometheus_client.openmetrics import parser as openmetrics

from tests.support.agent import DEMO, HTTP, needs_perf, wait_for
from tests.support.metrics import Metrics
from tests.support.prometheus import assert_promtool_is_silent, free_port, prometheus
from tests.support.stream import protobuf_families

ODD_LABEL = 'labels: {note: "a \\"b\\" \\\\ \\n é"}\n'


def test_routes(start):
    agent = start()
    for path in ("/", "/metrics", "/-/healthy", "/-/ready", "/v1/status"):
        assert agent.request(path).status == agent.request(path, "HEAD").status == 200
    assert agent.request("/metric").status == 404
    refused = agent.request("/metrics", "POST")
    assert (refused.status, refused.headers["Allow"]) == (405, "GET, HEAD")


def test_a_connection_is_kept_between_scrapes(start):
    connection = http.client.HTTPConnection(start().address, timeout=10)
    for _ in range(3):
        connection.request("GET", "/metrics")
        response = connection.getresponse()
        assert b"ibs_build_info" in response.read() and not response.will_close


@pytest.mark.parametrize("hosts", [["127.0.0.1", "[::1]"], [""], ["[::]"], ["0.0.0.0", "[::]"]])
def test_ipv4_and_ipv6(start, hosts):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("no IPv6 on loopback")
    port = free_port()
    start(listen=[f"{host}:{port}" for host in hosts])
    for host in ("127.0.0.1", "[::1]"):
        assert HTTP.open(f"http://{host}:{port}/-/healthy", timeout=10).status == 200


def test_both_text_formats_have_the_same_series_with_or_without_gzip(start):
    agent = start(config=ODD_LABEL)

    def open_series():
        response = agent.request("/metrics", Accept="application/openmetrics-text;version=1.0.0",
                                 Accept_Encoding="gzip")
        assert response.headers["Content-Type"].startswith(
            "application/openmetrics-text; version=1")
        assert response.headers["Vary"] == "Accept, Accept-Encoding"
        body = gzip.decompress(response.read()).decode()
        return set(Metrics(body, openmetrics.text_string_to_metric_families).series)

    # A group may appear between two scrapes.
    wait_for(lambda: open_series() == set(agent.metrics().series))
    text = agent.metrics()
    assert all(("note", 'a "b" \\ \n é') in labels for _, labels in text.series)
    assert_promtool_is_silent(text.text)


def test_families_can_be_excluded(start):
    metrics = start(config="metrics: {exclude: ['process_*', ibs_host_info]}").metrics()
    assert "process_" not in metrics.text and "ibs_host_info" not in metrics.text
    assert metrics.sum("ibs_build_info") == 1


@contextlib.contextmanager
def relay(agent, accept, types):
    """Passes scrapes on, noting each Content-Type. Prometheus 2.42 cannot choose its formats."""
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            response = agent.request(self.path, Accept=accept or self.headers["Accept"],
                                     Accept_Encoding=self.headers["Accept-Encoding"])
            types.add(response.headers["Content-Type"].split(";")[0])
            self.send_response(response.status)
            for header in response.headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(response.read())

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@needs_perf
@pytest.mark.parametrize("accept, native, content_type", [
    ("text/plain;version=0.0.4", False, "text/plain"),
    (None, False, "application/openmetrics-text"),
    (None, True, "application/vnd.google.protobuf"),
])
def test_prometheus_scrapes_each_format(start, tmp_path, accept, native, content_type):
    agent = start(config=ODD_LABEL)
    types = set()
    with relay(agent, accept, types) as via, \
            prometheus(tmp_path / "p", {"direct": agent.address, "relayed": via}, native) as ask:
        def has_stored_all(job):
            stored = {(series["metric"].pop("__name__"),
                       frozenset(series["metric"].items() - {("job", job)}
                                 - {("instance", series["metric"]["instance"])}))
                      for series in ask(f'{{job="{job}", __name__=~"ibs_.*|process_.*"}}')}
            scraped, = ask(f'scrape_samples_scraped{{job="{job}"}}')
            return stored == set(agent.metrics().series) and int(scraped["value"][1]) == len(stored)

        wait_for(lambda: len(ask("up == 1")) == 2, 60)
        # A group may appear between two scrapes.
        wait_for(lambda: has_stored_all("direct") and has_stored_all("relayed"))
    assert types == {content_type}


def test_a_scrape_gets_past_silent_connections(start):
    agent = start(prefix=["prlimit", "--nofile=128"])
    with contextlib.ExitStack() as stack:
        for i in range(200):
            silent = stack.enter_context(socket.create_connection(("127.0.0.1", agent.port)))
            silent.sendall(b"GET /metr" * (i % 2))
        agent.wait_for_windows(12)
        metrics = agent.metrics()
    assert metrics.sum("ibs_connections_evicted_total") >= 100
    assert metrics.state("topology") == ("running", "ok")


@pytest.mark.parametrize("query, words", [
    ("top?pod_name=x", "pod_name: no such parameter; this route takes by, start"),
    ("top?cgroup=/a&cgroup=/b", "cgroup: give it only once"), ("top?seconds=1", "seconds: no such"),
    ("profile?pod", "pod: no such"), ("stream?afer=5", "takes run_id, after"),
    ("top?%1b[2J=1", "\\x1b[2J: no such")])
def test_a_parameter_that_would_be_ignored_is_refused(start, query, words):
    agent = start()
    response = agent.request(f"/v1/{query}")
    assert response.status == 400 and words in response.read().decode()
    assert agent.request("/v1/top?&limit=1&").status == agent.request("/metrics?a=b").status == 200


def test_each_histogram_in_protobuf_lists_its_last_bucket(start):
    """Telegraf copies only those that are listed."""
    agent = start("--replay", DEMO)
    agent.wait_for_windows(3)
    histograms = [metric.histogram for family in protobuf_families(agent)
                  for metric in family.series if metric.HasField("histogram")]
    assert histograms and all((one.classic[-1].upper_bound, one.classic[-1].count) ==
                              (float("inf"), one.count) for one in histograms)
