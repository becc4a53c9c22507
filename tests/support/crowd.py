"""Many streams at once, read without being decoded."""

import contextlib
import io
import selectors
import socket
import time


class Crowd(contextlib.AbstractContextManager):
    def __init__(self, agent, count):
        self.selector = selectors.DefaultSelector()
        self.received = [io.BytesIO() for _ in range(count)]
        for sink in self.received:
            client = socket.create_connection(("127.0.0.1", agent.port), 20)
            client.sendall(b"GET /v1/stream?after=0 HTTP/1.0\r\n\r\n")
            self.selector.register(client, selectors.EVENT_READ, sink)

    def read_for(self, seconds):
        deadline = time.monotonic() + seconds
        while self.selector.get_map() and time.monotonic() < deadline:
            for key, _ in self.selector.select(0.1):
                if not key.data.write(key.fileobj.recv(65536)):
                    self.selector.unregister(key.fileobj).fileobj.close()

    def bodies(self):
        return [io.BytesIO(sink.getvalue().split(b"\r\n\r\n", 1)[1]) for sink in self.received]

    def __exit__(self, *error):
        for key in list(self.selector.get_map().values()):
            key.fileobj.close()
        self.selector.close()
