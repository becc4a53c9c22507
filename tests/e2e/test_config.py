import re
import socket

import pytest

from tests.support.agent import CAPPED, ROOT, run

CLEAN = """\
window: 2s
labels:
  rack: r12
  zone: "Zürich"
cpus: 0-3,8
collectors:
  ibs:
    backend: off
    op:
      period: 2000000
    fetch:
      enabled: true
      period: 2000000
"""
ANCHORS = """\
x-unit: &unit {period: 2000000, enabled: false}
window: 2s
labels: {zone: Zürich, rack: r12}
cpus: 0-3,8
collectors:
  ibs:
    backend: off
    op: &op {<<: *unit, enabled: true}
    fetch: {<<: [*op, *unit]}
"""
SAME_AS_CLEAN = {
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16-be": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "document marks": f"%YAML 1.1\n---\n{CLEAN}...\n---\n".encode(),
    "no final newline": CLEAN.strip().encode(),
    "anchors": ANCHORS.encode(),
    "empty sections": (CLEAN + "  samplers:\nweb:\nhistory: {}\nmetrics: ~\n").encode(),
    **{new: CLEAN.replace(old, new).encode() for old, new in (
        ("true", "Yes"), ("true", "'ON'"), ("2s", "2000ms"), ("2s", "1s 1000ms"), ("2s", "2.0 s"),
        ("2000000", "2_000_000"), ("2000000", '"2000000"'), ("2000000", "2e+06"),
        ("2000000", "!!int 0x1e8480"), ("off", "false"), ("off", "Off"), ("0-3,8", "[8, 0-2, 3]"),
        ("0-3,8", "0-3, 8  # fast ones"))},
}


@pytest.fixture
def check(tmp_path):
    def check_config(content):
        path = tmp_path / "a.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return run("check-config", "a.yaml", cwd=tmp_path)
    return check_config


def test_the_canonical_form_has_the_values_and_loads_to_itself(check):
    result = check(CLEAN)
    assert result.returncode == 0
    for line in ("window: 2s", 'labels: {rack: "r12", zone: "Zürich"}', 'cpus: "0-3,8"',
                 "    backend: off", "      period: 2000000", "  max_size: 4MiB"):
        assert line in result.stdout.splitlines()
    assert check(result.stdout).stdout == result.stdout


def test_the_example_has_every_key_at_its_default(check):
    example = (ROOT / "config/ibs_exporter.yaml").read_text()
    defaults = check("").stdout
    assert check(example).stdout == defaults
    assert re.findall(r"(?m)^ *\w+:", example) == re.findall(r"(?m)^ *\w+:", defaults)


@pytest.mark.parametrize("name", SAME_AS_CLEAN)
def test_files_as_people_write_them(check, name):
    assert check(SAME_AS_CLEAN[name]).stdout == check(CLEAN).stdout


@pytest.mark.parametrize("content, line, cause", [
    ("\nwindw: 1s", 2, 'did you mean "window"?'),
    ("collectors:\n  ibs:\n    op:\n      perod: 1", 4, 'did you mean "period"?'),
    ("collectors:\n  ibs:\n  backend: off", 3, "collectors.ibs.backend? Check the indentation"),
    ("web.listen: []", 1, "its own line"),
    ("window: 1s\ncpus: all\nwindow: 2s", 3, 'repeated key "window", first on line 1'),
    ("history:\n\tduration: 1m", 2, "tab"),
    ("collectors:\n  ibs:\n    op: {period: 9999}", 3, "too small; use 10000 to"),
    ("collectors: {ibs: {op: {period: -20000}}}", 1, "whole number"),
    ("collectors: {ibs: {op: {period: 20000.5}}}", 1, "whole number"),
    ("collectors: {ibs: {op: {period: 18446744073709571616}}}", 1, "whole number"),
    ("collectors: {ibs: {op: {min_load_latency: 100}}}", 1, "use 0, or 128 to 2048"),
    ("collectors: {ibs: {op: {enabled: maybe}}}", 1, "true or false"),
    ("collectors: {ibs: off}", 1, 'collectors.ibs: expected keys with values, such as "backend'),
    ("collectors: {samplers: [cycels]}", 1, 'the nearest: cycles,'),
    ("collectors: {samplers: [cycles, cycles]}", 1, "twice"),
    ("window: 5", 1, "with its unit"),
    ("window: 2m", 1, "use 100ms to 1m"),
    ("window:1s", 1, "expected keys with values"),
    ("cpus: 3-1", 1, "0-63,128"),
    ("labels: {cpu_node: a}", 1, "reserved"),
    ("labels: {my-label: a}", 1, "letters, digits"),
    ("labels: {a: {{ rack }}}", 1, "template"),
    ('labels: {a: "x\\0y"}', 1, "NUL"),
    ("web: {listen: [localhost]}", 1, "HOST:PORT"),
    ("web:\n  listen: [::1]:9100", 2, "quotes"),
    ("window: !vault x", 1, "unknown tag"),
    ("window: 1s\n---\ncpus: all", 3, "second document"),
    ("```yaml\nwindow: 1s\n```", 1, "Markdown"),
    ("window:\u00a01s\ncpus: all".encode(), 2, "line 1 has a no-break space"),
    ("push: [{endpoint: 'http://a:secret@b:1'}]", 1, "put them in a headers_file"),
    ("push:\n- {endpoint: 'http://a:1', tls: {ca_file: a}}", 2, "write https://"),
    ("push: [{endpoint: 'http://a:1', interval: 1s}]", 1, "unknown key"),
    ("otlp: [{interval: 1s}]", 1, "needs an endpoint"),
    ("otlp: [{endpoint: 'a:4318'}]", 1, "expected a URL"),
    ("window: *nowhere", 1, "no anchor"),
    (b"window: 1s\nlabels: {a: Z\xfcrich}", 2, "UTF-8"),
])
def test_a_bad_file_is_exit_2_with_the_line_and_the_cause(check, content, line, cause):
    result = check(content)
    assert (result.returncode, result.stdout) == (2, "") and "secret" not in result.stderr
    assert re.fullmatch(rf"a\.yaml:{line}:\d+: .*{re.escape(cause)}.*\n", result.stderr)


HOSTILE = {
    "large": ("#" * 1024 * 1024 + "\n", "1 MiB"),
    "brackets": ("[" * 1000000, "32 levels"),
    "indented": ("- " * 500000, "32 levels"),
    "deep aliases": ("x-0: &a0 []\n" + "".join(
        f"x-{i + 1}: &a{i + 1} [*a{i}]\n" for i in range(40)), "32 levels"),
    "loop": ("labels: &x {<<: *x}", "loop"),
    "explosion": ("x-0: &a0 [a, a]\n" + "".join(
        f"x-{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(12)), "aliases expanded"),
    "many keys": ("".join(f"x-{i:06}: 1\n" for i in range(80000)), "2048 keys"),
    "long value": ("window: " + "1" * 20000, "16384 bytes"),
    "labels": ("labels: {%s}" % ",".join(f"a{i}: b" for i in range(33)), "limit of 32"),
    "rules": ("attribution: {cgroups: {rules: [%s]}}" % ("{match: a}," * 65), "limit of 64"),
    "counters": ("collectors: {counters: [%s]}" % ",".join(f"r{i}" for i in range(65)), "64"),
    "pushes": ("push: [%s]" % ("{endpoint: 'http://a:1'}," * 9), "limit of 8"),
    "directives": ("".join(f"%TAG !{i}! a\n" for i in range(60000)) + "---\n", "directives"),
}


@pytest.mark.parametrize("name", HOSTILE)
def test_a_file_past_a_limit_is_refused_under_a_cap_on_memory_and_time(tmp_path, name):
    (tmp_path / "a.yaml").write_text(HOSTILE[name][0])
    result = run("check-config", tmp_path / "a.yaml", prefix=CAPPED)
    assert result.returncode == 2 and HOSTILE[name][1] in result.stderr


def test_standard_input_need_not_be_a_file_that_we_could_open():
    near, far = socket.socketpair()
    with near, far:
        far.sendall(b"window: 7s")
        far.shutdown(socket.SHUT_WR)
        assert "window: 7s" in run("check-config", "-", stdin=near).stdout


def test_an_endless_file_is_refused():
    assert "1 MiB" in run("check-config", "/dev/zero", prefix=CAPPED).stderr


def test_the_agent_refuses_a_bad_file_and_flags_beat_a_good_one(tmp_path, start):
    (tmp_path / "a.yaml").write_text("\nwindw: 1s")
    result = run(f"--config.file={tmp_path}/a.yaml")
    assert result.returncode == 2 and "a.yaml:2:1: unknown key" in result.stderr
    assert len(start(config='web: {listen: ["127.0.0.1:1", "127.0.0.1:2"]}').addresses()) == 1


@pytest.mark.parametrize("word", ["off", "false", '""'])
def test_a_path_that_is_off_is_no_file_name(word):
    text = f"control: {{socket: {word}}}\nattribution: {{cgroups: {{pod_logs: {word}}}}}"
    printed = run("check-config", "-", input=text).stdout
    assert 'socket: ""' in printed and 'pod_logs: ""' in printed
