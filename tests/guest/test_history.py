"""The history under the defaults, through steps of the clock and a full disk."""

import collections
import os

from tests.guest.guest import Guest, table_for_burners
from tests.support.agent import run
from tests.support.history import answer
from tests.support.metrics import Metrics
from tests.support.truth import OPS, expected_counts, read_truth


def in_any_mode(counts):
    """The ground truth does not say which samples interrupted the kernel."""
    sums = collections.Counter()
    for (name, labels), value in counts.items():
        sums[name, frozenset(pair for pair in labels if pair[0] != "mode")] += value
    return sums


def test_last_night_is_answered_from_the_folder_alone(tmp_path):
    guest = Guest(tmp_path, "history",
                  config="collectors: {ibs: {op: {period: 131072}}, samplers: off}",
                  window="1s", table=table_for_burners().replace(" rip=0x401000", ""))
    truth, planted = read_truth(tmp_path / "planted.tsv"), guest.json("planted.json")
    cycles = sum(line["period_sum"] * OPS[line["row"]][1].get("latency", 0) for line in truth)
    assert (planted["rows"][0]["symbol"], planted["rows"][0]["name"]) == \
        ("hot_function", "prod/postgres-0")
    assert sum(row["weight"] for row in planted["rows"]) == planted["total"] == cycles > 0
    assert "From /var/lib/ibs_exporter" in guest.text("planted.txt")

    def counts(*flags):
        return Metrics(run("report", "--format=prometheus", tmp_path / "history", *flags,
                           env={**os.environ, "TZ": "UTC"}).stdout).counts()

    # Nothing was sampled in the minute that was open at the kill.
    assert in_any_mode(counts()) == in_any_mode(expected_counts(guest.truth, "zen4"))
    assert counts("--start=2026-03-01 08:00") == guest.metrics("before_kill").counts() == \
        guest.metrics("while_full").counts()
    ahead = answer(tmp_path / "history", "--start=2026-03-02T00:00Z", "--by=cgroup")
    assert ahead["total"] > 0 and ahead["start"][:14] == ahead["end"][:14] == "2026-03-03T09:"
    assert answer(tmp_path / "history", "--end=2026-03-02T00:00Z")["end"][:14] == "2026-03-01T09:"
