import json
import os
import pathlib
import re
import signal
import socket
import subprocess

import pytest

from tests.support.agent import BINARY, BUILD, ROOT, needs_root, run, wait_for


def test_version_and_help():
    assert re.fullmatch(r"ibs_exporter \d+\.\d+\.\d+\n", run("--version").stdout)
    assert "check-config" in run("--help").stdout
    assert "--require" in run("doctor", "-h").stdout
    for words, flags in ((["version"], ["--version"]), (["help"], ["--help"]),
                         (["help", "diff"], ["diff", "--help"])):
        assert run(*words).stdout == run(*flags).stdout != ""
    assert "did you mean diff?" in run("help", "dif").stderr


@pytest.mark.parametrize("arguments, message", [
    (["--web.listen-adress=:1"], "did you mean --web.listen-address?"),
    (["docter"], "did you mean doctor?"),
    (["--log.level", "loud"], "expected debug|info|warn|error"),
    (["--config.file"], "needs a value"),
    (["--config.file=/nonexistent"], "No such file"),
    (["--web.listen-address=19742"], "expected HOST:PORT"),
    (["--version", "extra"], "unexpected argument"),
    (["check-config"], "needs FILE"),
    (["check-config", "/"], "Is a directory"),
    (["\x1b[2J"], "\\x1b[2J"),
])
def test_bad_usage_is_exit_2_with_the_cause(arguments, message):
    result = run(*arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


def test_output_that_cannot_be_written_is_a_failure():
    with open("/dev/full", "w") as full:
        assert subprocess.run([BINARY, "--help"], stdout=full, stderr=full).returncode == 1


def test_a_taken_port_is_exit_1_and_is_named():
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"127.0.0.1:{server.getsockname()[1]}"
        result = run(f"--web.listen-address={address}")
    assert result.returncode == 1
    assert f"address={address}" in result.stderr and "in use" in result.stderr


def test_json_logs_keep_outside_text_inert(start):
    agent = start("--log.format=json", "--host.name", os.fsdecode(b'a"\n\x1b\xff' + "é".encode()))
    lines = [json.loads(line) for line in agent.log.splitlines()]
    assert lines[0]["host"] == agent.status()["host"]["name"] == 'a"\\x0a\\x1b\\xffé'
    assert all({"time", "level", "msg"} <= set(line) for line in lines)


def test_the_log_level_hides_what_is_below_it(tmp_path):
    result = run("--log.level=error", "--web.listen-address=[::ffff:ffff]:1")
    assert re.fullmatch(r'time=\S+ level=error msg="cannot listen" .*\n', result.stderr)


def proc_status(pid):
    lines = pathlib.Path(f"/proc/{pid}/status").read_text().splitlines()
    return {name: value.strip() for name, value in (line.split(":", 1) for line in lines)}


@needs_root
def test_only_the_opener_has_capabilities_and_it_has_two(start):
    agent = start()
    for thread in os.listdir(f"/proc/{agent.process.pid}/task"):
        status = proc_status(thread)
        assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")
        assert not any(int(status[f"Cap{kind}"], 16) for kind in "Inh Prm Eff Bnd Amb".split())
    assert int(proc_status(agent.opener_pid())["CapPrm"], 16) == 1 << 21 | 1 << 38
    assert proc_status(agent.opener_pid())["Seccomp"] == "2"


@pytest.mark.parametrize("victim", ["agent", "opener"])
def test_kill_9_leaves_nothing_that_blocks_a_restart(start, victim):
    agent = start("--grpc.listen-address=127.0.0.1:0")
    opener = agent.opener_pid()

    def has_ended():
        try:
            return proc_status(opener)["State"].startswith("Z")
        except OSError:
            return True

    with agent.request("/v1/stream"):
        os.kill(opener if victim == "opener" else agent.process.pid, signal.SIGKILL)
        agent.expected_status = 1 if victim == "opener" else -signal.SIGKILL
        assert agent.process.wait(20) == agent.expected_status
        assert wait_for(has_ended) and ("the opener has died" in agent.log) == (victim == "opener")
        again = start(f"--grpc.listen-address={agent.grpc}", agent.control, listen=[agent.address])
    assert run("resume", agent.control).returncode == 0
    assert "no control socket" not in again.log


@pytest.mark.parametrize("page, file", [
    ("configuration", "docs/configuration.md"), ("metrics", "docs/metrics.md"),
    ("commands", "deploy/package/ibs_exporter.1")])
def test_the_references_are_up_to_date(page, file):
    path = ROOT / file
    assert subprocess.check_output([BUILD / "reference", page, path], text=True) == path.read_text()


@pytest.mark.parametrize("library, arguments", [
    ("libcurl.so.4", ["report", "http://127.0.0.1:1"]),
    ("libncursesw.so.6", ["top", "http://127.0.0.1:1"]),
    ("libcurl.so.4", ["watch", "--history", "http://127.0.0.1:1"])])
def test_a_library_that_does_not_load_is_named_with_its_package(tmp_path, library, arguments):
    (tmp_path / library).write_text("broken")
    keyboard, terminal = os.openpty()
    with open(keyboard), open(terminal):
        result = subprocess.run([BINARY, *arguments], stdin=terminal, stdout=terminal, text=True,
                                stderr=subprocess.PIPE, cwd=tmp_path, timeout=60,
                                env={**os.environ, "LD_LIBRARY_PATH": str(tmp_path)})
    assert result.returncode == 1 and library in result.stderr and "install the" in result.stderr
