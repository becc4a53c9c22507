"""A bare HTTP/2 client, for requests that no gRPC library would make."""

import contextlib
import socket
import struct

import h2.config
import h2.connection
import h2.events

WATCH = "/ibs.v1.TelemetryService/Watch"
PUBLISH = "/ibs.v1.CollectorService/Publish"
PIECE = 16384


def frame(payload=b"", flags=0):
    return struct.pack(">BI", flags, len(payload)) + payload


class Http2(contextlib.AbstractContextManager):
    def __init__(self, address, window=65535):
        self.socket = socket.create_connection(("127.0.0.1", int(address.rsplit(":", 1)[1])), 20)
        self.h2 = h2.connection.H2Connection(h2.config.H2Configuration(header_encoding="ascii"))
        self.h2.initiate_connection()
        self.h2.update_settings({4: window})
        self.headers, self.data, self.events = {}, b"", []

    def request(self, body=frame(), path=WATCH, **headers):
        headers = {":method": "POST", ":scheme": "http", ":authority": "a", ":path": path,
                   "content-type": "application/grpc", **headers}
        stream = self.h2.get_next_available_stream_id()
        self.h2.send_headers(stream, list(headers.items()))
        for at in range(0, len(body) or 1, PIECE):
            piece = body[at:at + PIECE]
            self.read_until(lambda: self.h2.local_flow_control_window(stream) >= len(piece))
            self.h2.send_data(stream, piece, end_stream=at + PIECE >= len(body))
        self.socket.sendall(self.h2.data_to_send())
        return self

    def read_until(self, done):
        while not done():
            self.socket.sendall(self.h2.data_to_send())
            received = self.socket.recv(65536)
            assert received, self.events
            for event in self.h2.receive_data(received):
                self.events.append(type(event))
                self.headers.update(getattr(event, "headers", ()))
                self.data += getattr(event, "data", b"")
        return self

    def read_to_the_end(self):
        ends = {h2.events.StreamEnded, h2.events.StreamReset}
        return self.read_until(lambda: ends & set(self.events))

    def __exit__(self, *error):
        self.socket.close()
