"""usage: mutate.py [FOLDER]... Breaks one rule at a time in a copy. Tests must catch each."""

import os
import pathlib
import shutil
import subprocess
import sys
import tempfile

from tests.support.agent import ROOT

MUTATIONS = {
    "collectors/ibs/decode.c": [
        ("cpu->model <= 0x0f", "cpu->model < 0"),
        (".no_line_state = zen == 3", ".no_line_state = false"),
        ("erratum_1293 || !(data3 & DATA3_LOAD)", "erratum_1293"),
        ("if (sample->op == OP_LOAD) {", "if (true) {"),
        ("? from->remote : from->local", "? from->local : from->remote"),
        ("!(data2 & DATA2_LINE_OWNED)", "true"),
        ("has_all(registers->data3, needed) && registers->physical", "needed"),
        ("OP_CTL_ENABLED | OP_CTL_VALID", "OP_CTL_ENABLED"),
        ("|| !(data & OP_DATA_RIP_INVALID)", "|| true"),
        ("sample->op = OP_PREFETCH", "sample->op = OP_LOAD"),
        ("quirks->milan_errata && !registers->linear", "false"),
        ("ctl &= ~FETCH_CTL_L1_MISS", "ctl &= ~0"),
    ],
    "agent/model/node_counts.c": [
        ("numa[NUMA_LOADS] += sample->period", "numa[NUMA_LOADS] += 1"),
        ("(count_t)sample->period * sample->latency_cycles",
         "sample->period * sample->latency_cycles"),
        ("row[CELL_LOST_SAMPLES] += coverage->lost", "row[CELL_LOST_SAMPLES] = coverage->lost"),
    ],
    "agent/model/histogram.h":
    [("cycles > histogram_edges[below + 1]", "cycles >= histogram_edges[below + 1]")],
    "agent/collect/aggregation/aggregator_window.c": [("node_counts_clear(counts->window);", "")],
    "agent/model/summary.c": [("node_counts_mark_unmeasured(sampler->nodes, gained);", "")],
    "agent/model/rankings.c": [("sum->floor += part->floor;", "")],
    "agent/model/topk.c": [("topk->floor += rise;", "")],
    "agent/collect/schedule.c": [("schedule->wall_offset_ns = offset_ns;", "(void)0;")],
    "agent/model/peaks.c": [("if (stretch.samples < PEAK_MIN_SAMPLES)", "if (false)")],
    "agent/collect/groups/groups.c": [
        ("group_counts_add(&sums->totals, &pending->sums[i].totals);", "")],
    "agent/analysis/sharing.c": [
        ("other != use && other->is_written &&", "other != use &&"),
        ("is_false || shared > 1", "is_false"),
        ("|| use->samples < LEAST_SHARE * total", ""),
    ],
    "agent/analysis/statistics.c": [
        ("fmax(tail_beyond(difference, of_samples), tail_beyond(difference, of_time))",
         "tail_beyond(difference, of_samples)"),
        ("SIGNIFICANCE * tests[i].weight / left", "SIGNIFICANCE"),
        ("fabs(change.after - change.before) - missing", "fabs(change.after - change.before)"),
    ],
    "agent/analysis/findings/misplaced.c": [
        ("    if (interleaved)\n", "    if (false)\n"),
        ("workload->facts && workload->facts->is_pinned", "false"),
        ("is_balancing(examination) && is_improving(examination, workload)",
         "is_balancing(examination)"),
        ("node->pool.idle_cpus - claims_on(examination, index).cpus", "node->pool.idle_cpus"),
    ],
    "agent/store/history_walk.c": [
        ("entry->is_covered || entry->head->start", "entry->head->start")],
    "agent/store/archive_check.c": [("name && strcmp(name, host) != 0", "false"),
                                    (" && has_times_of(&half, head)", "")],
    "agent/store/archive_writer.c": [("err || head.id == claim->last.id", "err")],
}
# Besides the unit tests.
END_TO_END = {"statistics.c": "diff", "misplaced.c": "explain", "history_walk.c": "history",
              "archive_check.c": "archive", "archive_writer.c": "archive"}


def passes(build, path):
    name = END_TO_END.get(pathlib.Path(path).name)
    subprocess.run(["cmake", "--build", build, "--target", "all" if name else "unit_tests"],
                   check=True, stdout=subprocess.DEVNULL)
    commands = [["ctest", "--test-dir", build, "-j2", "--stop-on-failure"]]
    if name:
        commands.append([sys.executable, "-m", "pytest", "-x", f"tests/e2e/test_{name}.py"])
    return not any(subprocess.run(command, capture_output=True, cwd=ROOT,
                                  env={**os.environ, "IBS_BUILD": str(build)}).returncode
                   for command in commands)


def main(folder):
    source, build, missed = folder / "source", folder / "build", 0
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns("build", ".git"))
    subprocess.run(["cmake", "-S", source, "-B", build, "-GNinja", "-DIBS_TESTS=ON",
                    "-DCMAKE_BUILD_TYPE=Debug", "-DCMAKE_C_FLAGS=-w"], check=True,
                   stdout=subprocess.DEVNULL)
    for path, changes in MUTATIONS.items():
        if not path.startswith(tuple(sys.argv[1:]) or ""):
            continue
        assert passes(build, path)
        text = (source / path).read_text()
        for right, wrong in changes:
            assert text.count(right) == 1, right
            (source / path).write_text(text.replace(right, wrong))
            missed += (was_missed := passes(build, path))
            print("MISSED" if was_missed else "caught", path, right, flush=True)
        (source / path).write_text(text)
    return missed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        sys.exit(main(pathlib.Path(name)))
