"""Processes, symbols and profiles of real work, sampled by cpu-clock."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
import urllib.parse

import pytest

from tests.support.agent import ROOT, background, needs_root, run, sysctl, tool, wait_for
from tests.support.cgroups import WORKLOAD
from tests.support.names import ask, live
from tests.support.pki import ALICE, ALICE_IN_URL, with_password

pytestmark = needs_root

CONFIG = """collectors: {ibs: {backend: off}, samplers: ['cpu-clock/period=1000000/']}
attribution: {detail: {enabled: true}}
"""
FUNCTIONS = ["hot_function", "warm_function", "cool_function"]


@pytest.fixture
def agent(start, tmp_path):
    """With no more capabilities than the unit has for detail."""
    unit = (ROOT / "deploy/systemd/ibs_exporter.service.in").read_text()
    granted = set(re.findall(r"\bCAP_(\w+)", unit))
    granted.add("SYS_ADMIN" if sysctl("perf_event_paranoid") > 2 else "PERFMON")
    return start(with_password(tmp_path), config=CONFIG, headers=ALICE, prefix=[
        "setpriv", f"--bounding-set=-all,+{',+'.join(granted).lower()}"])


def wait_until_ranked(agent):
    """Samples are ranked in order, so a later process shows that all before it are."""
    agent.wait_for_windows(1)
    with background(WORKLOAD, "mix", 60) as later:
        wait_for(lambda: ask(agent, by="symbol", pid=later.pid)["rows"], 60)


def top(agent, **query):
    wait_until_ranked(agent)
    return ask(agent, **query)


def shares(rows):
    return {row["symbol"]: row["weight"] / sum(row["weight"] for row in rows) for row in rows}


def pprof(*arguments):
    text = subprocess.check_output([tool("go"), "tool", "pprof", "-top", *map(str, arguments)],
                                   text=True, timeout=120)
    return [line.split()[-1] for line in text.split("cum%\n")[1].splitlines()]


def test_symbols_agree_with_perf_live_and_from_its_recording(agent, cgroups, tmp_path):
    data = tmp_path / "perf.data"
    assert cgroups.start("db", tool("perf"), "record", "-q", "-N", "-e", "cpu-clock", "-c", 1000000,
                         "-o", data, WORKLOAD, "mix", 2).wait() == 0
    text = subprocess.check_output(["perf", "report", "-i", data, "--stdio", "-s", "symbol"],
                                   text=True)
    by_perf = {name: float(share) / 100 for share, name in re.findall(r"(\S+)% +\[.\] (\S+)", text)}
    pid = top(agent, by="process", cgroup=f"{cgroups.root}/db")["rows"][0]["pid"]
    live = shares(top(agent, by="symbol", pid=pid)["rows"])
    report = run("report", "--by=symbol", "--format=json", data)
    recorded = shares(json.loads(report.stdout)["rows"])
    assert list(live)[:3] == list(recorded)[:3] == list(by_perf)[:3] == FUNCTIONS
    for name in FUNCTIONS:
        assert live[name] == pytest.approx(by_perf[name], abs=0.06)
        assert recorded[name] == pytest.approx(by_perf[name], abs=0.0001)


def test_a_past_minute_names_the_group_and_the_function_and_pprof_reads_it(agent, cgroups):
    began = time.time()
    cgroups.work("db.service/main", 1)
    cgroups.remove("db.service")
    when = {"start": began, "end": time.time(), "cgroup": cgroups.root}
    row = top(agent, by="symbol", **when)["rows"][0]
    assert (row["cgroup"], row["symbol"], row["object"], row["error"]) == \
        (f"{cgroups.root}/db.service", "hot_function", str(WORKLOAD), 0)
    assert top(agent, by="symbol", start="-20m", end="-10m")["rows"] == []
    url = agent.url.replace("//", ALICE_IN_URL)
    assert pprof(f"{url}/v1/profile?{urllib.parse.urlencode(when)}")[:3] == FUNCTIONS


def test_a_profile_of_some_seconds_holds_only_those(agent, cgroups, tmp_path):
    cgroups.work("db", 0.5)
    wait_until_ranked(agent)
    agent.wait_for_windows(2)
    cgroups.start("db", WORKLOAD, "read", 30)
    (tmp_path / "profile").write_bytes(
        agent.request(f"/v1/profile?seconds=1&cgroup={cgroups.root}").read())
    names = pprof(tmp_path / "profile")
    assert names[0] == "read_shared" and "hot_function" not in names


def test_a_process_that_has_ended_keeps_its_last_name_whichever_cpu_it_took_it_on(start, tmp_path,
                                                                                  cgroups):
    agent = start(with_password(tmp_path), config=f"window: 2s\n{CONFIG}", headers=ALICE)
    agent.wait_for_windows(1)
    cpus = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))
    for turn, (first, second) in enumerate([cpus, cpus[::-1]] * 4):
        cgroups.start(f"turn{turn}", "taskset", "-c", first, "taskset", "-c", second, WORKLOAD,
                      "mix", 0.1, "brief").wait()
    lightest_first = reversed(top(agent, by="process", cgroup=f"{cgroups.root}/", limit=99)["rows"])
    assert list({row["cgroup"]: row["process"] for row in lightest_first}.values()) == ["brief"] * 8
    assert ask(agent, by="process", group=cgroups.root)["rows"] == []


def test_a_recording_follows_exec(tmp_path):
    data, loop = tmp_path / "perf.data", "for ((i = 0; i < 300000; i++)); do :; done; exec true"
    subprocess.run([tool("perf"), "record", "-q", "-N", "-e", "cpu-clock", "-o", data, "bash", "-c",
                    loop], check=True)
    row = json.loads(run("report", "--by=process", "--format=json", data).stdout)["rows"][0]
    assert row["process"] == "bash" and row["share"] > 0.9


def test_a_library_that_replaces_another_gets_its_own_names(agent, cgroups, tmp_path):
    for name in ("first", "other"):
        subprocess.run([tool("cc"), "-shared", "-o", tmp_path / name, "-xc", "-"], check=True,
                       text=True, input=f"void {name}(void) {{ for (int i = 0; i < 1e7; i++); }}")
    cgroups.start("it", sys.executable, "-c", f"""
import _ctypes, ctypes, time
for name, seconds in (("first", 0.5), ("other", 40)):
    library, end = ctypes.CDLL("{tmp_path}/" + name), time.time() + seconds
    while time.time() < end:
        library[name]()
    _ctypes.dlclose(library._handle)
""")
    wait_for(lambda: "other" in shares(top(agent, by="symbol", cgroup=cgroups.root)["rows"]))


def corrupt(path):
    with path.open("r+b") as file:
        file.seek(0x28)  # where the section headers are
        file.write(b"\xf0" * 8)


@pytest.mark.parametrize("harm, symbol", [
    ("deleted", "hot_function"), ("contained", "hot_function"), ("stripped", "victim+"),
    ("corrupt", "victim+"), ("CPU 0/KVM", "[guest]"), ("vcpu-stats", "hot_function")])
def test_a_harmed_program_is_counted_with_what_is_known(agent, cgroups, tmp_path, harm, symbol):
    (tmp_path / "bin").mkdir()
    program = tmp_path / "bin/victim"
    shutil.copy(WORKLOAD, program)
    command = [program, "mix", 1]
    if harm == "stripped":
        subprocess.run([tool("strip"), program], check=True)
    elif harm == "corrupt":
        corrupt(program)
    elif harm == "deleted":
        command = ["sh", "-c", 'exec 3< "$0"; rm "$0"; exec /proc/self/fd/3 mix 1 victim', program]
    elif harm == "contained":
        program.write_text("not what the container sees")
        command = ["unshare", "-mpf", "sh", "-c", 'mount --bind "$0" "$1" && exec "$@"', WORKLOAD,
                   *command]
    else:
        command.append(harm)
    assert cgroups.start("it", *command).wait() == 0
    rows = top(agent, by="symbol", cgroup=cgroups.root)["rows"]
    assert rows[0]["symbol"].split("0x")[0] == symbol
    assert top(agent, by="process", cgroup=cgroups.root)["rows"][0]["process"] == \
        (harm if harm in command else "victim")


def test_a_thread_that_was_sampled_before_it_became_a_vcpu_is_a_guest(agent, cgroups):
    spin = "end=$((${EPOCHREALTIME/./} + %d)); while ((${EPOCHREALTIME/./} < end)); do :; done"
    script = f"{spin % 300000}; printf 'CPU 0/KVM' > /proc/self/comm; {spin % 900000}"
    assert cgroups.start("it", "bash", "-c", script).wait() == 0
    assert top(agent, by="symbol", cgroup=cgroups.root)["rows"][0]["symbol"] == "[guest]"


def test_processes_that_have_exited_are_counted_and_the_kernel_has_symbols(agent, cgroups):
    cgroups.start("short", "sh", "-c", "for i in $(seq 300); do /bin/true; done").wait()
    wait_until_ranked(agent)
    count = agent.metrics().sum("ibs_cgroup_samples_total", cgroup=f"{cgroups.root}/short")
    rows = live(agent, count, cgroup=cgroups.root)["rows"]
    assert sum(row["samples"] for row in rows) == count
    with open("/proc/kallsyms") as file:
        known = {line.split()[2] for line in file}
    kernel = shares([row for row in rows if row["object"] == "[kernel]"])
    # The kernel lists no name for some code that it generates, such as branch trampolines.
    assert kernel.pop("[unknown]", 0) < 0.25
    assert kernel and kernel.keys() <= known


def test_detail_needs_both_the_setting_and_a_password(start, agent, tmp_path):
    kinds = "process", "symbol", "line", "data", "cacheline"
    routes = ["/v1/profile", *(f"/v1/top?by={by}" for by in kinds)]
    without_password = start(config=CONFIG)
    without_detail = start(with_password(tmp_path), headers=ALICE)
    for route in routes:
        assert agent.request(route).status == 200
        assert agent.request(route, Authorization="").status == 401
        assert without_password.request(route).status == without_detail.request(route).status == 403
    assert without_password.request("/v1/top").status == 200


def test_names_reach_no_metric_and_no_stream(agent):
    with background(WORKLOAD, "mix", 30, "secret-name"):
        wait_for(lambda: "secret-name" in str(top(agent, by="process")))
        stream = agent.request("/v1/stream").read(1500)
    assert "secret-name" not in f"{agent.metrics().text}{agent.status()}{stream}{agent.log}"


@pytest.mark.parametrize("query, cause", [
    ("top?by=thread", "by:"), ("top?start=yesterday", "start and end:"), ("top?limit=1001", "1000"),
    ("top?start=-1m&end=-2m", "swap"), ("top?pid=1", "pid:"), ("profile?seconds=301", "1 to 300"),
    ("profile?seconds=1&start=-1m", "without start")])
def test_a_bad_query_is_told_its_cause(agent, query, cause):
    response = agent.request(f"/v1/{query}")
    assert response.status == 400 and cause in response.read().decode()


@pytest.mark.alone
def test_the_detail_of_a_flood_of_samples_is_thinned_and_still_has_their_weight(start, cgroups,
                                                                                tmp_path):
    agent = start(with_password(tmp_path), config=CONFIG.replace("1000000", "50000"), headers=ALICE)
    assert cgroups.start("db", WORKLOAD, "mix", 4).wait() == 0
    wait_until_ranked(agent)
    group, functions = (ask(agent, by=by, cgroup=f"{cgroups.root}/db", limit=100)["rows"]
                        for by in ("cgroup", "symbol"))
    if group[0]["samples"] < 40000:
        pytest.skip("this kernel does not sample that often")
    assert sum(row["samples"] for row in functions) < 0.8 * group[0]["samples"]
    assert sum(row["weight"] for row in functions) == pytest.approx(group[0]["weight"], rel=0.03)
    assert list(shares(functions))[:3] == FUNCTIONS
