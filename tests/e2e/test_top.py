"""`top`, in tmux."""

import pathlib
import shlex
import subprocess
import time

import pytest

from tests.support import recordings as make
from tests.support.agent import BINARY, DEMO, needs_root, run, tool, wait_for
from tests.support.cgroups import WORKLOAD
from tests.support.history import answer, make_history
from tests.support.hosts import ask
from tests.support.pki import ALICE, ALICE_IN_URL, with_password


class Terminal:
    def __init__(self, socket):
        self.command = [tool("tmux"), "-u", "-f", "/dev/null", "-S", socket]

    def tmux(self, *arguments):
        return subprocess.check_output([*self.command, *map(str, arguments)], text=True, timeout=20)

    def run_top(self, url):
        self.tmux("new-session", "-d", "-x", 80, "-y", 24, "-e", "LC_ALL=C.UTF-8", "-e", "TZ=UTC",
                  f"{shlex.join([str(BINARY), 'top', url])}; echo ended $?; sleep 60")

    def wait_for(self, *texts):
        def screen():
            self.last = self.tmux("capture-pane", "-p")
            return all(text in self.last for text in texts) and self.last.splitlines()
        try:
            return wait_for(screen)
        except AssertionError:
            pytest.fail(f"{texts} never showed in:\n{self.last}")

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def enter_groups(self, *texts):
        """The level of nodes lists groups too, but it alone has the bandwidth."""
        self.press("Enter")
        return wait_for(lambda: "Bandwidth" not in "".join(lines := self.wait_for("Groups", *texts))
                        and lines)


@pytest.fixture
def terminal(tmp_path):
    terminal = Terminal(tmp_path / "tmux")
    yield terminal
    try:
        # A sanitizer's check for leaks spins for good if the terminal goes meanwhile.
        terminal.press("q")
        terminal.wait_for("ended ")
    finally:
        terminal.tmux("kill-server")


def test_the_demo_fits_80_by_24_follows_a_resize_and_drills_into_a_node(start, terminal):
    terminal.run_top(start("--replay", DEMO, "--replay.loop").url)
    lines = terminal.wait_for("REPLAY", "mem 1", "local_dram=", "postgresql.service", "job 4127")
    assert len(lines) == 24 and "q quit" in lines[-1]
    for columns, rows in ((20, 4), (132, 40)):
        terminal.tmux("resize-window", "-x", columns, "-y", rows)
        wait_for(lambda: "choose" in "".join(terminal.wait_for()[rows - 1:]))
    terminal.press("Down", "Down", "Enter")
    screen = "\n".join(terminal.wait_for("node 1", "search-index.service", "job 4127"))
    assert "postgresql" not in screen
    terminal.press("Enter")
    terminal.wait_for("attribution.detail.enabled")
    terminal.press("q")
    terminal.wait_for("ended 0")


@needs_root
def test_without_ibs_it_drills_down_to_a_symbol_and_keeps_names_inert(start, terminal, cgroups,
                                                                      tmp_path):
    agent = start(with_password(tmp_path), headers=ALICE,
                  config="collectors: {ibs: {backend: off}, samplers: [cpu-clock]}\n"
                  "attribution: {detail: {enabled: true}, cgroups: {limit: 500}}")
    for _ in range(4):
        cgroups.start("\x1b[2Jdb", WORKLOAD, "mix", 60, "\x1b]0;title\a")
    terminal.run_top(agent.url.replace("//", ALICE_IN_URL))
    terminal.wait_for("Memory is not being sampled", r"\x1b[2Jdb")
    rows = [line for line in terminal.enter_groups(r"\x1b[2Jdb") if "% " in line]
    terminal.press(*["Down"] * [r"\x1b[2Jdb" in row for row in rows].index(True), "Enter")
    terminal.wait_for("Processes", r"\x1b]0;title\x07")
    terminal.press("Enter")
    terminal.wait_for("Symbols", "hot_function in workload")
    assert agent.stop() == 0
    terminal.wait_for("connect")


def test_its_figures_and_its_ranking_are_of_one_sampler(start, terminal, tmp_path):
    """The first sampler sees only the kernel in one group, the second only a user in another."""
    fields = make.IDENTIFIER | make.TIME | 1 << 21
    records = [make.record(19, make.words(1) + b"/first.service\0\0"),
               make.record(19, make.words(2) + b"/second.service\0")]
    records += [make.record(9, make.words(event, step * 10 ** 7, event), misc=event)
                for step in range(1, 101) for event in (1, 2)]
    (tmp_path / "perf.data").write_bytes(make.perf_file(
        records, [make.attr(kind=1, config=config, fields=fields) for config in (0, 2)]))
    terminal.run_top(start("--replay", tmp_path / "perf.data", "--replay.loop").url)
    lines = terminal.wait_for("first.service", "kernel")
    assert "second.service" not in "\n".join(lines)
    assert next(line for line in lines if line.startswith(" all")).endswith("100.0%")


def test_it_steps_through_past_minutes_and_needs_no_password_on_the_host(start, terminal, tmp_path):
    first = int(time.time()) // 60 * 60 - 2 * 3600
    make_history(tmp_path / "history", first, 10)
    agent = start(with_password(tmp_path), headers=ALICE,
                  config=f"storage: {{path: {tmp_path}/history}}")
    agent.wait_for_windows(3)
    terminal.run_top(agent.control)
    terminal.wait_for("· now", "Groups")
    terminal.press("[", "[")  # the agent may have started in the minute before this one
    terminal.wait_for("Nothing is held for this minute")
    terminal.press("{", "{", "{", "]", "]")
    minute = [f"--start={first + 120}", f"--end={first + 180}", tmp_path / "history"]
    group = answer("--by=cgroup", *minute)["rows"][0]
    terminal.wait_for(time.strftime("%Y-%m-%d %H:%M to", time.gmtime(first + 120)), "DRAM/s",
                      f"{group['share']:.1%}", group["name"])
    terminal.enter_groups(f"{group['share']:.1%}", group["name"])
    terminal.press("Enter")
    terminal.wait_for("Processes", f"› {group['name']}", "server-")
    terminal.press("n")
    terminal.wait_for("· now")


def test_keys_that_are_typed_ahead_act_on_the_rows_that_come(start, terminal):
    terminal.run_top(start("--replay", DEMO, "--replay.loop").url)
    terminal.wait_for("postgresql.service")
    terminal.press("Enter", "Down", "Enter")
    terminal.wait_for("Processes", "attribution.detail.enabled")


def test_it_shows_the_findings(start, terminal):
    agent = start("--replay", DEMO, "--replay.loop")
    agent.wait_for_windows(30)
    finding = wait_for(lambda: ask("explain", agent.control)["findings"], 60)[0]
    terminal.run_top(agent.control)
    terminal.wait_for("(f): ")
    terminal.press("f")
    terminal.wait_for(finding["name"], "Fixing this saves at most", "Fix: ")


@needs_root
def test_with_no_agent_it_samples_by_itself_and_leaves_nothing_behind(terminal, tmp_path, cgroups):
    def leftovers():
        return set(pathlib.Path("/tmp").glob("ibs_exporter-top.*")) - before

    before = set(pathlib.Path("/tmp").glob("ibs_exporter-top.*"))
    cgroups.start("busy", WORKLOAD, "mix", 60)
    terminal.run_top(f"--control.socket={tmp_path}/none")
    terminal.wait_for("sampling by itself", "busy")
    [folder] = leftovers()
    terminal.press("q")
    terminal.wait_for("ended 0")
    assert not leftovers() and subprocess.run(["pgrep", "-f", str(folder)]).returncode == 1


def test_it_needs_a_terminal():
    result = run("top")
    assert result.returncode == 2 and "needs a terminal" in result.stderr
