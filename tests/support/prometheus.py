"""A real Prometheus or VictoriaMetrics on loopback."""

import contextlib
import json
import socket
import subprocess
import urllib.error
import urllib.parse

import pytest

from tests.support.agent import HTTP, ROOT, background, tool


def free_port():
    """It is left in TIME_WAIT, so that for a minute only a server that names it can have it."""
    with socket.create_server(("127.0.0.1", 0)) as server, \
            socket.create_connection(server.getsockname()):
        server.accept()[0].close()
        return server.getsockname()[1]


def assert_promtool_is_silent(text):
    result = subprocess.run([tool("promtool"), "check", "metrics"], input=text, text=True,
                            capture_output=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def newer_tool(name):
    path = ROOT / "build/newer/usr/bin" / name
    if not path.exists() or subprocess.run([path, "--version"], capture_output=True).returncode:
        pytest.skip(f"{name} from Debian's testing suite is missing, or does not run here")
    return path


def write_config(folder, jobs, **more):
    """`jobs` maps names to addresses or settings."""
    folder.mkdir()
    configs = [{"job_name": name, **(job if isinstance(job, dict) else
                                     {"static_configs": [{"targets": [job]}]})}
               for name, job in jobs.items()]
    (folder / "config.yml").write_text(
        json.dumps({"global": {"scrape_interval": "1s"}, "scrape_configs": configs, **more}))
    return folder / "config.yml"


class Queries:
    """Called with PromQL, it gives the result."""

    def __init__(self):
        self.address = f"127.0.0.1:{free_port()}"

    def __call__(self, text):
        url = f"http://{self.address}/api/v1/query?{urllib.parse.urlencode({'query': text})}"
        try:
            return json.load(HTTP.open(url, timeout=10))["data"]["result"]
        except urllib.error.HTTPError as error:
            assert error.status == 503, f"{text}: {error.read()}"
            return []
        except OSError:
            return []


@contextlib.contextmanager
def prometheus(folder, jobs, native=False, rules=None, program=None):
    ask = Queries()
    config = write_config(folder, jobs, rule_files=[str(rules)] if rules else [],
                          **{"global": {"scrape_interval": "1s", "evaluation_interval": "1s"}})
    with (folder / "log").open("w") as log, background(
            program or tool("prometheus"), f"--config.file={config}",
            f"--storage.tsdb.path={folder}/data", f"--web.listen-address={ask.address}",
            "--scrape.discovery-reload-interval=100ms",
            *(["--enable-feature=native-histograms"] if native else []), stderr=log):
        yield ask


@contextlib.contextmanager
def victoria_metrics(folder, jobs, rules):
    ask, config = Queries(), write_config(folder, jobs)
    with (folder / "log").open("w") as log, background(
            newer_tool("victoria-metrics"), f"-promscrape.config={config}",
            f"-storageDataPath={folder}/data", f"-httpListenAddr={ask.address}",
            "-search.latencyOffset=1s", "-search.disableCache", stderr=log), background(
            newer_tool("vmalert"), f"-rule={rules}", f"-datasource.url=http://{ask.address}",
            f"-remoteWrite.url=http://{ask.address}", "-remoteWrite.flushInterval=200ms",
            "-evaluationInterval=1s", "-rule.evalDelay=1s", "-notifier.blackhole",
            f"-httpListenAddr=127.0.0.1:{free_port()}", stderr=log):
        yield ask
