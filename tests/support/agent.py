"""Runs the real binary."""

import contextlib
import json
import os
import pathlib
import re
import shutil
import signal
import subprocess
import time
import urllib.error
import urllib.request

import pytest

from tests.support.metrics import Metrics

ROOT = pathlib.Path(__file__).resolve().parents[2]
BUILD = pathlib.Path(os.environ.get("IBS_BUILD", ROOT / "build"))
BINARY = BUILD / "ibs_exporter"
DEMO = ROOT / "demo/modelled.perf.data"
HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))
WITHOUT_CAPABILITIES = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]

IS_SANITIZED = BUILD.name.endswith("san")
# A sanitizer is slow, and reserves terabytes.
CAPPED = ["prlimit", *(["--cpu=30"] if IS_SANITIZED else ["--cpu=2", f"--data={400 << 20}"])]
CAPPED_AGENT = [] if IS_SANITIZED else ["prlimit", "--cpu=20", f"--data={400 << 20}"]


def sysctl(name):
    return int(pathlib.Path("/proc/sys/kernel", name).read_text())


needs_perf = pytest.mark.skipif(
    os.geteuid() != 0 and sysctl("perf_event_paranoid") > 0,
    reason="sampling needs root, or perf_event_paranoid 0")
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def tool(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def conda_tool(name):
    path = ROOT / "build/conda/bin" / name
    return path if path.exists() else pytest.skip(f"conda-forge's {name} needs micromamba")


def data_file(name):
    path = pathlib.Path(os.environ.get("IBS_TEST_DATA", "/nonexistent"), name)
    return path if path.exists() else pytest.skip(f"IBS_TEST_DATA has no {name}")


def run(*arguments, prefix=(), **options):
    options.setdefault("text", True)
    return subprocess.run([*prefix, BINARY, *map(str, arguments)], capture_output=True, timeout=60,
                          **options)


def wait_for(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return result


@contextlib.contextmanager
def burning(*cpus, seconds=120):
    """Keeps these CPUs busy in user mode."""
    # Not `timeout`: ended just after its fork, it leaves the loop behind for good.
    loop = ["prlimit", f"--cpu={seconds}", "sh", "-c", "while :; do :; done"]
    burners = [subprocess.Popen(["taskset", "-c", str(cpu), *loop]) for cpu in cpus]
    try:
        yield
    finally:
        for burner in burners:
            burner.kill()
            burner.wait()


@contextlib.contextmanager
def background(*command, **options):
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            process.kill()


class Agent:
    def __init__(self, folder, *arguments, config="", listen=("127.0.0.1:0",), prefix=(), env=None,
                 tls=None, headers=None, binary=BINARY):
        folder.mkdir()
        self.expected_status = 0
        self.tls = tls
        self.headers = headers or {}
        self.opener = HTTP if not tls else urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=tls))
        self.config = folder / "config.yaml"
        self.config.write_text(config if "window:" in config else "window: 100ms\n" + config)
        self.control = f"--control.socket={folder}/control"
        self.history = folder / "history"
        storage = [] if "--replay" in arguments or "storage:" in config and "path:" in config \
            else [f"--storage.path={self.history}"]
        self.log_file = folder / "log"
        with self.log_file.open("w") as log:
            self.process = subprocess.Popen(
                [*prefix, binary, f"--config.file={self.config}", self.control, *storage,
                 *(f"--web.listen-address={address}" for address in listen), *map(str, arguments)],
                stdin=subprocess.DEVNULL, stdout=log, stderr=log, env={**os.environ, **(env or {})})

    @property
    def log(self):
        return self.log_file.read_text()

    def addresses(self, protocol="http"):
        return re.findall(rf'protocol\W+{protocol}\W+address[=":]+([^\s"]+)', self.log)

    def wait_until_ready(self):
        wait_for(lambda: self.addresses() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        self.address = self.addresses()[0]
        self.port = int(self.address.rsplit(":", 1)[1])
        self.url = f"{'https' if self.tls else 'http'}://127.0.0.1:{self.port}"
        assert self.request("/-/ready").status == 200
        self.grpc = next(iter(self.addresses("grpc")), None)
        return self

    def request(self, path, method="GET", **headers):
        headers = {name.replace("_", "-"): text for name, text in (self.headers | headers).items()}
        try:
            request = urllib.request.Request(self.url + path, None, headers, method=method)
            return self.opener.open(request, timeout=20)
        except urllib.error.HTTPError as error:
            return error

    def metrics(self):
        return Metrics(self.request("/metrics").read().decode())

    def status(self):
        return json.load(self.request("/v1/status"))

    def wait_for_windows(self, count):
        target = self.status()["sequence"] + count
        wait_for(lambda: self.status()["history"]["newest_sequence"] >= target)

    def descendants(self, name=None):
        """Its helpers' ids, or only of those with that name."""
        found, waiting = [], [self.process.pid]
        for pid in waiting:
            with contextlib.suppress(OSError):
                waiting += map(int,
                               pathlib.Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
                if name in (None, pathlib.Path(f"/proc/{pid}/comm").read_text().strip()):
                    found.append(pid)
        return [pid for pid in found if pid != self.process.pid]

    def opener_pid(self):
        [pid] = self.descendants("ibs_opener")
        return pid

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        try:
            return self.process.wait(20)
        finally:
            self.process.kill()
