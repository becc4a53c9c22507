"""Receives pushes, and prints each window once. Usage: collector.py HOST:PORT"""

import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import grpc
from ibs.v1.telemetry_pb2 import PublishResponse, StreamMessage

last_sequence: dict[str, int] = {}  # by run; a real collector stores this with the windows


def publish(messages: Iterator[StreamMessage], _: object) -> Iterator[PublishResponse]:
    host = next(messages).host
    yield PublishResponse(last_sequence=last_sequence.setdefault(host.run_id, 0))
    for message in messages:
        window = message.window
        # A broken connection can linger beside its successor, so a window can come twice.
        if message.HasField("window") and window.sequence > last_sequence[host.run_id]:
            samples = sum(node.samples for sampler in window.samplers for node in sampler.nodes)
            print(host.name, window.sequence, samples, flush=True)
            last_sequence[host.run_id] = window.sequence


method = grpc.stream_stream_rpc_method_handler(
    publish, StreamMessage.FromString, PublishResponse.SerializeToString)
service = grpc.method_handlers_generic_handler("ibs.v1.CollectorService", {"Publish": method})
server = grpc.server(ThreadPoolExecutor(max_workers=100), [service])  # a thread for each agent
server.add_insecure_port(sys.argv[1])
server.start()
server.wait_for_termination()
