"""A copy of the clean root, under its own systemd, with no network but its own loopback."""

import os
import pathlib
import shutil
import signal
import subprocess

import pytest

from tests.support.agent import BUILD, tool, wait_for
from tests.support.metrics import Metrics


def package(kind):
    return next(BUILD.glob(f"ibs-exporter*.{kind}"))


class Booted:
    def __init__(self, folder, cgroups):
        if not (BUILD / "root.wanted").exists():
            pytest.skip("making the clean root needs root")
        self.folder = folder
        subprocess.run(["cp", "-a", BUILD / "root", folder], check=True)
        shutil.copy(package("deb"), folder / "root/ibs-exporter.deb")
        self.write("/etc/hostname", "db-1")
        self.nspawn = cgroups.start(
            "host", "env", "SYSTEMD_NSPAWN_UNIFIED_HIERARCHY=1", "SYSTEMD_NSPAWN_LOCK=0",
            tool("systemd-nspawn"), "--quiet", "--boot", "--register=no", "--keep-unit",
            "--private-network", "--console=passive", "--machine=db-1", "--link-journal=no",
            "--capability=CAP_SYSLOG,CAP_CHECKPOINT_RESTORE",
            "--system-call-filter=perf_event_open", f"--directory={folder}",
            "systemd.show_status=no", "systemd.mask=timers.target", "systemd.mask=getty.target",
            "systemd.mask=systemd-sysctl.service")
        self.pid = wait_for(self.find_systemd, 60)
        wait_for(lambda: self.run("systemctl is-active multi-user.target", check=False) == "active",
                 60)

    def find_systemd(self):
        assert self.nspawn.poll() is None
        pid = self.nspawn.pid
        for child in pathlib.Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            if os.path.exists(f"/proc/{child}/root/run/systemd/private") and \
                    os.path.samefile(f"/proc/{child}/root", self.folder):
                return int(child)

    def run(self, script, check=True):
        result = subprocess.run(
            ["nsenter", "--all", "--root", "--wd", f"--target={self.pid}", "sh", "-ec", script],
            env={"PATH": "/usr/sbin:/usr/bin", "DEBIAN_FRONTEND": "noninteractive", "HOME": "/root",
                 "LC_ALL": "C.UTF-8"},
            stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300)
        assert not check or result.returncode == 0, result.stdout + result.stderr + self.run(
            "journalctl -n 30 -u ibs_exporter", check=False)
        return result.stdout.strip()

    def install(self, *packages):
        self.run(f"apt-get install -y --no-install-recommends {' '.join(packages)}")

    def write(self, path, text):
        (self.folder / path.lstrip("/")).write_text(text)

    def show(self, name):
        return self.run(f"systemctl show ibs_exporter --value -p {name}")

    def metrics(self, port=19742, user=""):
        return Metrics(self.run(f"curl -sSf -m 20 http://{user}127.0.0.1:{port}/metrics") + "\n")

    def halt(self):
        os.kill(self.pid, signal.SIGKILL)
        self.nspawn.wait(30)
        shutil.rmtree(self.folder)
