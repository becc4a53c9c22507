"""Modelled hosts: groups with planted faults or innocent oddities, at the default period."""

import json
import subprocess

from tests.support.agent import BUILD, run
from tests.support.stream import schema

START, PERIOD, GIB = 1_772_330_400, 10_000_000, 1 << 30
OPS_OF_CPU = 2e9
L2, L3, OTHER_L3, HITM, LOCAL, NEAR, REMOTE, SLOW = 14, 50, 260, 330, 400, 440, 800, 1100


def stream(source, share, latency, cpu=0, memory=None, **rest):
    """`share` is of the group's ops."""
    return {"source": source, "share": share, "latency": latency, "cpu": cpu,
            "memory": cpu if memory is None else memory, "symbol": "serve",
            "object": "/usr/bin/server", "data": "[heap]", "mapping": "[heap]", **rest}


def dram(share, cpu=0, memory=None, latency=None, **rest):
    is_local = memory in (None, cpu)
    return stream("local_dram" if is_local else "remote_dram", share,
                  latency or (LOCAL if is_local else REMOTE), cpu, memory, **rest)


def caches(cpu=0, scale=1):
    return [stream("l2", 0.012 * scale, L2, cpu), stream("l3", 0.005 * scale, L3, cpu)]


def contended(share, offsets, cpu=0, line=7):
    """Two threads, which write and load at those offsets of one line."""
    streams = []
    for thread, offset in enumerate(offsets):
        names = {"line": line, "offset": offset, "thread": 100 + thread, "symbol": "count",
                 "data": "stats.misses" if offset else "stats.hits", "mapping": "/usr/bin/server",
                 "frames": f"\t/src/index.c\t{88 if offset else 71}\n"}
        streams += [stream("near_cache", share / 2, HITM, cpu, hitm=True, **names),
                    stream("unknown", share / 2, 0, cpu, store=True, **names)]
    return streams


def group(streams, cgroup="/system.slice/db.service", busy=4, resident=None, pod="", **facts):
    """`resident` is in GiB by node: anonymous, or (anonymous, shared, file)."""
    return {"cgroup": cgroup, "pod": pod, "ops": busy * OPS_OF_CPU, "streams": streams,
            "busy": busy, "resident": resident or {}, "facts": facts}


def cost_of(streams):
    """Load and TLB cycles for each op."""
    return sum(one["share"] * (one["latency"] + one.get("walk", 0)) for one in streams)


class Host:
    def __init__(self, seed=1, nodes=2, nodes_in_socket=1, cpus=32, cpus_in_cache=8, **model):
        self.cpus_in_cache = cpus_in_cache
        self.model = {"seed": seed, "name": "db-7", "zen": 4, "raw": True, "detail": True,
                      "nodes": nodes, "nodes_in_socket": nodes_in_socket, "cpus": cpus,
                      "node_bytes": 128 * GIB, "start": START, "epochs": [], **model}

    def facts(self, groups, idle, available, foreign, settings):
        cpus, size = self.model["cpus"], self.cpus_in_cache
        facts = schema().Placement(**{"huge_pages": 2, **settings})
        for node in range(self.model["nodes"]):
            free = idle.get(node, 0.6 * cpus)
            facts.nodes.add(node=node, cpus=cpus, idle_cpus=free,
                            list=f"{node * cpus}-{(node + 1) * cpus - 1}",
                            available_bytes=available.get(node, 64) * GIB,
                            foreign_pages_per_second=foreign.get(node, 0))
            for first in range(node * cpus, (node + 1) * cpus, size):
                facts.caches.add(node=node, cpus=size, idle_cpus=free * size / cpus,
                                 list=f"{first}-{first + size - 1}")
        for one in chosen(groups):
            added = facts.groups.add(cgroup=one["cgroup"], busy_cpus=one["busy"],
                                     **{"has_cpuset": True, **one["facts"]})
            for node, sizes in one["resident"].items():
                sizes = sizes if isinstance(sizes, tuple) else (sizes, 0, 0)
                added.resident.extend([node, *(round(1024 * size) for size in sizes)])
        return facts.SerializeToString().hex()

    def runs(self, groups, minutes=5, has_facts=True, idle=(), available=(), foreign=(),
             is_quick=False, **settings):
        facts = self.facts(groups, dict(idle), dict(available), dict(foreign), settings)
        self.model["epochs"].append({"minutes": minutes, "groups": groups, "is_quick": is_quick,
                                     "facts": facts if has_facts else ""})
        return self

    @property
    def last_epoch(self):
        """As flags."""
        start = START + 60 * sum(epoch["minutes"] for epoch in self.model["epochs"][:-1])
        return [f"--start={start}", f"--end={start + 60 * self.model['epochs'][-1]['minutes']}"]

    def save(self, path):
        with open(path, "wb") as file:
            subprocess.run([BUILD / "tests/make_host"], input=json.dumps(self.model).encode(),
                           stdout=file, check=True)
        return path

    def explain(self, path, *flags):
        return ask("explain", self.save(path), *self.last_epoch, *flags)


def chosen(groups):
    """Those whose facts the agent would read: the costliest, in all and for distance."""
    def top(candidates, sources):
        return sorted(candidates, key=lambda one: -one["ops"] * cost_of(
            [s for s in one["streams"] if not sources or s["source"] in sources]))

    ranked = top(groups, ())
    return ranked[:32] + top(ranked[32:], ("remote_dram", "cxl"))[:32]


def ask(command, *arguments, status=0):
    result = run(command, "--format=json", *arguments)
    assert result.returncode == status, result.stderr
    return json.loads(result.stdout)
