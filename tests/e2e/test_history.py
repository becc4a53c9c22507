"""The agent's history folder, with real work and real file systems."""

import json
import os
import pathlib
import shutil
import signal
import socket
import subprocess
import tempfile
import time

import pytest

from tests.support.agent import (BINARY, DEMO, ROOT, WITHOUT_CAPABILITIES, background, needs_root,
                                 run, wait_for)
from tests.support.cgroups import WORKLOAD
from tests.support.history import answer, cycles_between, make_history
from tests.support.metrics import Metrics
from tests.support.pki import ALICE, ALICE_IN_URL, with_password
from tests.support.stream import add_up, messages, windows_of

CONFIG = "collectors: {ibs: {backend: off}, samplers: ['cpu-clock/period=1000000/']}\n"
PINNED = ROOT / "tests/e2e/saved_v2.stream"
UID = "0a1b2c3d-0000-4000-8000-000000000007"


def samples_named(symbol, *arguments):
    result = run("report", "--format=json", "--by=symbol", *arguments)
    return sum(row["samples"] for row in json.loads(result.stdout)["rows"]
               if row["symbol"] == symbol)


def plant(agent):
    """Gives the id of a process whose function the agent has named."""
    with background(WORKLOAD, "mix", 60, "secret-name") as process:
        wait_for(lambda: samples_named("hot_function", agent.control, f"--pid={process.pid}"), 60)
    return process.pid


def all_that_is_stored(paths):
    found = []
    for path in paths:
        with path.open("rb") as file:
            found += messages(file)
    return found


@needs_root
def test_a_pod_and_its_program_are_named_after_both_and_the_agent_have_gone(start, cgroups,
                                                                            tmp_path):
    (tmp_path / f"pods/prod_postgres-0_{UID}").mkdir(parents=True)
    agent = start(config=CONFIG + f"attribution: {{cgroups: {{pod_logs: {tmp_path}/pods}}}}")
    program = shutil.copy(WORKLOAD, tmp_path)
    assert cgroups.start(f"kubepods/pod{UID}/main", program, "mix", 1.5).wait() == 0
    agent.wait_for_windows(3)
    counted = agent.metrics().sum("ibs_cgroup_samples_total",
                                  cgroup=f"{cgroups.root}/kubepods/pod{UID}")
    assert agent.stop() == 0
    cgroups.remove()
    os.remove(program)

    copy = shutil.copytree(agent.history, tmp_path / "copy")
    asked = [f"--at={time.strftime('%H:%M')}", "--group=prod/postgres-0", "--by=symbol"]
    for source in ([f"--storage.path={agent.history}"], [copy]):
        rows = answer(*source, *asked)["rows"]
        assert (rows[0]["name"], rows[0]["symbol"]) == ("prod/postgres-0", "hot_function")
        assert sum(row["samples"] for row in rows) == counted > 500
    assert "%  prod/postgres-0\n" in run("report", copy).stdout

    later = start(f"--storage.path={copy}")  # with another sampler
    wait_for(lambda: "ask for it by name" in run("report", later.control, "--by=cgroup").stdout)
    assert samples_named("hot_function", later.control, *asked[:2]) == rows[0]["samples"]


@needs_root
def test_the_folder_has_every_window_and_its_modes_whatever_the_umask(start, tmp_path):
    for umask in ("0", "077"):
        agent = start(config=CONFIG, prefix=["sh", "-c", f'umask {umask}; exec "$@"', "-"])
        with agent.request("/v1/stream?after=0") as stream:
            plant(agent)
            assert agent.stop() == 0
            windows = windows_of(messages(stream))
        assert Metrics(run("report", "--format=prometheus", agent.history).stdout).counts() == \
            add_up(windows)
        assert {oct(path.stat().st_mode) for path in [agent.history, *agent.history.iterdir()]} == \
            {"0o40750", "0o100640"}


@needs_root
@pytest.mark.parametrize("reach", ["local", "true"])
def test_names_reach_the_network_only_with_true_and_a_password(start, tmp_path, reach):
    agent = start(with_password(tmp_path), headers=ALICE, config=CONFIG + f"""
attribution: {{detail: {{enabled: {reach}}}}}
web: {{open_routes: [/metrics]}}""")
    pid = plant(agent)
    routes = ["/v1/profile", "/v1/history?sum=profile", f"/v1/top?by=process&pid={pid}",
              *(f"/v1/{route}={by}" for route in ("top?by", "history?sum")
                for by in ("process", "symbol", "line", "data", "cacheline"))]
    for route in routes:
        assert agent.request(route).status == (200 if reach == "true" else 403)
        assert agent.request(route, Authorization="").status == 401
    assert agent.request("/metrics", Authorization="").status == 200

    saved, url = tmp_path / "saved", agent.url.replace("//", ALICE_IN_URL)
    assert run("watch", "--history", f"--output={saved}", url).returncode == 0
    for text in ("secret-name", "hot_function"):
        assert (text in str(all_that_is_stored([saved]))) == (reach == "true")
    for source in (saved, url):
        result = run("report", "--by=symbol", f"--pid={pid}", source)
        assert (result.returncode == 0) == ("hot_function" in result.stdout) == (reach == "true")
    for route in ("summary?process=secret", "top?process=secret", "top?group=secret",
                  "history?sum=cgroup&group=secret", "history?sum=summary&pid=1"):
        assert b"secret-name" not in agent.request(f"/v1/{route}").read()


@needs_root
def test_an_open_route_gives_no_detail_even_with_the_password(start, tmp_path):
    agent = start(with_password(tmp_path), headers=ALICE, config=CONFIG + """
attribution: {detail: {enabled: true}}
web: {open_routes: [/, /v1/top, /v1/history]}""")
    plant(agent)
    assert [agent.request(route, Authorization="").status for route in
            ("/v1/top", "/page/page.js", "/metrics", "/v1/top?by=symbol")] == [200, 200, 401, 403]
    assert agent.request("/v1/top?by=symbol").status == 403
    assert "secret-name" not in str(list(messages(agent.request("/v1/history"))))
    assert agent.request("/v1/top", Host="other-site.example").status == 403
    assert "/metrics" in run("check-config", "-", input="web: {open_routes: [metrics]}").stderr


@needs_root
def test_only_root_and_the_agents_group_get_in_and_no_capability_is_needed(start):
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, 4201, 4201)
        os.chmod(folder, 0o755)
        binary = shutil.copy(BINARY, folder)
        make_history(f"{folder}/history", int(time.time()) // 60 * 60 - 120, 2)
        subprocess.run(["chown", "-R", "4201:4201", f"{folder}/history"], check=True)
        flags = [f"--control.socket={folder}/control", f"--storage.path={folder}/history"]

        def as_user(user, group):
            return ["setpriv", f"--reuid={user}", f"--regid={group}", "--clear-groups"]

        def ask(user, group):
            # The clock seeds the modelled samples, so any function may be far down.
            asked = [binary, "report", "--by=symbol", "--limit=1000", *flags]
            return subprocess.run([*as_user(user, group), *asked], capture_output=True, text=True)

        def check(source):
            for result in (ask(0, 0), ask(4202, 4201)):
                assert source in result.stdout and "hot_function_0" in result.stdout
            refused = ask(4202, 4202)
            assert (refused.returncode, refused.stdout) == (1, "") and "as root" in refused.stderr

        with background(*as_user(4201, 4201), binary, "--web.listen-address=", *flags):
            wait_for(lambda: "agent of this host" in ask(0, 0).stdout)
            check("agent of this host")
        check(f"{folder}/history")


@needs_root
def test_without_capabilities_for_names_there_are_still_objects_and_offsets(start, tmp_path):
    agent = start(config=CONFIG, prefix=["setpriv", "--bounding-set=-all,+perfmon,+sys_admin"])
    shutil.chown(program := shutil.copy(WORKLOAD, tmp_path), 4201)
    os.chmod(program, 0o700)
    with background(program, "mix", 60) as process:
        rows = wait_for(lambda: [row for row in json.loads(run(
            "report", agent.control, "--format=json", "--by=symbol", f"--pid={process.pid}"
        ).stdout)["rows"] if row["object"] == program], 70)
    assert any(row["symbol"].startswith("workload+0x") for row in rows)
    assert agent.metrics().state("symbols") == ("partial", "capabilities")


@pytest.mark.parametrize("addresses", [False, True])
def test_an_address_is_stored_and_sent_only_if_that_is_asked_for(start, tmp_path, addresses):
    folder = tmp_path / "history"
    agent = start("--replay", DEMO, f"--storage.path={folder}",
                  config=f"attribution: {{detail: {{addresses: {addresses}}}}}")
    wait_for(lambda: "sharing" in run("report", agent.control, "--by=cacheline",
                                      "--format=json").stdout)
    assert agent.stop() == 0
    recorded = {
        int(row["physical_address"], 16) // 64 for row in answer(DEMO, "--by=cacheline")["rows"]}

    def leaks(stored):
        tables = [table for message in stored if not isinstance(message, str)
                  for sampler in message.summary.samplers for table in sampler.rankings]
        lines = {line % 2 ** 46 for table in tables for line in table.lines}
        return bool(lines & recorded) or any(any(table.addresses) for table in tables)

    assert leaks(all_that_is_stored(folder.iterdir())) == addresses
    assert ("physical_address" in answer(folder, "--by=cacheline")["rows"][0]) == addresses

    later = start("--replay", DEMO, f"--storage.path={folder}", with_password(tmp_path),
                  headers=ALICE, config="attribution: {detail: {enabled: true}}")
    for route in ("/v1/history", "/v1/history?sum=cacheline"):
        assert not leaks(messages(later.request(route)))


def test_a_replay_writes_only_where_a_flag_says(start, tmp_path):
    agent = start("--replay", DEMO, config=f"storage: {{path: {tmp_path}/history}}")
    assert agent.metrics().state("storage") == ("off", "disabled")
    assert agent.stop() == 0 and not (tmp_path / "history").exists()


def test_the_second_agent_runs_without_the_folder_until_the_first_has_gone(start, tmp_path):
    def size():
        return sum(-(-path.stat().st_size // 4096) * 4096 for path in folder.iterdir())

    folder = tmp_path / "history"
    make_history(folder, 1_700_000_040, 3)
    first, second = (start("--replay", DEMO, f"--storage.path={folder}") for _ in range(2))
    assert first.metrics().sum("ibs_storage_oldest_timestamp_seconds") == 1_700_000_040
    wait_for(lambda: first.metrics().sum("ibs_storage_bytes") == size())  # it may be writing
    assert second.metrics().state("storage") == ("failed", "locked")
    wait_for(lambda: json.load(second.request("/v1/top"))["rows"])
    assert json.load(second.request("/v1/top"))["oldest"] > "2024"

    first.process.kill()
    first.expected_status = -signal.SIGKILL
    wait_for(lambda: second.metrics().state("storage") == ("running", "ok"))
    assert json.load(second.request("/v1/top"))["oldest"] < "2024"


@needs_root
@pytest.mark.parametrize("harm, cure, reason", [
    ("head -c 7900K /dev/zero > big", "rm big", "full"),
    ("mount -o remount,ro .", "mount -o remount,rw .", "read_only")])
def test_a_disk_that_fails_is_told_and_is_used_again(start, tmp_path, harm, cure, reason):
    (disk := tmp_path / "disk").mkdir()
    with background(
            "unshare", "-m", "sh", "-c", f"mount -t tmpfs -o size=8M none {disk}; cd {disk};"
            f"mkdir history; {harm}; echo; exec sleep 120", stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        inside = ["nsenter", "-m", f"-t{holder.pid}"]
        agent = start(f"--storage.path={disk}/history", config=CONFIG, prefix=inside)
        assert agent.metrics().state("storage") == ("failed", reason)
        assert str(disk) in agent.status()["collectors"]["storage"]["cause"]
        pid = plant(agent)
        subprocess.run([*inside, "sh", "-c", f"cd {disk}; {cure}"], check=True)
        wait_for(lambda: agent.metrics().state("storage") == ("running", "ok"))
        assert agent.stop() == 0
        assert samples_named("hot_function", f"/proc/{holder.pid}/root{disk}/history",
                             f"--pid={pid}")


@needs_root
def test_a_default_folder_that_cannot_be_made_raises_no_alert(start):
    agent = start("--storage.path=/var/lib/ibs_exporter", prefix=[
        "unshare", "-m", "sh", "-c", 'mount -t tmpfs -o ro none /var/lib && exec "$@"', "-"])
    assert agent.metrics().state("storage") == ("partial", "read_only")
    assert agent.metrics().sum("ibs_collector_up", collector="storage") == 1


@needs_root
def test_the_writer_is_confined_and_its_end_or_stall_stops_nothing(start):
    stalled, killed = start(config=CONFIG), start(config=CONFIG, prefix=WITHOUT_CAPABILITIES)
    [writer] = wait_for(lambda: stalled.descendants("ibs_storage"))
    status = pathlib.Path(f"/proc/{writer}/status").read_text()
    assert "CapPrm:\t0000000000000000" in status and "Seccomp:\t2" in status
    os.kill(writer, signal.SIGSTOP)
    os.kill(*wait_for(lambda: killed.descendants("ibs_storage")), signal.SIGKILL)
    plant(stalled)
    for agent in (stalled, killed):
        agent.wait_for_windows(3)
        assert agent.request("/-/healthy").status == 200
        assert agent.stop() == 0 and "only in memory" in agent.log


@needs_root
def test_a_pause_shows_in_the_coverage_and_questions_never_crowd_it_out(start):
    # With detail, a window can wait for its names before it counts in a minute.
    agent = start(config=CONFIG + "\nattribution: {detail: {enabled: false}}")
    path = agent.control.split("=")[1] + ".http"
    idlers = [socket.socket(socket.AF_UNIX) for _ in range(40)]
    for idler in idlers:
        idler.connect(path)
    agent.wait_for_windows(10)
    assert answer(agent.control, "--by=cgroup")["coverage"] > 0.9
    began = time.monotonic()
    assert run("pause", agent.control, "--", "sleep", 3).returncode == 0
    paused = time.monotonic() - began
    for idler in idlers:
        idler.close()
    agent.wait_for_windows(3)
    for reply in (answer(agent.control), json.load(agent.request("/v1/top"))):
        span = agent.status()["sequence"] / 10
        assert 2.2 < (1 - reply["coverage"]) * span < paused + 1.5
        assert "paused" in str(reply["warnings"])


def test_a_saved_history_has_every_page_and_nothing_twice(start, tmp_path):
    folder, first = tmp_path / "history", 1_700_002_800
    minutes = make_history(folder, first, 130, 8, 250, 1000)
    agent = start("--replay", DEMO, f"--storage.path={folder}", with_password(tmp_path),
                  headers=ALICE, config="attribution: {detail: {enabled: true}}")
    assert b"ibs-next-page" in agent.request("/v1/history").read()[-50:]
    saved = tmp_path / "saved"
    assert run("watch", "--history", f"--output={saved}",
               agent.url.replace("//", ALICE_IN_URL)).returncode == 0
    asked = "--by=symbol", f"--end={first + 86400}"
    for sources in ([saved], [saved, folder, saved], sorted(folder.iterdir())):
        assert answer(*sources, *asked)["total"] == cycles_between(minutes, 0, first + 86400)
    piped = run("report", "--format=json", *asked, "-", input=saved.read_bytes(), text=False)
    assert json.loads(piped.stdout) == answer(saved, *asked)


def test_a_stream_of_version_2_reads_as_it_did_when_it_was_pinned():
    """It is two minutes of a modelled host. The right values are taken from it with stock tools."""
    summaries = [message.summary for message in all_that_is_stored([PINNED])[1:]]
    top = answer(PINNED, "--by=symbol", "--group=prod/db-0")
    assert (top["start"], top["end"], top["host"], top["coverage"]) == \
        ("2026-03-01T03:12:00.000Z", "2026-03-01T03:14:00.000Z", "db-7", 1)
    assert top["total"] == sum(one.samplers[0].ranked_weight for one in summaries) > 0
    assert top["selection_total"] == sum(
        sum(counts.load_cycles) for one in summaries for group in one.counts.cgroups
        for counts in group.samplers if group.pod_name == "db-0")
    assert Metrics(run("report", "--format=prometheus", PINNED).stdout).counts() == \
        add_up([one.counts for one in summaries])
    for by, pinned in json.loads(PINNED.with_suffix(".json").read_text()).items():
        rows = answer(PINNED, f"--by={by}", "--limit=2")["rows"]
        assert [{name: row[name] for name in old}
                for row, old in zip(rows, pinned, strict=True)] == pinned
