"""The manual's commands, as a reader would type them. `./dev docs` pastes their output in anew."""

import os
import re
import shlex
import subprocess

import pytest

from tests.support.agent import BINARY, IS_SANITIZED, ROOT, needs_perf, run, tool
from tests.support.fleet import make_archive

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
SESSION = re.compile(r"(?ms)^```console\n(.*?)^```")
NIGHT = 1_772_330_400


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    """In a folder with the demo, and with the modelled fleet of docs/fleet.md."""
    folder = tmp_path_factory.mktemp("clone")
    for name in ("demo", "deploy"):
        (folder / name).symlink_to(ROOT / name)
    (folder / "archive").mkdir()
    make_archive(folder / "archive", NIGHT, 90, {
        "db-1": dict(nodes=2, pods=6, loads=600), "db-2": dict(nodes=4, pods=6, loads=900),
        "web-1": dict(nodes=1, pods=2, loads=100)})

    def type_in(line):
        return subprocess.run(
            ["bash", "-c", line.replace("./dev run", "ibs_exporter")], cwd=folder, text=True,
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=120,
            env={**os.environ, "TZ": "UTC", "PATH": f"{BINARY.parent}:{os.environ['PATH']}"})
    return type_in


@pytest.mark.parametrize("page", [page for page in PAGES if SESSION.search(page.read_text())],
                         ids=lambda page: page.name)
def test_each_command_prints_what_the_page_shows(shell, page):
    def replay(session):
        lines = re.findall(r"(?m)^\$ ((?:.*\\\n)*.*)", session[1])
        results = [shell(line) for line in lines]
        assert lines and not any(result.returncode for result in results), results
        return "```console\n" + "".join(f"$ {line}\n{result.stdout}"
                                        for line, result in zip(lines, results)) + "```"

    real = SESSION.sub(replay, page.read_text())
    if os.environ.get("IBS_PIN"):
        page.write_text(real)
    assert page.read_text() == real


def flags_are_taken(line):
    words = shlex.split(re.split(r" [|>] | -- ", line)[0], comments=True)
    words = words[words.index("run" if "./dev" in words else "ibs_exporter") + 1:]
    return run(*words, "--help").returncode == 0


def test_commands_that_need_a_host_of_their_own_have_flags_that_exist():
    lines = [line for page in PAGES
             for block in re.findall(r"(?ms)^ *```sh\n(.*?)^ *```", page.read_text())
             for line in block.replace("\\\n", "").splitlines()
             if re.match(r" *(sudo )?(ibs_exporter|\./dev run)\b", line)]
    for command in ["", *re.findall(r"(?m)^  ([a-z][\w-]*)", run("--help").stdout)]:
        examples = re.findall(r"(?m)^  \$ (.*)", run(*command.split(), "--help").stdout)
        assert examples and all(f"ibs_exporter {command}".strip() in one for one in examples)
        lines += examples
    assert len(lines) > 50 and [line for line in lines if not flags_are_taken(line)] == []
    assert not flags_are_taken("ibs_exporter report --no-such-flag")


def test_every_link_leads_somewhere():
    def anchors(page):
        return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
                for title in re.findall(r"(?m)^#+ (.*)", page.read_text())}

    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists() and (not anchor or anchor in anchors(target)), (page, path,
                                                                                   anchor)
    assert [page.name for page in PAGES[1:] if f"{page.name})" not in PAGES[0].read_text()] == []


@needs_perf
@pytest.mark.skipif(IS_SANITIZED, reason="other tests name a JVM's code under the sanitizers")
def test_the_guide_to_a_jvm_finds_the_method_that_it_names(shell):
    tool("java")
    text = (ROOT / "docs/jvm.md").read_text()
    line, shown = re.search(r"(?ms)^```sh\nsudo (ibs_exporter stat.*?)```.*?```text\n(.*?)```",
                            text).groups()
    result = shell(line)

    def first_name(output):
        return re.search(r"symbol\n.*?%.*?\d  (\w.*?) in ", output)[1]

    for pid in set(re.findall(r"java \(pid (\d+)\)", result.stdout)):
        os.remove(f"/tmp/perf-{pid}.map")
    assert result.returncode == 0 and first_name(result.stdout) == first_name(shown), result.stdout
