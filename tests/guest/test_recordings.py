"""`report` on what the real perf records from the kernel's IBS driver."""

import pytest

from tests.guest.guest import Guest
from tests.support.agent import run
from tests.support.metrics import Metrics
from tests.support.truth import expected_counts, read_truth


def report(path):
    return Metrics(run("report", "--format=prometheus", path).stdout)


@pytest.mark.parametrize("kernel", ["6.1", "6.12"])
def test_the_kernels_summary_and_its_losses(tmp_path, kernel):
    guest = Guest(tmp_path, "record", kernel=kernel)
    # Without raw registers, a software prefetch passes for a load.
    truth = [dict(line, row="load-dram-local") if line["row"] == "prefetch" else line
             for line in read_truth(tmp_path / "summary.tsv")]
    expected, summary = expected_counts(truth, "zen4"), report(tmp_path / "summary.data").counts()
    compared = [series for series in expected if series[0].startswith(
        ("ibs_memory_", "ibs_load_latency", "ibs_hitm", "ibs_dtlb_lookups", "ibs_locked"))]
    assert len(compared) > 100
    # perf now and then writes a sample twice.
    one_more = expected_counts(
        [dict(line, samples=1, period_sum=line["period_sum"] // line["samples"])
         for line in truth if line["samples"]], "zen4")
    assert [series for series in compared if not 0.95 * expected[series] <= summary.get(series, 0)
            <= max(1.05 * expected[series], expected[series] + one_more[series])] == []
    # The two events share their rings, whose losses also take in a few of perf's own records.
    lossy = report(tmp_path / "lossy.data")
    accepted, lost = lossy.sum("ibs_samples_total"), lossy.sum("ibs_samples_lost_total")
    assert lost > 500
    assert lost == pytest.approx(guest.samples("op") + guest.samples("fetch") - accepted, rel=0.15)
