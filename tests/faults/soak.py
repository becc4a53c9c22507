"""usage: soak.py [MINUTES]. The real agent under every kind of client, with 128 descriptors."""

import contextlib
import itertools
import os
import signal
import socket
import statistics
import struct
import sys
import time

from tests.bench.measure import running_agent, status_sum
from tests.support.stream import messages, windows_of

CONFIG = """window: 100ms
history: {duration: 20s}
labels: {round: "%d"}
attribution: {detail: {retention: 1m}}
collectors: {samplers: [cpu-clock/period=%d,name=clock/], counters: [%s]}
"""
SCRAPE, STREAM = (f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
                  for path in ("/metrics", "/v1/stream?after=0"))


def config(number):
    return CONFIG % (number, 1_000_000 * (1 + number % 2), ("cs", "page-faults")[number % 2])


def misbehave(agent, stack):
    def connect(address, first_bytes=b""):
        client = stack.enter_context(socket.create_connection(tuple(address.split(":")), 20))
        client.sendall(first_bytes)
        return client

    for _ in range(3):
        connect(agent.address, STREAM)  # stalls
        connect(agent.grpc, b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
        vanishing = connect(agent.address, STREAM)
        vanishing.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        vanishing.close()
    trickling = connect(agent.address)
    for byte in SCRAPE[:20]:
        trickling.send(bytes([byte]))
        time.sleep(0.02)
    for _ in range(200):
        connect(agent.address)


def soak(agent, seconds):
    """Yields the kilobytes and descriptors after each round."""
    sequence, samples, end = 0, 0, time.monotonic() + seconds
    for number in itertools.takewhile(lambda _: time.monotonic() < end, itertools.count(1)):
        agent.config.write_text(config(number) if number % 5 else "window: wrong")
        agent.process.send_signal(signal.SIGHUP)
        with contextlib.ExitStack() as stack:
            misbehave(agent, stack)
            for _ in range(10):
                metrics = agent.metrics()
                assert metrics.sum("ibs_samples_total") >= samples
                samples = metrics.sum("ibs_samples_total")
                assert agent.request("/v1/top").status == 200
        assert metrics.sum("ibs_config_last_reload_successful") == bool(number % 5)
        newest = agent.status()["sequence"] + 10
        with agent.request(f"/v1/stream?after={sequence}") as response:
            for message in itertools.takewhile(lambda _: sequence < newest, messages(response)):
                for window in windows_of([message]):
                    assert window.sequence == (sequence := sequence + 1)
        yield (status_sum(agent.process.pid, "VmRSS"),
               len(os.listdir(f"/proc/{agent.process.pid}/fd")))


def main(minutes):
    with running_agent(
            "--grpc.listen-address=127.0.0.1:0", config=config(0),
            prefix=["prlimit", "--nofile=128"]) as agent:
        rounds = list(soak(agent, minutes * 60))
        assert agent.stop() == 0
    quarter = len(rounds) // 4
    early, late = ([statistics.median(column) for column in zip(*part)]
                   for part in (rounds[quarter:2 * quarter], rounds[-quarter:]))
    print(f"{len(rounds)} rounds; kB and descriptors: second quarter {early}, last quarter {late}")
    assert late[0] <= early[0] * 1.02 and late[1] <= early[1]


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 20)
