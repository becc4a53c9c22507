import csv
import json
import os
import pty
import signal
import subprocess
import time

import pytest

from tests.support import recordings as make
from tests.support.agent import (BINARY, CAPPED, ROOT, burning, data_file, needs_perf, run, tool,
                                 wait_for)
from tests.support.metrics import Metrics
from tests.support.prometheus import assert_promtool_is_silent
from tests.support.recordings import GIB, op_sample, perf_file, perf_pipe, record, words
from tests.support.truth import expected_counts, read_truth, without_modes

SAMPLES = [op_sample(cpu=0), op_sample(cpu=3, data2=0x13, latency=500),
           op_sample(cpu=3, physical=GIB + 8)] * 5


def report(*files, **options):
    result = run("report", "--format=prometheus", *files, text=False, **options)
    assert result.returncode == 0, result.stderr
    metrics = Metrics(result.stdout.decode())
    metrics.warnings = result.stderr.decode()
    return metrics


@pytest.fixture
def save(tmp_path):
    def save_file(content):
        path = tmp_path / f"file{len(list(tmp_path.iterdir()))}"
        path.write_bytes(content)
        return path
    return save_file


def matrix(metrics):
    return {(labels["cpu_node"], labels["mem_node"], labels["locality"]): value / 1e6
            for labels, value in metrics.select("ibs_numa_loads_total") if value}


def test_public_recordings():
    table = data_file("recordings/expected.tsv")
    rows = list(csv.DictReader(table.open(), delimiter="\t"))
    assert rows
    for row in rows:
        metrics = report(table.parent / row["file"])
        count = metrics.sum("ibs_samples_total")
        assert count == int(row["samples"]) if row["samples"].isdigit() else count > 0
        memory = [f"{op}:{source}={count:.0f}" for op in ("load", "store", "prefetch")
                  for source, count in
                  sorted(metrics.by("ibs_memory_samples_total", "source", op=op).items()) if count]
        assert (",".join(memory) or "-") == row["memory_samples"]
        assert "warning" not in metrics.warnings and not metrics.sum("ibs_samples_invalid_total")
        assert_promtool_is_silent(metrics.text)


@pytest.mark.parametrize("generation", ["zen2", "zen3", "zen4"])
def test_modelled_recordings_give_their_truth(generation):
    truth = read_truth(data_file(f"modelled/{generation}.truth.tsv"))
    counts = report(data_file(f"modelled/{generation}.perf.data")).counts()
    assert without_modes(counts) == without_modes(expected_counts(truth, generation))


def test_modelled_traces_give_their_truth():
    truth = read_truth(data_file("modelled/zen2.toolkit.truth.tsv"))
    metrics = report(data_file("modelled/zen2.toolkit-op.trace"),
                     data_file("modelled/zen2.toolkit-fetch.trace"))
    assert without_modes(metrics.counts()) == without_modes(
        expected_counts(truth, "zen2", knows_nodes=False))


FORMS = {
    "file": perf_file(SAMPLES),
    "pipe": perf_pipe(SAMPLES),
    "short attributes": perf_file(SAMPLES, [make.attr(size=64)]),
    "long attributes": perf_pipe(SAMPLES, [make.attr(size=200)]),
    "zstd": perf_file(make.compressed(SAMPLES, 81)),
    "zstd 2": perf_pipe(make.compressed(SAMPLES, 83)),
    "payloads outside records": perf_file(
        [record(71, words(24)), b"\xff" * 24, record(66, words(8)), b"\xff" * 8,
         record(200, b"odd"), *SAMPLES]),
}


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_files_own_nodes(save, form, piped):
    metrics = report("-", input=FORMS[form]) if piped else report(save(FORMS[form]))
    assert matrix(metrics) == {("0", "0", "local"): 5, ("8", "0", "cross_socket"): 5,
                               ("8", "8", "local"): 5}
    assert metrics.warnings == "" or "AUX trace" in metrics.warnings and "payloads" in form


def test_files_add_up_and_none_lends_its_nodes_to_another(save):
    one_socket = perf_file(SAMPLES, features=make.machine(sockets=["0-3"]))
    metrics = report(save(one_socket), save(perf_file(SAMPLES, features={3: make.machine()[3]})),
                     save(make.trace(7)))
    assert matrix(metrics) == {("0", "0", "local"): 5, ("8", "0", "same_socket"): 5,
                               ("8", "8", "local"): 5,
                               ("unknown", "unknown", "unknown"): 15 + 7 * 0x101000 / 1e6}
    # A file that names no host may be of another.
    assert matrix(report(save(one_socket), save(perf_file(SAMPLES, features={})))) == {
        ("unknown", "unknown", "local"): 10, ("unknown", "unknown", "same_socket"): 5,
        ("unknown", "unknown", "unknown"): 15}
    assert metrics.sum("ibs_memory_samples_total", source="cxl") == 7


def test_what_a_file_cannot_tell_is_absent(save):
    old = [op_sample(data2=0x2, caps=0x3ff)]
    for features, hitm in ((make.machine("AuthenticAMD,23,49,0"), 1e6), ({}, None),
                           (make.machine("AuthenticAMD,25,1,0"), None)):
        assert report(save(perf_file(old, features=features))).sum("ibs_hitm_loads_total") == hitm


def test_precise_cycles_are_ibs_and_other_raw_payloads_are_not(save):
    def samplers(**attributes):
        content = perf_file(SAMPLES, [make.attr(config=0, **attributes)])
        return list(report(save(content)).by("ibs_samples_total", "sampler"))

    assert samplers(kind=0, precise=2) == ["ibs_op"]
    assert samplers(kind=0) == ["cycles"]
    assert samplers(kind=2) == ["type2/config=0/"]


def test_event_names_stay_text(save):
    samples = [record(9, words(event)) for event in (1, 2, 2, 9)]
    features = make.names(b'a"\n\x1b[2J\xff', "é" * 100)
    path = save(perf_file(samples, [make.attr(kind=4, fields=make.IDENTIFIER)] * 2, features))
    metrics = report(path)
    assert metrics.by("ibs_samples_total", "sampler") == {'a"\\x0a\\x1b[2J\\xff': 1, "é" * 63: 2}
    assert "1 samples belong to no event" in metrics.warnings
    assert "\x1b" not in run("report", path).stdout
    assert len(json.loads(run("report", "--format=json", path).stdout)["samplers"]) == 2


def test_losses_count_once_for_the_right_event(save):
    lost = record(2, words(1, 7, 10 ** 9, 3, 1))
    summary = record(13, words(9, 0, 0, 1))
    for read_format, tail, expected in ((0, [], 7), (make.FORMAT_LOST, [], 7),
                                        (make.FORMAT_LOST, [summary], 9)):
        attrs = [make.attr(read_format=read_format)]
        metrics = report(save(perf_file([lost, *SAMPLES, *tail], attrs)))
        assert metrics.by("ibs_samples_lost_total", "cpu_node") == {"0": 0, "8": expected}


@pytest.mark.parametrize("content, cut_off, count, warning", [
    (perf_file(SAMPLES, features={}), 5, 14, "cut: stopped at byte 1824"),
    (perf_file(SAMPLES), 5, 15, "cut or damaged"),
    (perf_pipe(SAMPLES), 113, 13, "cut: stopped at byte"),
    (perf_pipe(make.compressed(SAMPLES, 81)), 91, 14, "cut: stopped at byte"),
    (perf_file(SAMPLES, interrupted=True), 0, 15, "interrupted"),
    (perf_file([*SAMPLES[:4], bytes(8), *SAMPLES]), 0, 4, "damaged: stopped at byte 704"),
    (perf_file(SAMPLES, features={14: make.u32(2 ** 32 - 1)}), 0, 15, "topology is damaged"),
    (make.trace(9, command="x" * 300000), 1, 8, "cut: stopped at byte"),
], ids=range(8))
def test_a_cut_file_gives_its_whole_records_and_a_warning(save, content, cut_off, count, warning):
    metrics = report(save(content[:len(content) - cut_off]))
    assert metrics.sum("ibs_memory_samples_total", sampler="ibs_op") == count
    assert warning in metrics.warnings


@pytest.mark.parametrize("content, cause", [
    (b"", "empty"),
    (b"hello" * 100, "unknown format"),
    (b"\x1f\x8b\x08" + bytes(50), "compressed"),
    (b"2ELIFREP" + bytes(200), "byte order"),
    (perf_file(SAMPLES)[:150], "header is cut"),
    (perf_file(SAMPLES)[:16] + b"\xff" * 200, "header is cut or damaged"),
    (perf_file(SAMPLES, features={24: words(1)}), "--threads"),
    (perf_pipe([], attrs=[], features={}), "did perf fail"),
    (perf_pipe([], attrs=[make.attr()] * 5000), "limit of 4096 events"),
    (perf_file([record(9, words(i + 1)) for i in range(2000)],
               [make.attr(kind=2, config=i, fields=make.IDENTIFIER) for i in range(2000)]),
     "256 MiB"),
    (make.trace(1, version=2), "version 2"),
    (make.trace(1)[:100], "header is cut"),
    (make.trace(1).replace(b"\n", b"\r\n"), "as binary"),
], ids=range(13))
def test_an_unreadable_file_is_exit_1_with_the_cause(save, content, cause):
    result = run("report", save(content), prefix=CAPPED)
    assert (result.returncode, result.stdout) == (1, "") and cause in result.stderr


def test_a_directory_and_a_missing_file(tmp_path):
    for path, cause in ((tmp_path, "--threads"), (tmp_path / "none", "No such file")):
        result = run("report", path)
        assert result.returncode == 1 and cause in result.stderr


def record_with_perf(tmp_path, *options):
    with burning(0, 1):
        subprocess.run([tool("perf"), "record", "-q", "-N", "-B", "-a", "--synth=no",
                        "-c", "1000000", "-o", tmp_path / "data", *options, "--", "sleep", "0.3"],
                       check=True)
    return tmp_path / "data"


@needs_perf
@pytest.mark.parametrize("options", [[], ["-z"]])
def test_a_directory_of_threads_has_the_samples_that_perf_finds(tmp_path, options):
    path = record_with_perf(tmp_path, "-e", "cpu-clock", "--threads", *options)
    by_perf = subprocess.run(["perf", "script", "-F", "cpu", "-i", path], capture_output=True)
    assert report(path).sum("ibs_samples_total") == len(by_perf.stdout.splitlines()) > 100


@needs_perf
def test_an_event_that_only_its_leader_samples_is_named_as_left_out(tmp_path):
    metrics = report(record_with_perf(tmp_path, "-e", "{cpu-clock,page-faults}:S"))
    assert "page-faults is left out" in metrics.warnings and metrics.sum("ibs_samples_total")


def test_a_hardware_trace_is_named_as_left_out(save):
    trace = record(71, words(64, 0, 0, 0, 0)) + bytes(64)
    metrics = report(save(perf_file([trace, *SAMPLES])))
    assert "64 bytes of AUX trace" in metrics.warnings
    assert metrics.sum("ibs_samples_total") == len(SAMPLES)


@pytest.mark.parametrize("data3, is_measured", [(0x160081, True), (0x120081, False)])
def test_tlb_figures_are_absent_where_the_kernel_blanked_addresses(save, data3, is_measured):
    metrics = report(save(perf_file([op_sample(data3=data3, caps=0x81bff)] * 20,
                                    features=make.machine("AuthenticAMD,26,2,0"))))
    assert metrics.sum("ibs_load_latency_cycles_count") == 20e6
    for family in ("ibs_dtlb_lookups_total", "ibs_page_accesses_total",
                   "ibs_dtlb_refill_cycles_total"):
        assert bool(metrics.select(family)) == is_measured


def test_the_text_and_json_reports(save):
    path = save(perf_file(SAMPLES * 10))
    lines = [" ".join(line.split()) for line in run("report", path).stdout.splitlines()]
    for line in (f"{path}: perf.data from db-1, zen4, 4 CPUs in 2 nodes",
                 "local_dram 66.7% 7.5% 100 300 292 304 54.5% -", "from node 0 from node 8",
                 "on node 8 50.0% 500 50.0% 300", "cross_socket 33.3% 500"):
        assert line in lines
    remote = json.loads(run("report", "--format=json", path).stdout)["samplers"][0]["memory"][1]
    assert (remote["source"], remote["samples"], remote["latency_cycles"]["mean"]) == (
        "remote_dram", 50, 500)


def test_a_recordings_contended_line_has_its_offsets_and_nodes(save):
    path = save(perf_file([make.op_sample(cpu=2, data2=0x2, latency=200, physical=0x1008),
                           make.op_sample(cpu=0, data3=0x60002, physical=0x1020),
                           make.op_sample(cpu=0, data3=0x60002, physical=0x1040),
                           make.op_sample(latency=600, physical=0x2000)] * 5))
    lines = [" ".join(line.split()) for line in
             run("report", "--by=cacheline", path).stdout.splitlines()]
    assert lines[2] == "25.0% 5 200 0.0% - 100.0% line 0x1000: false sharing"
    assert "what the process had mapped" in lines[-1]
    assert sorted(lines[3:lines.index("")]) == [
        "read at +8 5 samples on node 8 [unknown] in [unknown] [unknown] (0)",
        "write at +32 5 samples on node 0 [unknown] in [unknown] [unknown] (0)"]


def test_a_slow_read_shows_progress_on_a_terminal():
    ours, theirs = pty.openpty()
    with subprocess.Popen([BINARY, "report", "-"], stdin=subprocess.PIPE,
                          stdout=subprocess.DEVNULL, stderr=theirs) as process:
        process.stdin.write(perf_pipe(SAMPLES * 1000))
        time.sleep(0.4)
        process.communicate(b"".join(SAMPLES * 1000))
    os.close(theirs)
    assert os.read(ours, 4096).startswith(b"\rreading: ")
    os.close(ours)


PERF = ["record", "-q", "-N", "-B"]
WORK = ["--", "sh", "-c", "i=0; while [ $i -lt 100000 ]; do i=$((i + 1)); done"]


def perf_periods(path):
    script = [tool("perf"), "script", "-i", path, "-G", "-F", "period"]
    return [int(word) for word in subprocess.check_output(script, text=True).split()]


@needs_perf
@pytest.mark.parametrize("options", [
    "-e cpu-clock", "-e cpu-clock -a -g", "-e cpu-clock -z -P -c 100000",
    "-e cpu-clock --call-graph dwarf -I -d -W --phys-data",
    "-e {cpu-clock,page-faults} --sample-cpu -R",
])
def test_counts_agree_with_perf(tmp_path, options):
    path = tmp_path / "perf.data"
    subprocess.run([tool("perf"), *PERF, "-o", path, *options.split(), *WORK], check=True)
    periods, metrics = perf_periods(path), report(path)
    assert metrics.sum("ibs_samples_total") == len(periods) > 20
    assert metrics.sum("ibs_sampled_events_total") == sum(periods)
    has_cpus = "-a" in options or "--sample-cpu" in options
    assert ("unknown" in metrics.by("ibs_samples_total", "cpu_node")) != has_cpus
    assert "ibs_memory" not in metrics.text and "perf record -a -e" in metrics.warnings


@needs_perf
def test_perf_can_be_piped_in(tmp_path):
    work = "dd if=/dev/zero of=/dev/null count=400k"
    result = subprocess.run(
        f"{tool('perf')} record -N -e cpu-clock -o - -- {work} | tee copy | {BINARY} report -",
        shell=True, cwd=tmp_path, capture_output=True, text=True)
    assert f"samples     {len(perf_periods(tmp_path / 'copy')):,}, " in result.stdout
    assert "== cpu-clock" in result.stdout and "no memory samples" in result.stdout


@needs_perf
def test_a_killed_perf_leaves_a_readable_file(tmp_path):
    path = tmp_path / "perf.data"
    with burning(0), subprocess.Popen([tool("perf"), *PERF, "-e", "cpu-clock", "-a", "-m", "8",
                                       "--synth=no", "-o", path]) as perf:
        try:
            wait_for(lambda: path.exists() and path.stat().st_size > 200000)
        finally:
            perf.send_signal(signal.SIGKILL)
    metrics = report(path)
    assert metrics.sum("ibs_samples_total", sampler="cpu-clock") > 100
    assert "interrupted" in metrics.warnings


def test_the_docs_show_the_demos_report():
    text = run("report", "demo/modelled.perf.data", cwd=ROOT).stdout
    shown = (ROOT / "docs/recordings.md").read_text().split("```text\n")[1].split("```")[0]
    assert shown in text
