"""Every way to a summary gives the same one. The hosts' cgroups and processes share their ids."""

import collections
import json
import random

import pytest

from tests.support import recordings as make
from tests.support.agent import run, wait_for
from tests.support.metrics import Metrics

CGROUP = 1 << 21
ZEN3, ZEN4 = ("AuthenticAMD,25,1,1", 0x3ff), ("AuthenticAMD,25,17,0", 0xbff)
MISS, HIT, STORE = 0x160081, 0x60001, 0x60002
FROM_L3, FROM_DRAM, FROM_REMOTE_DRAM, MODIFIED = 0x1, 0x3, 0x13, 0x0


def sample(caps, time, cgroup, cpu=0, data2=FROM_DRAM, data3=MISS, latency=300, period=1000,
           physical=make.GIB // 2):
    registers = make.words(0xe0000, 0x401000, 0, data2, data3 | latency << 32, 0x1000, physical, 0)
    return make.record(9, make.words(1) + make.u32(cgroup, cgroup) + make.words(time, cpu, period)
                       + make.u32(68, caps) + registers + make.words(cgroup))


def save(path, host, cpu_id, names, samples):
    named = [make.record(19, make.words(number) + name.encode().ljust(32, b"\0"))
             for number, name in names.items()]
    path.write_bytes(make.perf_file(
        named + samples, [make.attr(fields=make.IBS_FIELDS | make.TID | CGROUP)],
        {**make.machine(cpu_id), 3: make.string(host)}))
    return path


def random_run(path, host, cpu, chance, truth):
    names = dict(enumerate(chance.sample([f"/{n}.service" for n in range(9)], 6), 4242))
    samples = []
    for step in range(400):
        cgroup = chance.choice(list(names))
        truth[names[cgroup]] += 1
        samples.append(sample(
            cpu[1], 10 ** 9 + step * 10 ** 6, cgroup, chance.randrange(4),
            chance.choice([FROM_L3, 0x21, FROM_DRAM, FROM_REMOTE_DRAM]),
            chance.choice([0, HIT, STORE, MISS, MISS]), chance.randrange(1, 3000),
            chance.randrange(16, 10 ** 7), chance.randrange(4096, 2 * make.GIB)))
    return save(path, host, cpu[0], names, samples)


def counts_of(metrics):
    return {key: value for key, value in metrics.series.items()
            if value and key[0].startswith("ibs_cgroup_")} | metrics.counts()


def reported(*files):
    return Metrics(run("report", "--format=prometheus", *files).stdout)


def sources_of(*files):
    report = json.loads(run("report", "--format=json", *files).stdout)
    return {row["source"]: row for row in report["samplers"][0]["memory"] if row["op"] == "load"}


@pytest.mark.parametrize("seed", range(3))
def test_a_recording_its_replay_and_the_saved_stream_agree(start, tmp_path, seed):
    chance, truth = random.Random(seed), collections.Counter()
    hosts = [("a", ZEN4), ("a", ZEN4), ("b", ZEN3), ("c", ZEN4)]
    recordings = [random_run(tmp_path / f"{number}.data", host, cpu, chance, truth)
                  for number, (host, cpu) in enumerate(hosts)]
    agents = [start("--replay", recording, f"--host.name={host}")
              for recording, (host, _) in zip(recordings, hosts)]
    streams = [recording.with_suffix(".stream") for recording in recordings]
    for agent, recording, stream in zip(agents, recordings, streams):
        wait_for(lambda: agent.metrics().sum("ibs_samples_total") == 400)
        agent.wait_for_windows(3)
        assert run("watch", "--history", f"--output={stream}", agent.url).returncode == 0
        assert counts_of(agent.metrics()) == counts_of(reported(recording))
        assert counts_of(reported(stream)) == counts_of(reported(recording))

    together = tmp_path / "together.stream"
    run("watch", "--history", f"--output={together}", *(agent.url for agent in agents))
    whole = reported(*recordings)
    assert +collections.Counter(whole.by("ibs_cgroup_samples_total", "cgroup")) == truth
    mixed = [chance.choice(pair) for pair in zip(recordings, streams)]
    for files in ([together], *(chance.sample(files, 4) for files in (recordings, streams, mixed))):
        assert counts_of(reported(*files)) == counts_of(whole)
        assert sources_of(*files) == sources_of(*recordings)


def test_zen3_does_not_dilute_the_share_of_hitm(tmp_path):
    def loads(cpu, *kinds):
        return save(tmp_path / cpu[0], cpu[0], cpu[0], {1: "/db.service"},
                    [sample(cpu[1], 10 ** 9, 1, data2=data2) for data2 in kinds])

    zen4 = loads(ZEN4, 0x15, 0x35, 0x35, 0x35)
    zen3 = loads(ZEN3, *[0x14] * 12)
    assert sources_of(zen3)["remote_cache"]["hitm_share"] is None
    for files in ([zen4], [zen3, zen4], [zen4, zen3]):
        assert sources_of(*files)["remote_cache"]["hitm_share"] == 0.25
        assert "25.0%  /db.service" in run("report", "--by=cgroup", *files).stdout
    assert sources_of(zen3, zen4)["remote_cache"]["samples"] == 16


def test_the_same_pid_on_two_hosts_is_two_processes(tmp_path):
    files = [save(tmp_path / f"{number}", host, ZEN4[0], {7: "/db.service"},
                  [sample(ZEN4[1], 1, 7)])
             for number, host in enumerate(["a", "b", "a"])]
    rows = json.loads(run("report", "--by=process", "--format=json", *files).stdout)["rows"]
    assert [(row["host"], row["pid"], row["samples"]) for row in rows] == [("a", 7, 2), ("b", 7, 1)]
    assert "on b  /db.service" in run("report", "--by=process", *files).stdout
