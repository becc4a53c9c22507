"""The agent beside the real perf."""

import json

from tests.guest.guest import Guest
from tests.support.agent import run


def extent(path):
    report = json.loads(run("report", "--format=json", path).stdout)
    return sum(sampler["samples"] for sampler in report["samplers"]), report["files"][0]["seconds"]


def test_the_agent_steps_aside_for_perf_record_and_comes_back(tmp_path):
    guest = Guest(tmp_path, "share")
    alone, beside = extent(tmp_path / "alone.data"), extent(tmp_path / "beside.data")
    print(f"samples and seconds: {alone} alone, {beside} beside the agent")
    # The guest's sample rate follows the host's load, so the time covered is the steadier measure.
    assert min(alone[0], beside[0]) > 200 and beside[1] >= 0.7 * alone[1]
    assert [guest.ibs_state(name) for name in ("during", "stat", "last", "late", "resumed")] == [
        "paused", "running", "running", "paused", "running"]
    assert guest.metrics().sum("ibs_samples_total") > guest.metrics("stat").sum("ibs_samples_total")
