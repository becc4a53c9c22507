import errno
import json
import os

import pytest

from tests.support.agent import WITHOUT_CAPABILITIES, needs_perf, needs_root, run
from tests.support.machine import Machine


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path / "machine")


def doctor(machine, **options):
    result = run("doctor", "--format=json", *machine.flags, env={**os.environ, **machine.env},
                 **options)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def troubles(report):
    return {name: check["cause"] for name, check in report["checks"].items()
            if check["verdict"] != "ok" and check["fix"]}


@pytest.mark.parametrize("cpu, reason, fix", [
    ({"vendor": "GenuineIntel", "flags": "hypervisor"}, "not_amd", "AMD"),
    ({"flags": "fpu hypervisor ibs_not"}, "virtual_machine", "bare-metal"),
    ({}, "bios", "BIOS"),
    ({"flags": "ibs"}, "no_pmu", "dmesg"),
])
def test_why_there_is_no_ibs(machine, cpu, reason, fix):
    machine.set_cpu(**cpu)
    ibs = doctor(machine)["collectors"]["ibs"]
    assert (ibs["state"], ibs["reason"]) == ("unsupported", reason) and fix in ibs["fix"]
    assert f"fix: {ibs['fix']}" in run("doctor", *machine.flags).stdout


def test_ibs_from_before_zen_is_not_misread(machine):
    machine.set_cpu(family=0x15, model=2, flags="ibs")
    machine.add_ibs_pmu()
    assert doctor(machine)["collectors"]["ibs"]["reason"] == "old_cpu"


@needs_perf
def test_require(machine):
    assert troubles(doctor(machine)) == {}
    assert run("doctor", "--require=topology", *machine.flags).returncode == 0
    assert run("doctor", "--require=topology", "--require=ibs", *machine.flags).returncode == 1
    assert run("doctor", "--require=ibz").returncode == 2


@needs_root
@pytest.mark.parametrize("level, capabilities, needed", [
    (2, "-all", "CAP_PERFMON or"), (2, "-all,+perfmon", None), (0, "-all", None),
    (3, "-all,+perfmon", "needs CAP_SYS_ADMIN"), (3, "-all,+sys_admin", None),
])
def test_the_paranoid_level(machine, level, capabilities, needed):
    machine.write("proc/sys/kernel/perf_event_paranoid", level)
    found = troubles(doctor(machine, prefix=[*WITHOUT_CAPABILITIES[::2],
                                             f"--bounding-set={capabilities}"]))
    assert needed in found["perf_event_paranoid"] if needed else not found


@needs_perf
@pytest.mark.parametrize("error", [errno.EPERM, errno.ENOSYS])
def test_seccomp(machine, error):
    seccomp = pytest.importorskip("seccomp")

    def refuse_perf():
        rules = seccomp.SyscallFilter(seccomp.ALLOW)
        rules.add_rule(seccomp.ERRNO(error), "perf_event_open")
        rules.load()

    report = doctor(machine, preexec_fn=refuse_perf)
    assert list(troubles(report)) == ["seccomp"]
    assert report["collectors"]["samplers"]["state"] == "denied"


@needs_root
def test_too_little_locked_memory(machine):
    machine.set_online(f"0-{10 * os.cpu_count()}")
    report = doctor(machine,
                    prefix=["prlimit", "--memlock=0", "setpriv", "--bounding-set=-sys_resource"])
    assert list(troubles(report)) == ["locked_memory"]
    assert report["collectors"]["samplers"]["reason"] == "locked_memory"


@needs_perf
def test_too_few_descriptors(machine):
    machine.set_online("0-63")
    report = doctor(machine, prefix=["prlimit", "--nofile=64"])
    assert "limit of 64" in troubles(report)["descriptors"]


@pytest.mark.parametrize("release, terms, setting, warned", [
    ("6.14.0-1-amd64", (), "always", True), ("5.14.0-600.el9", ("swfilt",), "always", True),
    ("6.12.9", (), "always", False), ("7.1.0", ("swfilt",), "always", False),
    ("6.17.1", ("swfilt",), "auto", False),
])
def test_raw_registers_forced_on_a_faulty_kernel(machine, release, terms, setting, warned):
    machine.set_cpu(flags="ibs")
    machine.add_ibs_pmu(*terms)
    machine.write("proc/sys/kernel/osrelease", release)
    machine.write("config", f"collectors: {{ibs: {{raw_registers: {setting}}}}}")
    machine.flags.append(f"--config.file={machine.folder}/config")
    assert ("physical_addresses" in troubles(doctor(machine))) == warned
