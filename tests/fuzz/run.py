"""usage: run.py [SECONDS [TARGET...]]. With 0 seconds: a few seeded runs, from the seeds alone."""

import shutil
import subprocess
import sys

from tests.support import recordings as make
from tests.support.agent import BUILD, ROOT


def perf_data_seeds():
    notices = [make.record(kind, make.words(1, 1, 1, 10 ** 9, 3, 1))
               for kind in (2, 5, 6, 13, 69, 78)]
    records = [make.op_sample(), make.op_sample(cpu=3, event=2, caps=0x3ff), *notices]
    attrs = [make.attr(), make.attr(kind=0, precise=2, read_format=make.FORMAT_LOST)]
    features = {**make.machine(), **make.names("ibs_op//", "cycles:p"), 7: make.u32(4, 4)}
    summary = make.attr(kind=4, fields=make.WEIGHT | make.DATA_SRC)
    return [make.perf_file(records, attrs, features), make.perf_pipe(records, attrs, features),
            make.perf_file(records, interrupted=True),
            *(make.perf_pipe(make.compressed(records, kind), features={}) for kind in (81, 83)),
            make.perf_pipe([make.record(9, make.words(300, 0x29081042))], [summary], {})]


SEEDS = {
    "perf_data": perf_data_seeds(),
    "trace": [make.trace(3), make.trace(3, 0x19, 1).replace(b"Op", b"Fetch")],
    "saved_stream": [(ROOT / "tests/e2e/saved_v1.stream").read_bytes()[:8000]],
    "elf": [(BUILD / "tests/workload").read_bytes()],
    "cgroup_path": [b"/kubepods/pod" + b"0" * 32 + b"/x", b"/batch/a/x", b"/slurm/uid_1/job_7/x",
                    rb"/machine-qemu\x2d1\x2dweb.scope/vcpu0", b"/a.service/\xff"],
    "config": [(ROOT / "config/ibs_exporter.yaml").read_bytes(),
               b"x-a: &a {period: 2e6}\nlabels: {a: 'b'}\ncpus: [1-2]\n"
               b"collectors: {ibs: {op: {<<: [*a]}}, samplers: [cycles]}\n"
               b"overrides: [{match: {hostname: db-*, cpu: zen4}, set: {labels: {a: c}}}]"],
}


def fuzz(target, seconds):
    corpus = BUILD / "corpus" / target
    if not seconds:
        shutil.rmtree(corpus, ignore_errors=True)
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[target]):
        (corpus / f"seed{number}").write_bytes(seed)
    length = [f"-max_total_time={seconds}"] if seconds else ["-runs=5000", "-seed=1"]
    result = subprocess.run(
        [BUILD / f"tests/{target}_fuzz", *length, f"-max_len={32768 if target == 'elf' else 8192}",
         "-timeout=20", "-malloc_limit_mb=256", "-close_fd_mask=2",
         f"-artifact_prefix={BUILD}/", corpus],
        stderr=subprocess.PIPE, text=True, errors="replace")
    print(f"{target}:", *result.stderr.splitlines()[-60 if result.returncode else -2:], sep="\n  ",
          flush=True)
    return result.returncode == 0


if __name__ == "__main__":
    results = [fuzz(name, int(sys.argv[1]) if sys.argv[1:] else 600)
               for name in sys.argv[2:] or SEEDS]
    sys.exit(not all(results))
