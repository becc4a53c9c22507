"""Kernels and processors that need care, on made-up machines whose events count nothing."""

import json
import os
import shutil
import subprocess

import pytest

from tests.support import pmus
from tests.support.agent import background, needs_perf, needs_root, run, tool, wait_for
from tests.support.machine import Machine

pytestmark = needs_perf

OK = ("running", "ok")
NO_REGISTERS = ("running", "no_raw_registers")


def ibs_machine(folder, release="6.12.0", terms=(), **cpu):
    machine = Machine(folder / "machine", online="0")
    machine.set_cpu(flags="ibs", **cpu)
    machine.add_ibs_pmu("cnt_ctl", *terms)
    machine.write("proc/sys/kernel/osrelease", release)
    machine.env["MANY_CPUS_STAND_IN"] = "1"
    return machine


def ibs_config(setting):
    return f"collectors: {{ibs: {{{setting}}}}}"


@pytest.mark.parametrize("release, terms, setting, expected", [
    ("6.13.9", [], "auto", OK),
    ("6.14.0-15-generic", [], "auto", NO_REGISTERS),
    ("7.0.12", [], "auto", NO_REGISTERS),
    ("7.1.0-rc1", ["swfilt"], "auto", OK),
    ("5.14.0-611.el9.x86_64", ["swfilt"], "auto", NO_REGISTERS),
    ("6.17.0", [], "always", OK),
    ("6.12.0", [], "off", NO_REGISTERS),
    ("5.15.0", [], "off", ("unsupported", "no_raw_registers"))])
def test_raw_registers_follow_the_kernel(start, tmp_path, release, terms, setting, expected):
    machine = ibs_machine(tmp_path, release, terms)
    metrics = start(*machine.flags, env=machine.env,
                    config=ibs_config(f"raw_registers: {setting}")).metrics()
    assert metrics.state("ibs") == expected
    for family in ("ibs_branches_total", "ibs_page_accesses_total", "ibs_dtlb_refill_cycles_total"):
        assert bool(metrics.select(family)) == (expected == OK)
    for family in ("ibs_load_latency_cycles_sum", "ibs_dtlb_lookups_total", "ibs_locked_ops_total",
                   "ibs_hitm_loads_total"):
        assert bool(metrics.select(family)) == (expected[0] == "running")


@pytest.mark.parametrize("sysctl", ["unknown_nmi_panic", "panic_on_unrecovered_nmi"])
def test_zen2_lets_go_of_ibs_while_a_stray_nmi_would_panic(start, tmp_path, sysctl):
    machine = ibs_machine(tmp_path, family=0x17, model=0x31)
    agent = start(*machine.flags, env=machine.env)
    named = start(*machine.flags, env=machine.env, config=ibs_config("backend: perf"))
    for value, state in ((0, "running"), (1, "unsupported"), (0, "running")):
        machine.write(f"proc/sys/kernel/{sysctl}", value)
        wait_for(lambda: agent.metrics().state("ibs")[0] == state)
        assert named.metrics().state("ibs")[0] != "unsupported"
    assert agent.log.count("NMI received for unknown reason") == 1


def test_naples_gives_no_bandwidth(tmp_path):
    machine = Machine(tmp_path)
    pmus.rome(machine)
    machine.set_cpu(family=0x17, model=1)
    found = json.loads(run("doctor", "--format=json", *machine.flags).stdout)
    assert found["collectors"]["uncore"]["state"] == "unsupported"


def test_a_cpumap_that_ends_in_a_nul_is_read(start, tmp_path):
    machine = Machine(tmp_path / "machine")
    for node in (0, 1):
        machine.add_node(node, [node])
        machine.write(f"sys/devices/system/node/node{node}/cpumap", f"{1 << node}\n\0")
    metrics = start(*machine.flags, env=machine.env).metrics()
    assert set(metrics.by("ibs_samples_total", "cpu_node")) == {"0", "1"}


def beside_real_processes(machine, paranoid):
    """Its /proc also shows each process that `show` is given."""
    machine.write("proc/sys/kernel/perf_event_paranoid", paranoid)
    os.symlink("/proc/self", machine.folder / "proc/self")
    return lambda pid: os.symlink(f"/proc/{pid}", machine.folder / f"proc/{pid}")


def pose_as(folder, name, *prefix):
    """A program of that name, which starts on CPU 0 when it is sent a line."""
    shutil.copy(shutil.which("sh"), folder / name)
    program = os.open(folder, os.O_PATH)
    (folder / "stat").write_text("read line")
    folder.chmod(0o755)
    return background("taskset", "-c", 0, *prefix, "sh", "-c", f"read line; exec ./{name} stat",
                      stdin=subprocess.PIPE, cwd=f"/proc/self/fd/{program}", pass_fds=[program])


NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


@needs_root
@pytest.mark.alone
@pytest.mark.parametrize("name, prefix, paranoid, ibs, counters", [
    ("AMDuProfCLI", [], 3, "paused", "partial"),
    ("AMDuProfCLI", NOBODY, 3, "running", "running"),
    ("AMDuProfCLI", ["unshare", "--map-root-user"], 3, "running", "running"),
    ("AMDuProfCLI", NOBODY, 1, "paused", "partial"),
    ("perf", [], 3, "running", "partial")],
    ids=["root", "nobody", "user namespace", "nobody may profile", "perf stat"])
def test_only_those_who_may_profile_get_the_hardware(start, tmp_path, name, prefix, paranoid, ibs,
                                                     counters):
    tool(prefix[0] if prefix else "sh")
    machine = ibs_machine(tmp_path)
    show = beside_real_processes(machine, paranoid)
    agent = start(*machine.flags, env=machine.env | {"MANY_CPUS_STAND_IN": "1"},
                  config="collectors: {counters: [cycles, page-faults]}")

    def states():
        return [agent.metrics().state(one)[0] for one in ("ibs", "counters")]

    with pose_as(tmp_path, name, *prefix) as program:
        show(program.pid)
        program.stdin.write(b"\n")
        program.stdin.flush()
        wait_for(lambda: (machine.folder / f"proc/{program.pid}/comm").read_text() == f"{name}\n")
        agent.wait_for_windows(5)
        assert states() == [ibs, counters]
    wait_for(lambda: "paused" not in states() and states()[1] == "running")
