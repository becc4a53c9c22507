"""Behind a real nginx."""

import contextlib
import os
import socket

from tests.support.agent import DEMO, background, run, tool, wait_for
from tests.support.browser import behind_nginx
from tests.support.fleet import Collector, ids, stored
from tests.support.history import make_history
from tests.support.prometheus import free_port

GRPC_PROXY = """daemon off; master_process off; pid pid; error_log log; events {{}}
http {{
  access_log off; client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
  uwsgi_temp_path .; scgi_temp_path .;
  server {{ listen 127.0.0.1:{port} http2; location / {{ grpc_pass grpc://{collector}; }} }}
}}"""


def test_commands_work_under_a_prefix(start, tmp_path):
    agent = start("--replay", DEMO, "--replay.loop")
    agent.wait_for_windows(3)
    (tmp_path / "nginx").mkdir()
    with behind_nginx(tmp_path / "nginx", agent.url) as reached:
        url = reached.rstrip("#")
        for command in (["watch", "--count=1", url], ["watch", "--count=1", f"{url}/"],
                        ["watch", "--count=1", f"{url}/v1/stream"], ["report", url],
                        ["watch", "--history", f"--storage.path={tmp_path}/archive", url]):
            result = run(*command)
            assert result.returncode == 0, (command, result.stderr)


def test_the_cookie_of_a_sign_on_proxy_fits(start):
    cookie = "; ".join(f"session_{n}={'x' * 4000}" for n in range(3))
    assert start().request("/metrics", Cookie=cookie).status == 200


def test_a_push_that_nginx_breaks_at_each_megabyte_loses_nothing(start, tmp_path):
    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    folder, port = tmp_path / "history", free_port()
    make_history(folder, 1_700_002_800, 20, 8, 250, 1000)
    assert sum(path.stat().st_size for path in folder.glob("*.minutes*")) > 1 << 20
    with contextlib.ExitStack() as stack:
        collector = stack.enter_context(Collector(tmp_path / "archive"))
        (home := tmp_path / "nginx").mkdir()
        (home / "nginx.conf").write_text(GRPC_PROXY.format(port=port, collector=collector.address))
        stack.enter_context(background(tool("nginx"), "-p", home, "-e", "log", "-c", "nginx.conf",
                                       env={**os.environ, "LD_PRELOAD": ""}))
        wait_for(is_listening)
        agent = start("--replay", DEMO, f"--storage.path={folder}", "--host.name=db-7",
                      config=f"push: [{{endpoint: 'http://127.0.0.1:{port}', detail: true}}]")
        wait_for(lambda: len(collector.held("db-7")) >= 20, 40)
        assert ids(collector.held("db-7"))[:20] == ids(stored(folder))[:20]
        assert "client_max_body_size" in agent.log
