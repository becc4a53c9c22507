"""`stat` and, as far as it goes without a memory sampler, `selftest`."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile

import pytest

from tests.support import faults
from tests.support.agent import BINARY, background, needs_perf, needs_root, run, sysctl, wait_for
from tests.support.machine import Machine
from tests.support.metrics import Metrics

pytestmark = needs_perf
# Never the socket of an agent that runs on this machine.
STAT = ["stat", "--control.socket=/nonexistent/control"]
AS_JSON = [*STAT, "--format=json"]


def counts(text):
    return {counter["event"]: counter["value"] for counter in json.loads(text)["counters"]}


def test_page_faults_of_a_tree_agree_with_perf():
    ours = counts(run(*AS_JSON, "-e", "page-faults,minor-faults:u", "--", *faults.COMMAND).stderr)
    assert ours["page-faults"] == pytest.approx(
        faults.perf_stat("page-faults", "--", *faults.COMMAND)[0], rel=0.02)
    assert faults.PAGES < ours["minor-faults:u"] <= ours["page-faults"]


def test_a_short_command_is_counted_from_its_exec():
    ours = min(counts(run(*AS_JSON, "true").stderr)["page-faults"] for _ in range(5))
    assert ours == pytest.approx(
        min(faults.perf_stat("page-faults", "true")[0] for _ in range(5)), abs=6)


@pytest.mark.skipif(not os.path.exists("/sys/bus/event_source/devices/msr"), reason="no msr PMU")
def test_the_tsc_counts():
    metrics = Metrics(run(*STAT, "--format=prometheus", "-o", "-", "-e", "msr/tsc/", "-e",
                          "task-clock", *faults.COMMAND).stdout)
    found = metrics.by("ibs_events_total", "event")
    ticks, nanoseconds = faults.perf_stat("msr/tsc/", "--", *faults.COMMAND)
    assert found["msr/tsc/"] / found["task-clock"] == pytest.approx(ticks / nanoseconds, rel=0.02)


def test_the_command_keeps_its_streams_limits_privileges_and_status(tmp_path):
    script = ("cat; ulimit -n; ls /proc/self/fd; grep -E '^(Cap|NoNew|SigBlk|SigIgn)' "
              "/proc/self/status; echo oops >&2; exit 7")
    prefix = ["prlimit", "--nofile=200:1000"]
    alone = subprocess.run([*prefix, "sh", "-c", script], input="in", text=True,
                           capture_output=True)
    (tmp_path / "out").write_text("x" * 9999)
    result = run(*STAT, f"--output={tmp_path}/out", "sh", "-c", script, input="in", prefix=prefix)
    assert (result.returncode, result.stdout, result.stderr) == (7, alone.stdout, "oops\n")
    text = (tmp_path / "out").read_text()
    assert "exit status 7" in text and "  page-faults\n" in text and "xxx" not in text
    assert (tmp_path / "out.old").read_text() == "x" * 9999


def test_a_command_that_cannot_run_leaves_earlier_results_alone(tmp_path):
    (tmp_path / "out").write_text("earlier")
    for command, status in (("no-such-command", 127), (tmp_path / "out", 126)):
        result = run(*STAT, f"--output={tmp_path}/out", "--", command)
        assert result.returncode == status and str(command) in result.stderr
    assert (tmp_path / "out").read_text() == "earlier"


def test_results_to_the_commands_own_output_erase_nothing(tmp_path):
    (log := tmp_path / "log").write_text("before\n")
    with log.open("a") as file:
        subprocess.run([BINARY, *STAT, "-o", "/dev/stdout", "echo", "hello"], stdout=file)
    assert log.read_text().startswith("before\nhello\n") and "page-faults" in log.read_text()


def test_a_killed_command_gives_its_counts():
    result = run(*AS_JSON, "sh", "-c", "kill -KILL $$")
    assert result.returncode == 137 and counts(result.stderr)["page-faults"] > 0


@pytest.mark.parametrize("send, number", [(os.killpg, signal.SIGINT), (os.kill, signal.SIGINT),
                                          (os.kill, signal.SIGTERM)])
def test_ctrl_c_gives_the_counts_so_far(send, number):
    with background(BINARY, *AS_JSON, "sh", "-c", "echo ready; exec sleep 60", text=True,
                    stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True,
                    preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as stat:
        stat.stdout.readline()
        send(stat.pid, number)
        assert counts(stat.communicate(timeout=20)[1])["page-faults"] > 0
        assert stat.returncode == 128 + number


def has_attached(stat):
    folder = f"/proc/{stat.pid}/fd"
    try:
        return sum("perf_event" in os.readlink(f"{folder}/{fd}") for fd in os.listdir(folder)) >= 3
    except FileNotFoundError:
        return False


def test_a_running_process_with_its_threads_and_children():
    script = f"""
import subprocess, sys, threading
waiting = subprocess.Popen(["sh", "-c", 'read go; exec "$@"', "-", *{faults.COMMAND!r}],
                           stdin=subprocess.PIPE)
def work():
    sys.stdin.read()
    waiting.communicate()
    subprocess.run({faults.COMMAND!r})
threading.Thread(target=work).start()
print(flush=True)
"""
    with background(sys.executable, "-c", script, stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        with background(BINARY, *AS_JSON, "-e", "faults", f"--pid={process.pid}", text=True,
                        stderr=subprocess.PIPE) as stat:
            wait_for(lambda: has_attached(stat))
            run("--version")  # The last event starts just after it has opened.
            process.stdin.close()
            assert counts(stat.communicate(timeout=60)[1])["faults"] == pytest.approx(
                2 * faults.perf_stat("faults", "--", *faults.COMMAND)[0], rel=0.02)
            assert stat.returncode == 0


@needs_root
@pytest.mark.skipif(sysctl("perf_event_paranoid") != 2, reason="needs perf_event_paranoid 2")
def test_an_ordinary_user_counts_their_own_code():
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)

        def stat(*flags):
            return subprocess.run(
                ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups",
                 shutil.copy(BINARY, folder), *STAT, *flags, "/bin/true"],
                capture_output=True, text=True).stderr

        once = counts(stat("--format=json"))["page-faults:u"]
        twice = Metrics(stat("--format=prometheus", "-e", "page-faults ,page-faults:u"))
    assert 0 < once == pytest.approx(twice.sum("ibs_events_total"), rel=0.4)


@pytest.mark.parametrize("arguments, status, words", [
    ([], 2, "either"), (["--pid=1", "true"], 2, "either"), (["--pid=x"], 2, "process id"),
    (["--pid=2000000000"], 1, "No such process"), (["--period=5", "true"], 2, "10000"),
    (["-e", "cs,cs", "true"], 2, "twice"), (["-o", "/nonexistent/out", "true"], 1, "cannot write")])
def test_bad_usage(arguments, status, words):
    result = run(*STAT, *arguments)
    assert result.returncode == status and words in result.stderr


def test_event_based_branches_need_a_counter_and_give_no_count(tmp_path):
    machine = Machine(tmp_path)
    machine.write("proc/cpuinfo", "processor\t: 0\ncpu\t\t: POWER9, altivec supported\n")
    result = run(*STAT, *machine.flags, "-e", "r800000000000001e", "true")
    assert result.returncode == 2 and "must name its counter" in result.stderr
    result = run(*AS_JSON, *machine.flags, "-e", "r800000000001001e", "true")
    assert counts(result.stderr) == {"r800000000001001e": None}


def test_selftest_without_a_memory_sampler(tmp_path):
    result = run("selftest", STAT[1], *Machine(tmp_path).flags)
    assert result.returncode == 1
    assert "no memory sampler" in result.stderr and "BIOS" in result.stderr
