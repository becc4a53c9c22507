import contextlib
import itertools
import socket

import pytest

from tests.support.agent import burning, needs_perf, wait_for
from tests.support.stream import add_up, messages, windows_of


def follow(agent, query=""):
    response = agent.request(f"/v1/stream{query}")
    assert response.headers["Content-Type"] == "application/grpc-web+proto"
    stream = messages(response)
    return next(stream).host, stream


def take(stream, count):
    return list(itertools.islice(stream, count))


@needs_perf
def test_the_windows_add_up_to_the_totals(start):
    agent = start()
    with burning(0):
        agent.wait_for_windows(10)
    metrics = agent.metrics()
    count = int(metrics.sum("ibs_windows_total"))
    windows = windows_of(take(follow(agent, "?after=0")[1], count))
    assert [window.sequence for window in windows] == list(range(1, count + 1))
    assert metrics.sum("ibs_samples_total") > 20
    assert add_up(windows) == metrics.counts()
    for window, following in itertools.pairwise(windows):
        assert abs(window.start_unix_nano + window.duration_nano - following.start_unix_nano) < 5e7


def test_a_stream_opens_with_the_host_and_goes_on_from_the_next_window(start):
    agent = start("--host.name=db-1", config="labels: {rack: r12}")
    agent.wait_for_windows(3)
    host, stream = follow(agent)
    assert (host.name, dict(host.labels), host.window_nano) == ("db-1", {"rack": "r12"}, 10 ** 8)
    assert host.run_id == agent.status()["run_id"] and host.newest_sequence >= 3
    assert sum(node.cpus for node in host.nodes) == agent.metrics().sum("ibs_node_cpus")
    window = next(stream).window
    assert window.sequence == host.newest_sequence + 1
    assert {health.collector for health in window.health} >= {"ibs", "samplers", "topology"}


def test_resuming(start):
    agent = start()
    agent.wait_for_windows(5)
    run_id = agent.status()["run_id"]
    for query, first in ((f"?run_id={run_id}&after=3", 4), ("?run_id=&after=2", 3),
                         ("?run_id=other&after=999999", 1), ("?run_id=other", 1)):
        assert next(follow(agent, query)[1]).window.sequence == first


@pytest.mark.parametrize("after", ["-1", "x", "1x", "%201", "99999999999999999999", "999999"])
def test_a_bad_place_to_resume_is_refused(start, after):
    response = start().request(f"/v1/stream?after={after}")
    assert response.status == 400 and response.read().startswith(b"after: ")


@pytest.mark.parametrize("limit", ["duration: 300ms", "max_size: 1KiB"])
def test_what_is_no_longer_held_is_a_gap(start, limit):
    agent = start(config=f"history: {{{limit}}}")
    wait_for(lambda: agent.status()["history"]["oldest_sequence"] > 3)
    gap, following = take(follow(agent, "?after=1")[1], 2)
    assert gap.gap.first_sequence == 2
    assert (following.window.sequence or following.gap.first_sequence) == gap.gap.last_sequence + 1


def test_sigterm_closes_the_last_window_and_ends_the_stream(start):
    agent = start(config="window: 1m")
    _, stream = follow(agent, "?after=0")
    assert agent.stop() == 0
    *windows, trailers = stream
    assert windows[-1].window.sequence == len(windows)
    assert trailers.startswith("grpc-status: 14\r\n")


def open_without_reading(agent):
    client = socket.socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
    client.connect(("127.0.0.1", agent.port))
    client.sendall(b"GET /v1/stream?after=0 HTTP/1.1\r\nHost: localhost\r\n\r\n")
    return client


def test_a_client_that_never_reads_holds_up_nothing(start):
    # These make the first message larger than the client's buffer, so that it is stuck at once.
    labels = ", ".join(f"l{i}: {'x' * 1000}" for i in range(32))
    agent = start(config=f"labels: {{{labels}}}")
    with open_without_reading(agent):
        wait_for(lambda: agent.metrics().sum("ibs_streams") == 1)
        sequences = [window.sequence for window in windows_of(take(follow(agent)[1], 15))]
        assert sequences == list(range(sequences[0], sequences[0] + 15))
        assert agent.metrics().sum("ibs_windows_total") >= sequences[-1]
        assert agent.stop() == 0


def test_streams_have_a_limit_that_leaves_room_to_scrape(start):
    agent = start(prefix=["prlimit", "--nofile=80"], config="window: 1m\ncpus: 0")
    with contextlib.ExitStack() as stack:
        statuses = [stack.enter_context(agent.request("/v1/stream")).status for _ in range(40)]
        assert set(statuses) == {200, 503}
        assert agent.metrics().sum("ibs_streams") == statuses.count(200)
        assert agent.metrics().sum("ibs_streams_refused_total") == statuses.count(503)
    wait_for(lambda: agent.metrics().sum("ibs_streams") == 0)
