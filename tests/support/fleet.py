"""A collector with an archive, what is in its files, and simulated agents that push to it."""

import asyncio
import collections
import concurrent.futures
import contextlib
import hashlib
import socket
import struct
import subprocess

import grpc

from tests.support.agent import BINARY, wait_for
from tests.support.history import make_history
from tests.support.prometheus import free_port
from tests.support.stream import frames, schema

Stored = collections.namedtuple("Stored", "id start end frame")


class Collector(contextlib.AbstractContextManager):
    def __init__(self, folder, *flags, prefix=()):
        self.folder, self.flags, self.prefix = folder, flags, prefix
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.log_file = folder.with_name(folder.name + ".log")
        self.start()

    def start(self):
        with self.log_file.open("a") as log:
            self.process = subprocess.Popen(
                [*self.prefix, BINARY, "watch", f"--listen={self.address}",
                 f"--storage.path={self.folder}", *self.flags], stdout=log, stderr=log)
        wait_for(self.listens)

    def listens(self):
        assert self.process.poll() is None, self.log
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def kill(self):
        self.process.kill()
        self.process.wait()

    @property
    def log(self):
        return self.log_file.read_text()

    def push(self, more=""):
        return f"push: [{{endpoint: 'http://{self.address}', {more}}}]"

    def held(self, host, kind="minutes"):
        return stored(folder_of(self.folder, host), kind)

    def __exit__(self, *error):
        self.process.terminate()
        assert self.process.wait(30) == 0, self.log


@contextlib.contextmanager
def collector_that(publish):
    """A collector of Google's gRPC library. Gives its address."""
    server = grpc.server(concurrent.futures.ThreadPoolExecutor(2), [
        grpc.method_handlers_generic_handler("ibs.v1.CollectorService", {
            "Publish": grpc.stream_stream_rpc_method_handler(
                publish, schema().StreamMessage.FromString,
                schema().PublishResponse.SerializeToString)})])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        yield f"127.0.0.1:{port}"
    finally:
        server.stop(0).wait()


def digest_of(host):
    return hashlib.sha256(host.encode()).hexdigest()[:32]


def folder_of(archive, host):
    return next(archive.glob(f"*.{digest_of(host)}"), archive / "missing")


def make_archive(archive, start, minutes, hosts):
    """Without a collector. Gives each host's folder, and each host's minutes."""
    folders = {host: archive / f"{host}.{digest_of(host)}" for host in hosts}
    return folders, {host: make_history(folders[host], start, minutes, host=host, **options)
                     for host, options in hosts.items()}


def stored_in(frame):
    start, end, _, number = struct.unpack_from("<qqQQ", frame, 13)
    return Stored(number, start, end, frame)


def stored(folder, kind="minutes"):
    """In the order of recording, by the layout in docs/history.md."""
    found = []
    for path in sorted(folder.glob(f"*.{kind}.ibs"), key=lambda path: path.name.split(".")[1]):
        # The last frame may still be on its way.
        with contextlib.suppress(FileNotFoundError, AssertionError), path.open("rb") as file:
            for frame in frames(file):
                if frame[0] == 1:
                    found.append(stored_in(frame))
    return found


def ids(summaries):
    return [one.id for one in summaries]


def host_message(name, run_id="run", offers_summaries=True):
    return schema().StreamMessage(host=schema().Host(name=name, run_id=run_id,
                                                     offers_summaries=offers_summaries))


def publisher(channel):
    return channel.stream_stream(
        "/ibs.v1.CollectorService/Publish", schema().StreamMessage.SerializeToString,
        schema().PublishResponse.FromString)


async def push(address, name, summaries, acknowledged):
    """As docs/stream.md has it. It fails if the collector forgets what it has acknowledged."""
    order = ids(summaries)
    for _ in range(600):
        async with grpc.aio.insecure_channel(address, [("grpc.use_local_subchannel_pool", 1),
                                                       ("grpc.enable_http_proxy", 0)]) as channel:
            with contextlib.suppress(grpc.RpcError, asyncio.InvalidStateError, EOFError):
                call = publisher(channel)()
                await call.write(host_message(name, name))
                last = (await answer_to(call)).last_summary_id
                held = order.index(last) + 1 if last else 0
                assert held >= acknowledged[name]
                for one in summaries[held:]:
                    await call.write(schema().StreamMessage(summary_frames=one.frame))
                    assert (await answer_to(call)).last_summary_id == one.id
                    held = acknowledged[name] = held + 1
                acknowledged[name] = held
                return
        await asyncio.sleep(0.5)
    raise TimeoutError(name)


async def answer_to(call):
    if (answer := await call.read()) is grpc.aio.EOF:
        raise EOFError
    return answer


async def push_all(address, histories, acknowledged):
    await asyncio.gather(*(push(address, name, summaries, acknowledged)
                           for name, summaries in histories.items()))
