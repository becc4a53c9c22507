"""Runs one function of scenarios.sh in the guest, and reads what it saved."""

import collections
import itertools
import json
import pathlib
import re
import subprocess

from tests.support.agent import BINARY, ROOT
from tests.support.metrics import Metrics
from tests.support.stream import add_up, add_up_groups, messages, windows_of
from tests.support.truth import expected_counts, read_truth

HERE = pathlib.Path(__file__).parent
BOTH_UNITS = ("collectors: {ibs: {op: {period: 131072}, fetch: {enabled: true, period: 262144}}, "
              "samplers: off}")

# With every CPU busy, the usual rate leaves a slow host time for nothing but interrupts.
SLOWED_SCENARIOS = {"hotplug", "service", "record", "tenants", "tenants_on_version_1",
                    "false_sharing", "history", "misplaced_cgroup", "misplaced_pages",
                    "misplaced_unit"}


def table_for_burners():
    """Only our load draws samples, so that the counts stand still once it has ended."""
    text = (HERE / "rig/default.table").read_text() + (HERE / "extra.table").read_text()
    return re.sub(r"(?m)^((?:op|fetch) +\S+)", r"\1 comm=burn rip=0x401000", text)


class Guest:
    def __init__(self, folder, scenario, config=BOTH_UNITS, gen="zen4", kernel="6.12", table=None,
                 options=(), window="200ms"):
        self.folder = folder
        (folder / "config.yaml").write_text(f"window: {window}\n{config}")
        (folder / "table").write_text(table or table_for_burners())
        result = subprocess.run(
            [HERE / "rig/run", "--gen", gen, "--kernel", kernel, "--table", folder / "table",
             "--share", folder, "--truth", folder / "truth.tsv", "--timeout", "900",
             "--mops", "25" if scenario in SLOWED_SCENARIOS else "100", *options, "--",
             "bash", HERE / "scenarios.sh", BINARY, scenario],
            cwd=ROOT, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr + self.text("log")
        self.truth = read_truth(folder / "truth.tsv")

    def text(self, name):
        path = self.folder / name
        return path.read_text() if path.exists() else ""

    def json(self, name):
        return json.loads(self.text(name))

    def metrics(self, name="last"):
        return Metrics((self.folder / f"{name}.prom").read_text())

    def ibs_state(self, name="last"):
        """A CPU that a slow host keeps busy with other things than our load is rightly silent."""
        state, reason = self.metrics(name).state("ibs")
        return "running" if reason == "silent" else state

    def stream(self):
        with (self.folder / "stream").open("rb") as file:
            return list(messages(file))

    def samples(self, unit):
        return sum(line["samples"] for line in self.truth if line["pmu"] == unit)


def assert_equals_truth(guest, generation="zen4", **how):
    expected = expected_counts(guest.truth, generation, **how)
    assert guest.samples("op") > 100
    assert guest.metrics().counts() == expected
    assert add_up(windows_of(guest.stream())) == expected
    assert +add_up_groups(windows_of(guest.stream())) == \
        +collections.Counter(guest.metrics().by("ibs_cgroup_samples_total", "cgroup"))


def assert_hotplug_was_followed(guest):
    assert guest.ibs_state() == "running"
    scrapes = [guest.metrics(name) for name in (0, 1, "last")]
    assert [scrape.sum("ibs_sampler_cpus", sampler="ibs_op", state="attached")
            for scrape in scrapes] == [4, 3, 4]
    for earlier, later in itertools.pairwise(scrapes):
        assert all(later.series[series] >= value for series, value in earlier.counts().items())

    returned = int(guest.text("returned"))
    resumed = min(window.start_unix_nano for window in windows_of(guest.stream())
                  for node in window.samplers[0].nodes
                  if window.start_unix_nano > returned and node.cpu_node == 1 and node.samples)
    assert resumed - returned < 3e9


def assert_nothing_went_uncounted(guest, metrics):
    for unit in ("op", "fetch"):
        accepted, lost = (metrics.sum(name, sampler=f"ibs_{unit}")
                          for name in ("ibs_samples_total", "ibs_samples_lost_total"))
        assert lost > 0 and accepted + lost == guest.samples(unit)
