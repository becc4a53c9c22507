"""Every source of function names, live and in recordings. A name is right, or it is an address."""

import json
import os
import pathlib
import re
import subprocess
import sys
import time

import pytest

from tests.support import recordings as make
from tests.support.agent import CAPPED, background, needs_root, run, tool, wait_for
from tests.support.names import (CLOCK, PROGRAMS, SAMPLED, ask, by_perf, heaviest, live, record,
                                 report, samples_by, shell)
from tests.support.pki import ALICE, with_password

pytestmark = needs_root

BUILD_SPIN = "cc -g -O1 -pthread -o spin $P/spin.c"
SPLIT = f"{BUILD_SPIN} && objcopy --only-keep-debug spin spin.debug && strip spin"


@pytest.fixture
def start_agent(start, tmp_path):
    return lambda: start(with_password(tmp_path), config=SAMPLED % (CLOCK, 0), headers=ALICE)


def build_id(folder, name):
    return re.search(r"Build ID: (\w+)", shell(folder, f"readelf -n {name}"))[1]


@pytest.mark.parametrize("build", [
    f"{SPLIT} && objcopy --add-gnu-debuglink=spin.debug spin",
    f"{SPLIT} && objcopy --add-gnu-debuglink=spin.debug spin && "
    "mkdir -p .debug && mv *.debug .debug",
    f"{SPLIT} && objcopy -R .note.gnu.build-id --add-gnu-debuglink=spin.debug spin",
    f"{SPLIT} && objcopy -S -K spinning spin.debug mini && xz mini && "
    "objcopy --add-section .gnu_debugdata=mini.xz spin",
    f"{BUILD_SPIN} -no-pie", f"{BUILD_SPIN} -static", f"{BUILD_SPIN} -Wl,-z,noseparate-code"],
    ids=["link", "link_in_folder", "link_by_checksum", "mini", "no_pie", "static", "one_segment"])
def test_a_program_is_named_however_it_was_built(tmp_path, build):
    tool("xz")
    shell(tmp_path, build)
    record(tmp_path, "./spin 0.1", "-N -e cpu-clock")
    assert heaviest(report(tmp_path, "--by=symbol")["rows"]) == "spinning"


def test_a_debug_file_of_another_build_is_not_believed_and_the_offset_is_right(tmp_path):
    shell(tmp_path, f"{SPLIT} && mv spin.debug right && {BUILD_SPIN} -DSPINNING=other -o spin.debug"
                    " && objcopy --add-gnu-debuglink=spin.debug spin")
    record(tmp_path, "./spin 0.1", "-N -e cpu-clock")
    answer = report(tmp_path, "--by=symbol")
    row = answer["rows"][0]
    assert (row["symbol"], row["build_id"]) == \
        (f"spin+{row['code_offset']:#x}", build_id(tmp_path, "spin"))
    assert shell(tmp_path, f"addr2line -fe right {row['code_offset']:#x}").split()[0] == "spinning"
    assert "install its debug symbols" in str(answer["warnings"])


def test_a_symbol_without_a_size_and_a_stub_take_no_neighbours_code(tmp_path):
    (tmp_path / "tiny.c").write_text("int tiny(int n) { return n + 1; }")
    (tmp_path / "main.c").write_text("""int tiny(int);
        __asm__(".globl marker; .type marker, @function; marker: ret");
        int main(void) { int n = 0; while (n < 100000000) n = tiny(n); }""")
    shell(tmp_path, "cc -O1 -shared -fPIC -o libtiny.so tiny.c && cc -O1 -o main main.c -L. -ltiny "
                    "-Wl,-rpath,$PWD && objcopy -N main main")
    record(tmp_path, "./main")
    rows = [row for row in report(tmp_path, "--by=symbol")["rows"]
            if row["object"].endswith("main")]
    assert {re.sub("0x.*", "", row["symbol"]) for row in rows if row["samples"] > 3} == \
        {"tiny@plt", "main+"}


@pytest.mark.parametrize("mangling", ["", "-C symbol-mangling-version=v0"])
def test_rust_is_demangled(tmp_path, mangling):
    shell(tmp_path, f"{tool('rustc')} -O {mangling} $P/shop.rs")
    record(tmp_path, "./shop")
    assert heaviest(report(tmp_path, "--by=symbol")["rows"]) == \
        "<shop::Basket<u64> as shop::Price>::total"


def test_a_program_that_is_gone_is_found_in_perfs_cache_or_under_symfs_but_no_other_build(tmp_path):
    shell(tmp_path, BUILD_SPIN)
    record(tmp_path, "./spin 0.1")
    shell(tmp_path, f"mkdir -p root$PWD && mv spin root$PWD && {BUILD_SPIN} -DSPINNING=other")
    answer = report(tmp_path, "--by=symbol")
    assert heaviest(answer["rows"]).startswith("spin+0x") and "--symfs" in str(answer["warnings"])
    assert heaviest(report(tmp_path, "--by=symbol", home=tmp_path)["rows"]) == "spinning"
    assert heaviest(report(tmp_path, "--by=symbol", f"--symfs={tmp_path}/root")["rows"]) == \
        "spinning"


@pytest.mark.parametrize("how, options, symbol", [
    ("thread", "", "spinning"), ("mappings", "", "spinning"), ("clock", "", "time"),
    ("huge", "-DON_HUGE_PAGE -no-pie", "spinning"), ("huge", "-DON_HUGE_PAGE", "spinning")])
@pytest.mark.parametrize("is_older", [False, True], ids=["by_records", "by_procfs"])
def test_a_process_is_named_as_it_is(start_agent, tmp_path, how, options, symbol, is_older):
    shell(tmp_path, f"{BUILD_SPIN} {options}")
    agent = None if is_older else start_agent()
    with background(tmp_path / "spin", 100, how) as process:
        agent = agent or start_agent()
        assert symbol in dict(samples_by(live(agent, 200, pid=process.pid)["rows"]).most_common(3))


def test_processes_of_20_ms_are_named_in_a_container_too(start_agent, cgroups, tmp_path):
    shell(tmp_path, f"{BUILD_SPIN} && mkdir inside")
    agent = start_agent()
    cgroups.start("it", "unshare", "-m", "sh", "-c",
                  f"""cd {tmp_path} && mount -t tmpfs none inside &&
        cp spin inside && while :; do inside/spin 0.02; done""")
    rows = [row for row in live(agent, 600, cgroup=cgroups.root)["rows"]
            if row["object"] != "[kernel]"]
    assert samples_by(rows)["spinning"] > 0.8 * sum(samples_by(rows).values())


def test_a_program_that_is_overwritten_does_not_rename_its_last_run(start, cgroups, tmp_path):
    shell(tmp_path, f"{BUILD_SPIN} && cc -O1 -DSPINNING=spinnina -pthread -o other $P/spin.c")
    agent = start(with_password(tmp_path), config="window: 1s\n" + SAMPLED % (CLOCK, 0),
                  headers=ALICE)
    first = cgroups.start("it", tmp_path / "spin", 0.05)
    first.wait()
    time.sleep(0.02)  # a file's times are coarse
    (tmp_path / "spin").write_bytes((tmp_path / "other").read_bytes())
    assert heaviest(live(agent, pid=cgroups.start("it", tmp_path / "spin", 60).pid)["rows"]) == \
        "spinnina"
    assert "spinnina" not in samples_by(live(agent, 1, pid=first.pid)["rows"])


def test_a_tenant_who_claims_anothers_build_id_renames_nothing(start_agent, cgroups, tmp_path):
    claim = f"-Wl,--build-id=0x{'ab' * 20}"
    shell(tmp_path,
          f"{BUILD_SPIN} {claim} -DSPINNING=impostor && mv spin first && {BUILD_SPIN} {claim}")
    agent = start_agent()
    for program, symbol in (("first", "impostor"), ("spin", "spinning")):
        process = cgroups.start(program, tmp_path / program, 60)
        assert heaviest(live(agent, pid=process.pid)["rows"]) == symbol


@pytest.mark.parametrize("is_inside", [True, False])
def test_a_debug_file_counts_inside_a_container_and_no_link_leads_out(start_agent, cgroups,
                                                                      tmp_path,
                                                                      is_inside):
    shell(tmp_path, SPLIT.replace("-O1", "-O1 -static"))
    identity = build_id(tmp_path, "spin")
    link = tmp_path / f"root/usr/lib/debug/.build-id/{identity[:2]}/{identity[2:]}.debug"
    link.parent.mkdir(parents=True)
    link.symlink_to(f"/../..{tmp_path}/spin.debug")
    shell(tmp_path, "mv spin root" + " && mkdir -p root$PWD && mv spin.debug root$PWD" * is_inside)
    agent = start_agent()
    process = cgroups.start("it", "chroot", tmp_path / "root", "/spin", 60)
    assert re.fullmatch("spinning" if is_inside else r"spin\+0x\w+",
                        heaviest(live(agent, pid=process.pid)["rows"]))


def test_bpf_programs_from_before_and_after_the_start_have_their_own_names(start_agent, tmp_path):
    shell(tmp_path, "cc -O1 -o bpf $P/bpf_spin.c")
    agent = None
    for name in ("earlier", "later"):
        with background(tmp_path / "bpf", name, stdout=subprocess.PIPE) as process:
            process.stdout.readline()
            if name not in pathlib.Path("/proc/kallsyms").read_text():
                pytest.skip("this kernel does not list BPF programs")
            agent = agent or start_agent()
            rows = [row for row in live(agent, 200, pid=process.pid)["rows"]
                    if row["object"] == "[bpf]"]
            assert name in {row["symbol"].split("_")[-1] for row in rows}
            assert name == "earlier" or "earlier" not in str(rows)


RUNTIMES = {
    "node": ("node --no-turbo-inlining {} {}/hot.js {}", "--perf-basic-prof", "--perf-basic-prof"),
    "java": ("java -XX:-Inline -XX:+UnlockDiagnosticVMOptions {} {}/Hot.java {}",
             "-XX:+DumpPerfMapAtExit", "Compiler.perfmap")}


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_generated_code_is_named_as_perf_names_it_or_the_flag_is_given(tmp_path, runtime):
    tool(runtime)
    command, flag, hint = RUNTIMES[runtime]
    record(tmp_path, command.format(flag, PROGRAMS, 1500), "-N -e cpu-clock -c 2000000")
    pid = report(tmp_path, "--by=process")["rows"][0]["pid"]
    try:
        ours, theirs = samples_by(report(tmp_path, "--by=symbol")["rows"]), by_perf(tmp_path)
    finally:
        os.remove(f"/tmp/perf-{pid}.map")
    hot = [name for name, _ in theirs.most_common() if re.search("first|second", name)][:2]
    assert len(hot) == 2 and [ours[name] for name in hot] == [theirs[name] for name in hot]
    assert hint in str(report(tmp_path, "--by=symbol")["warnings"])


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_stat_reads_a_perf_map_after_its_process_has_ended(tmp_path, runtime):
    tool(runtime)
    command, flag, _ = RUNTIMES[runtime]
    answer = json.loads(run("stat", "--by=symbol", "--format=json", "--output=-", "--",
                            *command.format(flag, PROGRAMS, 300).split(), cwd=tmp_path).stdout)
    os.remove(f"/tmp/perf-{answer['pid']}.map")
    names = samples_by(row for row in answer["rows"] if row["object"] == "[anonymous]")
    assert any("first" in name for name in names) and names.most_common(1)[0][0] != "[unknown]"


def test_in_a_recording_one_path_is_not_taken_for_one_file(tmp_path):
    shell(tmp_path, f"{BUILD_SPIN} -DSPINNING=other && mv spin other && {BUILD_SPIN}")
    record(tmp_path, "sh -c './spin 0.1; mv other spin; ./spin 0.1'", "-N -e cpu-clock")
    counts = samples_by(report(tmp_path, "--by=symbol")["rows"])
    assert "spinning" not in counts and 0.3 < counts["other"] / sum(counts.values()) < 0.7


def test_without_build_ids_a_new_file_is_not_believed_and_a_copy_only_with_a_warning(tmp_path):
    shell(tmp_path, BUILD_SPIN)
    if subprocess.run(["sh", "-c", "lsattr -v spin"], cwd=tmp_path, capture_output=True).returncode:
        pytest.skip("lsattr is missing, or this file system does not count an inode's uses")
    record(tmp_path, "./spin 0.1", "-N -B -e cpu-clock")
    shell(tmp_path, f"mkdir -p root$PWD && cp spin root$PWD && {BUILD_SPIN} -DSPINNING=other && "
                    "touch perf.data")
    assert heaviest(report(tmp_path, "--by=symbol")["rows"]).startswith("spin+0x")
    answer = report(tmp_path, "--by=symbol", f"--symfs={tmp_path}/root")
    assert heaviest(answer["rows"]) == "spinning" and "--buildid-mmap" in str(answer["warnings"])


GENERATOR = """
import ctypes, mmap, os, sys
code = mmap.mmap(-1, 4096, mmap.MAP_PRIVATE, prot=7)
code.write(b"\\xeb\\xfe")
address = ctypes.addressof(ctypes.c_char.from_buffer(code))
path = f"/tmp/perf-{os.getpid()}.map"
open(path, "w").write(f"{address:x} 40 replaced\\r\\n"
                      f"0x{address:x} 0x2 new code\\r\\n{address:x} 2 cut")
os.chown(path, int(sys.argv[1]), -1)
ctypes.CFUNCTYPE(None)(address)()
"""


@pytest.mark.parametrize("owner, symbol", [(0, "new code"), (1234, "[unknown]")])
def test_a_perf_map_is_read_in_the_container_if_its_user_owns_it(start_agent, cgroups, owner,
                                                                 symbol):
    agent = start_agent()
    cgroups.start("it", "unshare", "-mpf", "--kill-child", "sh", "-c",
                  'mount -t tmpfs none /tmp && exec "$@"', "-", sys.executable, "-c", GENERATOR,
                  owner)
    rows = wait_for(lambda: [row for row in ask(agent, by="symbol", cgroup=cgroups.root)["rows"]
                             if row["object"] == "[anonymous]" and row["samples"] > 50], 60)
    assert rows[0]["symbol"] == symbol and "code_offset" not in rows[0]


def test_the_40000th_process_of_a_recording_is_named(tmp_path):
    shell(tmp_path, BUILD_SPIN)
    offset = int(re.search(r"(\w+) t spinning", shell(tmp_path, "nm spin"))[1], 16)
    (tmp_path / "perf.data").write_bytes(make.samples_in(tmp_path / "spin", [offset], 40000))
    assert heaviest(report(tmp_path, "--by=symbol")["rows"]) == "spinning"


@pytest.mark.parametrize("section", [".symtab", ".strtab", ".debug_info", ".debug_line"])
def test_a_damaged_file_costs_only_its_own_names(tmp_path, section):
    shell(tmp_path, f"{BUILD_SPIN} -DSPINNING=harmed && mv spin victim && {BUILD_SPIN}")
    record(tmp_path, "sh -c './victim 0.05; ./spin 0.1'", "-N -e cpu-clock")
    start, size = (int(number, 16) for number in re.search(
        rf" {section} +\w+ +\w+ (\w+) (\w+)", shell(tmp_path, "readelf -SW victim")).groups())
    with open(tmp_path / "victim", "r+b") as file:
        file.seek(start + 12)
        file.write(b"\xfe" * (size - 12))
    result = run("report", "--by=line", tmp_path / "perf.data", prefix=CAPPED)
    assert re.search(r"spin.c:\d+  spinning in spin", result.stdout), result.stderr


def test_the_reader_is_confined_and_soon_gives_its_memory_back(start_agent):
    agent = start_agent()

    def read_reader():
        for pid in agent.descendants("ibs_symbols"):
            try:
                return pid, pathlib.Path(f"/proc/{pid}/status").read_text()
            except OSError:
                pass

    with background("sh", "-c", "while :; do :; done"):
        pid, status = wait_for(read_reader)
    assert re.search(r"CapPrm:\t0+\n", status) and "NoNewPrivs:\t1" in status
    wait_for(lambda: pid not in agent.descendants("ibs_symbols"), 60)
