"""A real Prometheus on loopback."""

import contextlib
import json
import socket
import subprocess
import urllib.error
import urllib.parse

from tests.support.agent import HTTP, tool


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def assert_promtool_is_silent(text):
    result = subprocess.run([tool("promtool"), "check", "metrics"], input=text, text=True,
                            capture_output=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


@contextlib.contextmanager
def prometheus(folder, jobs, native=False, rules=None):
    """Yields a function from PromQL to its result. `jobs` maps names to addresses or settings."""
    folder.mkdir()
    configs = [{"job_name": name, **(job if isinstance(job, dict) else
                                     {"static_configs": [{"targets": [job]}]})}
               for name, job in jobs.items()]
    (folder / "config.yml").write_text(
        json.dumps({"global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
                    "scrape_configs": configs, "rule_files": [str(rules)] if rules else []}))
    address = f"127.0.0.1:{free_port()}"

    def query(text):
        url = f"http://{address}/api/v1/query?{urllib.parse.urlencode({'query': text})}"
        try:
            return json.load(HTTP.open(url, timeout=10))["data"]["result"]
        except urllib.error.HTTPError as error:
            assert error.status == 503, f"{text}: {error.read()}"
            return []
        except OSError:
            return []

    with (folder / "log").open("w") as log:
        server = subprocess.Popen(
            [tool("prometheus"), f"--config.file={folder}/config.yml",
             f"--storage.tsdb.path={folder}/data", f"--web.listen-address={address}",
             "--scrape.discovery-reload-interval=100ms",
             *(["--enable-feature=native-histograms"] if native else [])], stderr=log)
    try:
        yield query
    finally:
        server.kill()
        server.wait()
