"""The harness itself must not let a failure pass."""

import subprocess
import sys

from tests.support.agent import BUILD, ROOT, tool


def test_an_agent_that_dies_after_the_last_request_fails_its_test(tmp_path):
    (tmp_path / "test_dies.py").write_text(
        "def test_dies(start):\n"
        "    agent = start()\n"
        "    agent.process.kill()\n"
        "    agent.process.wait()\n")
    result = subprocess.run([sys.executable, "-m", "pytest", "-p", "tests.conftest", tmp_path,
                             f"--rootdir={tmp_path}", f"--basetemp={tmp_path}/inner"],
                            cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 1 and "1 passed, 1 error" in result.stdout


def test_a_skipped_case_does_not_hide_a_failed_one():
    result = subprocess.run([tool("ctest"), "--test-dir", BUILD, "-C", "harness", "-R",
                             "skips_and_fails"], capture_output=True, text=True)
    assert result.returncode != 0 and "skips_and_fails (Failed)" in result.stdout
