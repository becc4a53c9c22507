"""The agent's side of systemd's protocols. tests/deploy runs it under systemd itself."""

import socket
import subprocess

import grpc

from tests.support.agent import BINARY, HTTP, background


def activated(*sockets, names):
    moves = " ".join(f"{3 + i}<&{one.fileno()}" for i, one in enumerate(sockets))
    return ["bash", "-c",
            f'LISTEN_PID=$$ LISTEN_FDS={len(sockets)} LISTEN_FDNAMES={names} exec "$@" {moves}',
            "-", BINARY, "--control.socket=", "--storage.path="]


def test_it_says_that_it_is_ready_alive_and_stopping(start, tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"{tmp_path}/notify")
        manager.settimeout(20)
        agent = start(env={"NOTIFY_SOCKET": f"{tmp_path}/notify"})
        assert [manager.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
        assert agent.stop() == 0
        while (state := manager.recv(99)) == b"WATCHDOG=1":
            pass
        assert state == b"STOPPING=1"


def test_passed_sockets_serve_http_and_grpc():
    with socket.create_server(("127.0.0.1", 0)) as web, \
            socket.create_server(("127.0.0.1", 0)) as rpc, \
            background(*activated(web, rpc, names="web:grpc"), stderr=subprocess.PIPE, text=True,
                       pass_fds=[web.fileno(), rpc.fileno()]) as agent:
        url = f"http://127.0.0.1:{web.getsockname()[1]}/metrics"
        assert b"ibs_build_info" in HTTP.open(url, timeout=20).read()
        with grpc.insecure_channel(f"127.0.0.1:{rpc.getsockname()[1]}",
                                   [("grpc.enable_http_proxy", 0)]) as channel:
            assert channel.unary_unary("/grpc.health.v1.Health/Check")(b"", 20) == b"\x08\x01"
        agent.terminate()
        assert ":19742" not in agent.communicate(timeout=20)[1] and agent.returncode == 0


def test_a_socket_that_does_not_listen_is_refused():
    with socket.socket(type=socket.SOCK_DGRAM) as wrong:
        result = subprocess.run(activated(wrong, names="web"), pass_fds=[wrong.fileno()],
                                capture_output=True, text=True, timeout=20)
    assert result.returncode == 1 and "ListenStream" in result.stderr
