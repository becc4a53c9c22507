"""A TCP relay on loopback that cuts connections at seeded random bytes."""

import contextlib
import random
import select
import socket
import threading


class CuttingRelay(contextlib.AbstractContextManager):
    """Serves one connection at a time. After `cuts` cuts it passes everything."""

    def __init__(self, cuts, seed):
        self.server = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.server.getsockname()[1]}"
        self.cuts_left = cuts
        self.random = random.Random(seed)
        self.thread = threading.Thread(target=self.serve)

    def start(self, target):
        self.target = ("127.0.0.1", int(target.rsplit(":", 1)[1]))
        self.thread.start()

    def relay(self, near, far):
        budget = self.random.randrange(6000) if self.cuts_left else 10 ** 9
        while ready := select.select([near, far], [], [], 30)[0]:
            for source in ready:
                data = source.recv(65536)
                if not data:
                    return
                (far if source is near else near).sendall(data[:budget])
                budget -= len(data)
                if budget <= 0:
                    self.cuts_left -= 1
                    return

    def serve(self):
        with contextlib.suppress(OSError):
            for _ in range(10000):
                with self.server.accept()[0] as near, contextlib.suppress(OSError), \
                        socket.create_connection(self.target) as far:
                    self.relay(near, far)

    def __exit__(self, *error):
        self.server.shutdown(socket.SHUT_RDWR)
        self.server.close()
        if self.thread.ident:
            self.thread.join()
