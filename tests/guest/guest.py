"""Runs one function of scenarios.sh in the guest, and reads what it saved."""

import json
import pathlib
import re
import subprocess

from tests.guest.truth import read_truth
from tests.support.agent import BINARY, ROOT
from tests.support.metrics import Metrics
from tests.support.stream import messages

HERE = pathlib.Path(__file__).parent
BOTH_UNITS = ("collectors: {ibs: {op: {period: 131072}, fetch: {enabled: true, period: 262144}}, "
              "samplers: off}")


def table_for_burners():
    """Only our load draws samples, so that the counts stand still once it has ended."""
    text = (HERE / "rig/default.table").read_text() + (HERE / "extra.table").read_text()
    return re.sub(r"(?m)^((?:op|fetch) +\S+)", r"\1 comm=burn rip=0x401000", text)


class Guest:
    def __init__(self, folder, scenario, config=BOTH_UNITS, gen="zen4", kernel="6.12", table=None,
                 options=()):
        self.folder = folder
        (folder / "config.yaml").write_text("window: 200ms\n" + config)
        (folder / "table").write_text(table or table_for_burners())
        result = subprocess.run(
            [HERE / "rig/run", "--gen", gen, "--kernel", kernel, "--table", folder / "table",
             "--share", folder, "--truth", folder / "truth.tsv", *options, "--",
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

    def stream(self):
        with (self.folder / "stream").open("rb") as file:
            return list(messages(file))

    def samples(self, unit):
        return sum(line["samples"] for line in self.truth if line["pmu"] == unit)
