"""The agent beside the real perf."""

import json

from tests.guest.guest import Guest
from tests.support.agent import run


def samples_in(path):
    return sum(sampler["samples"]
               for sampler in json.loads(run("report", "--format=json", path).stdout)["samplers"])


def test_the_agent_steps_aside_for_perf_record_and_comes_back(tmp_path):
    guest = Guest(tmp_path, "share")
    alone, beside = samples_in(tmp_path / "alone.data"), samples_in(tmp_path / "beside.data")
    print(f"{alone} samples alone, {beside} beside the agent")
    assert alone > 200 and beside >= 0.7 * alone
    assert [guest.metrics(name).state("ibs")[0]
            for name in ("during", "stat", "last", "late", "resumed")] == [
        "paused", "running", "running", "paused", "running"]
    assert guest.metrics().sum("ibs_samples_total") > guest.metrics("stat").sum("ibs_samples_total")
