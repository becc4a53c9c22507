"""Reads streams with Google's protobuf library, and adds windows up as a collector would."""

import collections
import functools
import importlib
import os
import struct
import subprocess
import sys

from google.protobuf.internal.decoder import _DecodeVarint

from tests.support.agent import BUILD, ROOT, tool
from tests.support.metrics import key

CLASSIC_BOUNDS = (32, 64, 128, 256, 362, 430, 512, 608, 724, 1024, 1448, 2048, 4096)

PLAIN_FIELDS = {
    "samples": "ibs_samples_total", "lost_samples": "ibs_samples_lost_total",
    "invalid_samples": "ibs_samples_invalid_total",
    **{name: f"ibs_{name}_total" for name in (
        "locked_ops", "misaligned_ops", "microcode_ops", "retire_cycles", "branches",
        "branches_taken", "branch_returns", "branch_mispredicts")},
}
LABELLED_FIELDS = (
    ("ibs_sampled_events_total", "mode",
     {"user": "user_events", "kernel": "kernel_events", "unknown": "unknown_mode_events"}),
    ("ibs_dtlb_lookups_total", "result",
     {"l1_hit": "dtlb_l1_hits", "l2_hit": "dtlb_l2_hits", "miss": "dtlb_misses",
      "hit": "dtlb_hits"}),
    ("ibs_fetches_total", "result",
     {result: f"fetches_{result}" for result in ("completed", "aborted", "killed")}),
    ("ibs_fetch_misses_total", "level",
     {level: f"fetch_{level}_misses"
      for level in ("op_cache", "l1", "l2", "l3", "itlb_l1", "itlb_l2")}),
)


@functools.cache
def schema(name="ibs/v1/telemetry"):
    folder = BUILD / "python" / os.environ.get("PYTEST_XDIST_WORKER", "")
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run([tool("protoc"), f"-I{ROOT}/proto", f"--python_out={folder}",
                    f"{name}.proto"], check=True)
    sys.path.append(str(folder))
    return importlib.import_module(f"{name.replace('/', '.')}_pb2")


def frames(file):
    while header := file.read(5):
        length = struct.unpack(">BI", header)[1]
        payload = file.read(length)
        assert len(payload) == length
        yield header + payload


def messages(file):
    """Yields each message, and then the trailers as text, if there are any."""
    for frame in frames(file):
        payload = frame[5:]
        if frame[0] == 1:
            payload = subprocess.check_output([tool("zstd"), "-dc"], input=payload)
        yield payload.decode() if frame[0] == 0x80 else schema().StreamMessage.FromString(payload)


def windows_of(stream):
    return [message.window for message in stream
            if not isinstance(message, str) and message.HasField("window")]


def held_windows(agent):
    """All that the agent has closed so far."""
    status, windows = agent.status(), []
    # The totals are published a moment before their window.
    newest = max(status["sequence"], status["history"]["newest_sequence"])
    with agent.request("/v1/stream?after=0") as response:
        stream = messages(response)
        while not windows or windows[-1].sequence < newest:
            windows += windows_of([next(stream)])
    return windows


class Totals(collections.Counter):
    """Keyed like Metrics.counts()."""

    def add(self, name, value, **labels):
        if value:
            self[key(name, **labels)] += value

    def observe(self, name, cycles, weight, **labels):
        self.add(f"{name}_count", weight, **labels)
        self.add(f"{name}_bucket", weight, le="+Inf", **labels)
        for bound in CLASSIC_BOUNDS:
            self.add(f"{name}_bucket", weight * (cycles <= bound), le=f"{bound}.0", **labels)

    def add_histogram(self, name, histogram, **labels):
        assert histogram.count == histogram.zero_count + sum(histogram.counts)
        self.add(f"{name}_sum", histogram.sum, **labels)
        self.observe(name, 0, histogram.zero_count, **labels)
        for index, count in zip(histogram.indexes, histogram.counts):
            self.observe(name, int(2 ** (index / 8)), count, **labels)

    def add_sources(self, node, labels):
        for counts in node.sources:
            source = schema().Source.Name(counts.source).removeprefix("SOURCE_").lower()
            for op, plural in (("load", "loads"), ("store", "stores"), ("prefetch", "prefetches")):
                where = dict(labels, op=op, source=source)
                self.add("ibs_memory_ops_total", getattr(counts, plural), **where)
                self.add("ibs_memory_samples_total", getattr(counts, f"{op}_samples"), **where)
            self.add("ibs_hitm_loads_total", counts.hitm_loads, source=source, **labels)
            self.add("ibs_timed_loads_total", counts.load_latency.count, source=source, **labels)
            self.add("ibs_load_cycles_total", counts.load_latency.sum, source=source, **labels)
            self.add_histogram("ibs_load_latency_cycles", counts.load_latency, source=source,
                               **labels)
        for numa in node.numa:
            locality = schema().Locality.Name(numa.locality).removeprefix("LOCALITY_").lower()
            where = dict(labels, mem_node=node_label(numa.mem_node), locality=locality)
            self.add("ibs_numa_loads_total", numa.loads, **where)
            self.add("ibs_numa_load_cycles_total", numa.load_cycles, **where)

    def add_node(self, sampler, node):
        labels = {"sampler": sampler.sampler, "cpu_node": node_label(node.cpu_node)}
        fetches = schema().MEASURE_FETCHES in sampler.measures
        for field, name in PLAIN_FIELDS.items():
            self.add(name, getattr(node, field), **labels)
        for name, label, fields in LABELLED_FIELDS:
            for value, field in fields.items():
                self.add(name, getattr(node, field), **labels, **{label: value})
        for size in ("4K", "16K", "2M", "1G"):
            self.add("ibs_fetch_pages_total" if fetches else "ibs_page_accesses_total",
                     getattr(node, f"accesses_{size.lower()}"), page_size=size, **labels)
        self.add("ibs_fetch_tlb_refill_cycles_total" if fetches else "ibs_dtlb_refill_cycles_total",
                 node.tlb_refill_cycles, **labels)
        self.add_histogram("ibs_fetch_latency_cycles", node.fetch_latency, **labels)
        self.add_sources(node, labels)


def node_label(node):
    return "unknown" if node < 0 else node


def add_up(windows):
    totals = Totals()
    for window in windows:
        for sampler in window.samplers:
            for node in sampler.nodes:
                totals.add_node(sampler, node)
    return dict(totals)


def add_up_groups(windows):
    """Each group's samples. It checks that they add up to the nodes, in every window."""
    totals = collections.Counter()
    for window in windows:
        for sampler in window.samplers:
            ours = [counts for group in window.cgroups for counts in group.samplers
                    if counts.sampler == sampler.sampler]
            assert sum(counts.samples for counts in ours) == sum(n.samples for n in sampler.nodes)
            assert sum(sum(counts.load_cycles) for counts in ours) == sum(
                source.load_latency.sum for node in sampler.nodes for source in node.sources)
        for group in window.cgroups:
            totals[group.cgroup or group.pending_id] += sum(one.samples for one in group.samplers)
        for group in window.cgroups:
            totals[group.cgroup] += sum(totals.pop(pending, 0) for pending in group.named_ids)
    return totals


def protobuf_families(agent):
    body = agent.request("/metrics", Accept="application/vnd.google.protobuf;encoding=delimited;"
                         "proto=io.prometheus.client.MetricFamily").read()
    while body:
        size, at = _DecodeVarint(body, 0)
        yield schema("prometheus/exposition").Family.FromString(body[at:at + size])
        body = body[at + size:]
