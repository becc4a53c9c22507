"""What the agent must report, from the rig's ground truth and what each table row stands for."""

import csv

from tests.support.stream import Totals

BRANCH, TAKEN = "ibs_branches_total", "ibs_branches_taken_total"

# Tag-to-retire cycles, then what else the row is.
OPS = {
    "alu": (9, {}),
    "kernel-alu": (16, {"mode": "kernel"}),
    "branch-taken": (11, {"is": [BRANCH, TAKEN]}),
    "branch-not-taken": (10, {"is": [BRANCH]}),
    "branch-mispredict": (28, {"is": [BRANCH, TAKEN, "ibs_branch_mispredicts_total"]}),
    "return": (12, {"is": [BRANCH, TAKEN, "ibs_branch_returns_total"]}),
    "microcode": (40, {"is": ["ibs_microcode_ops_total"], "mode": "unknown"}),
    "load-l1": (14, {"load": "l1"}),
    "load-l2": (27, {"load": "l2", "latency": 12}),
    "load-l2-tlb-hit": (22, {"load": "l1", "dtlb": "l2_hit", "refill": 7}),
    "load-mab": (90, {"load": "l2", "latency": 70, "zen3": {"load": "miss_buffer"}}),
    "load-l3": (65, {"load": "l3", "latency": 48,
                     "zen2": {"load": "node_cache"}, "zen3": {"load": "node_cache"}}),
    "load-peer-near": (230, {"load": "near_cache", "latency": 210, "hitm": True,
                             "zen2": {"load": "node_cache"},
                             "zen3": {"load": "node_cache", "hitm": False}}),
    "load-peer-far": (560, {"load": "remote_cache", "latency": 540, "hitm": True,
                            "zen2": {"hitm": False}, "zen3": {"hitm": False}}),
    "load-dram-local": (320, {"load": "local_dram", "latency": 300, "memory": "own"}),
    "load-dram-remote": (520, {"load": "remote_dram", "latency": 500, "memory": "other"}),
    "load-tlb-walk": (470, {"load": "local_dram", "latency": 330, "memory": "own", "dtlb": "miss",
                            "refill": 120}),
    "load-uncached": (16, {"load": "uncached"}),
    "load-2m-split": (16, {"load": "l1", "page": "2M", "is": ["ibs_misaligned_ops_total"]}),
    "load-no-node": (16, {"load": "remote_dram", "latency": 700, "memory": "unknown"}),
    "load-cxl": (16, {"load": "cxl", "latency": 1100, "memory": 1}),
    "prefetch": (16, {"prefetch": "local_dram", "zen3": {"prefetch": "unknown"}}),
    "store-l1": (13, {"store": "l1"}),
    "store-locked": (35, {"load": "l1", "is": ["ibs_locked_ops_total"]}),
    "store-miss": (16, {"store": "unknown"}),
}

# Latency, then what else the row is. The rig's "aborted" row has no sign of an attempt.
FETCHES = {
    "hit": (4, {}),
    "aborted": (None, {"result": "killed", "page": None}),
    "abandoned": (9, {"result": "aborted", "page": "2M", "zen3": {"page": "16K"}}),
    "itlb-l1-miss": (13, {"misses": ["itlb_l1"], "refill": 8}),
    "itlb-walk": (130, {"misses": ["itlb_l1", "itlb_l2"], "refill": 120}),
    "ic-miss": (18, {"misses": ["op_cache", "l1"], "zen2": {"misses": ["l1"]},
                     "zen3": {"misses": []}}),
    "l2-miss": (60, {"misses": ["op_cache", "l1", "l2"], "zen2": {"misses": ["l1", "l2"]},
                     "zen3": {"misses": ["l2"]}}),
    "l3-miss": (320, {"misses": ["op_cache", "l1", "l2", "l3"]}),
}


class Expected(Totals):
    def time(self, name, cycles, weight, **labels):
        self.observe(name, cycles, weight, **labels)
        self.add(f"{name}_sum", cycles * weight, **labels)

    def add_numa(self, row, weight, node, across, labels):
        owner = {"own": node, "other": 1 - node}.get(row["memory"], row["memory"])
        locality = {"unknown": "unknown", node: "local"}.get(owner, across)
        if labels["cpu_node"] == "unknown":
            owner = locality = "unknown"
        where = dict(labels, mem_node=owner, locality=locality)
        self.add("ibs_numa_loads_total", weight, **where)
        self.add("ibs_numa_load_cycles_total", weight * row["latency"], **where)

    def add_op(self, retire, row, samples, weight, labels):
        self.add("ibs_retire_cycles_total", weight * retire, **labels)
        for name in row.get("is", ()):
            self.add(name, weight, **labels)
        for op in {"load", "store", "prefetch"} & set(row):
            where = dict(labels, source=row[op])
            self.add("ibs_memory_ops_total", weight, op=op, **where)
            self.add("ibs_memory_samples_total", samples, op=op, **where)
            self.add("ibs_hitm_loads_total", weight * row.get("hitm", False), **where)
            self.add("ibs_dtlb_lookups_total", weight, result=row.get("dtlb", "l1_hit"), **labels)
            self.add("ibs_dtlb_refill_cycles_total", weight * row.get("refill", 0), **labels)
            self.add("ibs_page_accesses_total", weight, page_size=row.get("page", "4K"), **labels)
            if "latency" in row:
                self.time("ibs_load_latency_cycles", row["latency"], weight, **where)
                self.add("ibs_timed_loads_total", weight, **where)
                self.add("ibs_load_cycles_total", row["latency"] * weight, **where)

    def add_fetch(self, latency, row, weight, labels):
        self.add("ibs_fetches_total", weight, result=row.get("result", "completed"), **labels)
        self.add("ibs_fetch_tlb_refill_cycles_total", weight * row.get("refill", 0), **labels)
        for level in row.get("misses", ()):
            self.add("ibs_fetch_misses_total", weight, level=level, **labels)
        if latency:
            self.time("ibs_fetch_latency_cycles", latency, weight, **labels)
            self.add("ibs_fetch_pages_total", weight, page_size=row.get("page", "4K"), **labels)


def read_truth(path):
    with open(path) as file:
        return [{name: int(value) if value.isdigit() else value for name, value in row.items()}
                for row in csv.DictReader(file, delimiter="\t")]


def expected_counts(truth, generation, suffix="", across="cross_socket", knows_nodes=True, ops=OPS):
    """Keyed like Metrics.counts(). Rows without a mode of their own count as user mode."""
    expected = Expected()
    for line in truth:
        cycles, row = (ops if line["pmu"] == "op" else FETCHES)[line["row"]]
        row = {**row, **row.get(generation, {})}
        node, weight = line["cpu"] // 2, line["period_sum"]
        labels = {"sampler": f"ibs_{line['pmu']}{suffix}",
                  "cpu_node": node if knows_nodes else "unknown"}
        expected.add("ibs_samples_total", line["samples"], **labels)
        expected.add("ibs_sampled_events_total", weight, mode=row.get("mode", "user"), **labels)
        if line["pmu"] == "fetch":
            expected.add_fetch(cycles, row, weight, labels)
            continue
        expected.add_op(cycles, row, line["samples"], weight, labels)
        if "memory" in row:
            expected.add_numa(row, weight, node, across, labels)
    return dict(expected)


def summary_counts(truth, generation):
    """What is left without the raw registers, when the kernel takes a prefetch for a load."""
    as_load = {"load": "unknown"} if generation == "zen3" else {"load": "local_dram", "memory": 0}
    counts = expected_counts(truth, generation,
                             ops={**OPS, "prefetch": (16, {"latency": 300, **as_load})})
    lost = ("ibs_branch", "ibs_retire", "ibs_microcode", "ibs_misaligned", "ibs_page",
            "ibs_dtlb_refill")
    return without_modes({key: value for key, value in counts.items()
                          if not key[0].startswith(lost)})


def without_modes(counts):
    """For truths whose samples have the address that was really running."""
    merged = Totals()
    for (name, labels), value in counts.items():
        merged.add(name, value, **{label: text for label, text in labels if label != "mode"})
    return dict(merged)
