"""A subtree of this kernel's cgroups, and work that runs in it."""

import os
import pathlib
import subprocess

import pytest

from tests.support.agent import BUILD, wait_for

WORKLOAD = BUILD / "tests/workload"


def hierarchy():
    """The one that perf's samples name."""
    mounts = [line.split() for line in pathlib.Path("/proc/self/mounts").read_text().splitlines()]
    found = ([mount[1] for mount in mounts if mount[2] == "cgroup" and "perf_event" in mount[3]]
             or [mount[1] for mount in mounts if mount[2] == "cgroup2"])
    if not found or not os.access(found[0], os.W_OK):
        pytest.skip("needs to make cgroups")
    return found[0]


class Cgroups:
    def __init__(self):
        self.root = f"/ibstest{os.getpid()}"
        self.folder = hierarchy() + self.root
        self.processes = []

    def make(self, path):
        os.makedirs(f"{self.folder}/{path}", exist_ok=True)
        return f"{self.folder}/{path}"

    def remove(self, path=""):
        for folder, _, _ in os.walk(f"{self.folder}/{path}", topdown=False):
            os.rmdir(folder)

    def start(self, path, *command):
        self.processes.append(subprocess.Popen(
            ["sh", "-c", 'echo 0 > "$0/cgroup.procs" && exec "$@"', self.make(path),
             *map(str, command)]))
        return self.processes[-1]

    def work(self, path, seconds=0.3):
        assert self.start(path, WORKLOAD, "mix", seconds).wait() == 0

    def visit(self, paths, seconds, remove=False):
        """One process spends that much CPU time in each."""
        script = """
import os, sys, time
for folder in sys.stdin.read().split("\\n"):
    os.makedirs(folder, exist_ok=True)
    os.write(procs := os.open(folder + "/cgroup.procs", os.O_WRONLY), b"0")
    os.close(procs)
    end = time.process_time() + float(sys.argv[1])
    while time.process_time() < end:
        pass
    if sys.argv[2] == "True" and "last" in globals():
        os.rmdir(last)
    last = folder
"""
        subprocess.run(["/usr/bin/python3", "-c", script, str(seconds), str(remove)], check=True,
                       input="\n".join(f"{self.folder}/{path}" for path in paths), text=True,
                       timeout=200)

    def is_empty(self):
        return not any(path.read_text() for path in pathlib.Path(self.folder).rglob("cgroup.procs"))

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()
        wait_for(self.is_empty)  # their children may take a moment longer
        self.remove()
        # On a mixed host, systemd-nspawn repeats our folders in systemd's own hierarchy.
        self.folder = f"/sys/fs/cgroup/systemd{self.root}"
        self.remove()
