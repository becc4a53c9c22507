import csv
import re
import subprocess

import pytest

from tests.support.agent import data_file, wait_for
from tests.support.machine import Machine

NO_SAMPLING = "collectors: {ibs: {backend: off}, samplers: off}"


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path / "machine", online="0-3")


def test_only_real_nodes_show_under_their_own_ids_on_the_side_that_they_have(start, machine):
    machine.write("sys/devices/system/node/possible", "0-15")
    machine.add_node(0, [0, 1], distance="10 32 50 255")
    machine.add_node(8, [2, 3], socket=1, kilobytes=0, distance="32 10 60 255")
    machine.add_node(10, kilobytes=4096, distance="50 60 10 255")
    machine.add_node(11, kilobytes=0, distance="255 255 255 10")
    metrics = start(*machine.flags, config=NO_SAMPLING).metrics()
    assert metrics.by("ibs_node_cpus", "cpu_node") == {"0": 2, "8": 2}
    assert metrics.by("ibs_node_memory_bytes", "mem_node", kind="free") == {"0": 2**18, "10": 2**20}
    assert {(labels["cpu_node"], labels["mem_node"]): value
            for labels, value in metrics.select("ibs_node_distance")} == {
        ("0", "0"): 10, ("0", "10"): 50, ("8", "0"): 32, ("8", "10"): 60}
    assert [(labels["mem_node"], labels["socket"], labels["type"])
            for labels, _ in metrics.select("ibs_node_info")] == [
        ("0", "0", "normal"), ("8", "1", "cpu_only"), ("10", "unknown", "memory_only")]
    assert metrics.sum("ibs_host_info", vendor="amd", microarch="zen4", sockets=2,
                       nodes_per_socket=1) == 1


def test_a_kernel_without_numa_is_one_node(start, machine):
    machine.write("proc/meminfo", "MemTotal: 8 kB\nMemFree: 4 kB")
    metrics = start(*machine.flags, config=NO_SAMPLING).metrics()
    assert metrics.by("ibs_node_cpus", "cpu_node") == {"0": 4}
    assert metrics.sum("ibs_node_memory_bytes", kind="total") == 8192


def test_nodes_come_and_go(start, machine):
    machine.add_node(0, range(4))
    agent = start(*machine.flags, config=NO_SAMPLING)
    machine.add_node(3)
    wait_for(lambda: agent.metrics().sum("ibs_node_memory_bytes", mem_node=3))
    machine.remove_node(3)
    wait_for(lambda: 'mem_node="3"' not in agent.metrics().text)


def test_an_unreadable_sysfs_is_a_failed_collector_that_recovers(start, machine):
    machine.set_online("junk")
    agent = start(*machine.flags, config=NO_SAMPLING)
    assert agent.metrics().state("topology") == ("failed", "unreadable")
    machine.set_online("0")
    wait_for(lambda: agent.metrics().sum("ibs_node_cpus") == 1)


def test_snapshots_of_real_machines(start, tmp_path):
    table = data_file("topologies/expected.tsv")
    rows = list(csv.reader(table.open(), delimiter="\t"))[1:]
    assert rows
    for name, answer, *_ in rows:
        folder = tmp_path / name
        folder.mkdir()
        subprocess.run(["tar", "xzf", table.parent / name, "-C", folder], check=True)
        online = folder / "sys/devices/system/cpu/online"
        if not online.exists():
            online.write_text(f"0-{len(list(online.parent.glob('cpu[0-9]*'))) - 1}\n")
        expected = {node: int(count) for node, count in re.findall(r"(\d+):([1-9]\d*)", answer)}
        if "in no node" in answer:
            expected["unknown"] = 9
        if "firmware fault" in answer:
            expected["unknown"] = 8
        agent = start(f"--path.sysfs={folder}/sys", f"--path.procfs={folder}/proc",
                      config=NO_SAMPLING)
        assert agent.metrics().by("ibs_node_cpus", "cpu_node") == expected, name
