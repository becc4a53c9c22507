import io
import itertools
import json
import os
import pathlib
import subprocess
import sys

import grpc
import h2.events
import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorProto

from tests.support.agent import DEMO, ROOT, background, conda_tool, wait_for
from tests.support.crowd import Crowd
from tests.support.http2 import WATCH, Http2, frame
from tests.support.prometheus import free_port
from tests.support.stream import add_up, messages, schema, windows_of

GRPC = "--grpc.listen-address=127.0.0.1:0"
HEALTH = "/grpc.health.v1.Health"


def watcher(channel):
    call = channel.unary_stream(WATCH, schema().WatchRequest.SerializeToString,
                                schema().StreamMessage.FromString)
    return lambda timeout=200, **fields: call(schema().WatchRequest(**fields), timeout)


def code_of(call):
    with pytest.raises(grpc.RpcError) as error:
        list(call())
    return error.value.code().name


def test_grpcurl_needs_no_proto_file(start):
    agent = start(GRPC, "--replay", DEMO)

    def grpcurl(*arguments, flags=()):
        return subprocess.run([conda_tool("grpcurl"), "-plaintext", *flags, agent.grpc, *arguments],
                              capture_output=True, text=True, timeout=60)

    assert "ibs.v1.TelemetryService" in grpcurl("list").stdout.split()
    assert grpcurl("describe").stdout.count("is a service") == 3
    assert "uint64 sequence = 1;" in grpcurl("describe", "ibs.v1.Window").stdout
    assert "not found" in grpcurl("describe", "ibs.v1.Window.nothing").stderr
    assert json.loads(grpcurl("grpc.health.v1.Health/Check").stdout) == {"status": "SERVING"}
    streamed = grpcurl(WATCH[1:], flags=["-max-time", "2", "-d", '{"after": 0}'])
    assert '"sequence": "2"' in streamed.stdout and "DeadlineExceeded" in streamed.stderr


def test_grpcio_lists_describes_and_checks_health(start):
    with grpc.insecure_channel(start(GRPC).grpc) as channel:
        reflect = channel.stream_stream(
            "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo")
        symbol = b"ibs.v1.TelemetryService.Watch"
        listed, described, missing = reflect(
            iter([b"\x3a\x00", b"\x22" + bytes([len(symbol)]) + symbol, b"\x1a\x01x"]), 20)
        assert b"ibs.v1.TelemetryService" in listed and b"not found" in missing
        file = FileDescriptorProto.FromString(described[described.index(b"\n\x16ibs/v1/"):])
        assert file.service[0].method[0].server_streaming

        check = channel.unary_unary(f"{HEALTH}/Check")
        assert check(b"", 20) == b"\x08\x01"
        assert code_of(lambda: check(b"\x0a\x01x", 20)) == "NOT_FOUND"
        assert next(channel.unary_stream(f"{HEALTH}/Watch")(b"\x0a\x01x", 20)) == b"\x08\x03"


def test_grpc_carries_the_same_windows_as_http(start):
    agent = start(GRPC, "--replay", DEMO)
    wait_for(lambda: agent.metrics().counts())
    agent.wait_for_windows(5)
    metrics = agent.metrics()
    count = int(metrics.sum("ibs_windows_total"))
    with grpc.insecure_channel(agent.grpc) as channel:
        watch = watcher(channel)
        stream = watch(after=0)
        windows = windows_of(itertools.islice(stream, count + 1))
        assert add_up(windows) == metrics.counts() != {}
        over_http = messages(agent.request("/v1/stream?after=0"))
        assert windows == windows_of(itertools.islice(over_http, count + 1))
        stream.cancel()
        assert code_of(lambda: watch(after=10 ** 6)) == "OUT_OF_RANGE"
        assert code_of(lambda: watch(timeout=0.3)) == "DEADLINE_EXCEEDED"
        del over_http
        wait_for(lambda: agent.metrics().sum("ibs_streams") == 0)


def test_each_bad_request_gets_its_status(start):
    agent = start(GRPC)
    for request, expected in (
        ({"path": "/ibs.v1.TelemetryService/Nothing"}, "12"),
        ({"body": b"\0\0\0\x40\x01"}, "8"),
        ({"body": frame(b"\xff\xff")}, "13"),
        ({"body": frame(b"abc")[:-1]}, "13"),
        ({"body": frame(flags=1)}, "13"),
        ({"body": frame(flags=1), "grpc-encoding": "gzip"}, "12"),
        ({"body": b""}, "12"),
        ({"body": frame() * 2}, "12"),
        ({"grpc-timeout": "soon"}, "13"),
        ({"grpc-timeout": "200m"}, "4"),
        ({"grpc-timeout": "99999999H", "path": f"{HEALTH}/Check"}, "0"),
        ({"padding": "x" * 9000}, "8"),
        ({"content-type": "application/json"}, "415"),
        ({":method": "PUT"}, "405"),
    ):
        with Http2(agent.grpc) as client:
            headers = client.request(**request).read_to_the_end().headers
        assert headers.get("grpc-status", headers[":status"]) == expected, request


def test_a_reader_that_falls_behind_gets_a_gap(start):
    agent = start(GRPC, config="history: {duration: 300ms}")
    with Http2(agent.grpc, window=20) as client:
        client.request().read_until(lambda: len(client.data) == 20)
        agent.wait_for_windows(8)
        client.h2.increment_flow_control_window(50000, 1)
        client.read_until(lambda: len(client.data) > 2000)
        host, gap, following = itertools.islice(messages(io.BytesIO(client.data)), 3)
    assert gap.gap.first_sequence == host.host.newest_sequence + 1
    assert (following.window.sequence or following.gap.first_sequence) == gap.gap.last_sequence + 1


def test_a_deadline_frees_a_stream_that_flow_control_has_stopped(start):
    agent = start(GRPC)
    with Http2(agent.grpc, window=0) as client:
        client.request(**{"grpc-timeout": "100m"}).read_to_the_end()
        assert h2.events.StreamReset in client.events
        wait_for(lambda: agent.metrics().sum("ibs_streams") == 0)


def test_both_transports_share_one_limit_on_streams(start):
    agent = start(GRPC, prefix=["prlimit", "--nofile=100"], config="cpus: 0")
    with Crowd(agent, 18), grpc.insecure_channel(agent.grpc) as channel:
        wait_for(lambda: agent.metrics().sum("ibs_streams_refused_total"))
        assert code_of(watcher(channel)) == "RESOURCE_EXHAUSTED"


def test_stopping_says_goaway_and_ends_every_call(start):
    agent = start(GRPC, config="window: 1m")
    with Http2(agent.grpc) as client, grpc.insecure_channel(agent.grpc) as channel:
        client.request(path=f"{HEALTH}/Watch").read_until(lambda: client.data)
        health = channel.unary_stream(f"{HEALTH}/Watch")(b"", 60)
        assert next(health) == b"\x08\x01"
        assert agent.stop() == 0
        assert next(health) == b"\x08\x02" and code_of(lambda: health) == "UNAVAILABLE"
        assert b"\x00\x00\x08\x07\x00\x00\x00\x00\x00" in client.socket.makefile("rb").read()


def test_stopping_resets_no_client_that_is_still_sending(start):
    agent = start(GRPC, config="window: 1m")
    with Http2(agent.grpc) as client:
        client.request().read_until(lambda: client.data)
        agent.process.terminate()
        assert b"\x00\x00\x08\x07" in client.socket.makefile("rb").read()  # GOAWAY
        for _ in range(2):  # the first would draw the reset, and the second meet it
            client.h2.increment_flow_control_window(1)
            client.socket.sendall(client.h2.data_to_send())
        assert agent.process.wait(20) == 0


def test_200_streams_lose_nothing_and_end_cleanly(start):
    agent = start(GRPC, "--replay", DEMO, "--replay.loop")
    with Crowd(agent, 100) as crowd, grpc.insecure_channel(agent.grpc) as channel:
        calls = [watcher(channel)(after=0) for _ in range(100)]
        received = [[next(call)] for call in calls]
        for _ in range(10 * int(os.environ.get("IBS_TEST_SECONDS", 3))):
            for call, got in zip(calls, received):
                got.append(next(call))
            crowd.read_for(0.01)
        assert agent.metrics().sum("ibs_streams") == 200
        agent.process.terminate()
        for call, got in zip(calls, received):
            assert code_of(lambda: got.extend(call)) == "UNAVAILABLE"
        crowd.read_for(20)
        assert agent.process.wait(20) == 0
        streams = [windows_of(stream) for stream in (*received, *map(messages, crowd.bodies()))]
    assert [window.sequence for window in streams[0]] == list(range(1, len(streams[0]) + 1))
    assert all(stream == streams[0] for stream in streams)


def test_the_example_collector_takes_a_push_that_began_before_it(start):
    schema()
    address = f"127.0.0.1:{free_port()}"
    agent = start("--host.name=db-1", "--replay", DEMO,
                  config=f"push: [{{endpoint: 'http://{address}'}}]")
    wait_for(lambda: agent.metrics().sum("ibs_push_failures_total") >= 2)
    assert agent.metrics().sum("ibs_push_connected") == 0 and agent.log.count("cannot push") == 1
    with background(sys.executable, ROOT / "examples/collector.py", address, text=True,
                    stdout=subprocess.PIPE,
                    env={"PYTHONPATH": pathlib.Path(schema().__file__).parents[2]}) as collector:
        wait_for(lambda: agent.metrics().sum("ibs_push_connected"), 60)
        metrics = agent.metrics()
        assert agent.stop() == 0
        collector.terminate()
        lines = [line.split() for line in collector.stdout]
    count = int(metrics.sum("ibs_windows_total"))
    assert [line[:2] for line in lines] == [["db-1", str(i + 1)] for i in range(len(lines))]
    assert len(lines) > count
    assert sum(int(line[2]) for line in lines[:count]) == metrics.sum("ibs_samples_total")
