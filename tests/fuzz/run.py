"""usage: run.py [SECONDS [TARGET...]]. With 0 seconds: a few seeded runs, from the seeds alone."""

import concurrent.futures
import os
import shutil
import struct
import subprocess
import sys

import h2.connection

from tests.support import recordings as make
from tests.support.agent import BUILD, ROOT
from tests.support.stream import schema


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


def grpc_seed(path, message):
    client = h2.connection.H2Connection()
    client.initiate_connection()
    client.send_headers(1, [(":method", "POST"), (":scheme", "http"), (":path", path),
                            (":authority", "a"), ("content-type", "application/grpc"),
                            ("grpc-timeout", "1S")])
    client.send_data(1, struct.pack(">BI", 0, len(message)) + message, end_stream=True)
    return client.data_to_send()[len("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"):]


def ring_seed(payload):
    """Its samples have a period and raw registers."""
    sample = make.record(9, make.words(16) + make.u32(68, 0xbff) + make.words(
        3 << 48 | 3 << 17, 0x401000, 9, 3, 0x12c00160081, 4096, 1 << 30, 0))
    return struct.pack("<IBBH", 0x500, payload, 0xff, 500) + sample + make.record(2, bytes(16))


def summary_seed():
    nodes = [{"samples": 2, "sources": [{"source": 8, "loads": 9, "load_samples": 1}],
              "numa": [{"mem_node": 1, "loads": 9}]}]
    parts = {"part_counts": [1], "part_sources": [8], "part_samples": [1], "part_weights": [100],
             "unit": 9}
    names = [[1], [1, 2, 3], [1, 0, 0, 3, 3], [1, 2, 3, 3, 3], [0, 2],
             [1, 2, 3, 3, 3, 2, 4, 0, 3, 3, 3, 1], [1, 0, 3, 3, 3, 2, 4]]
    return schema().StreamMessage(summary=schema().Summary(
        host={"name": "a", "nodes": [{"cpus": 1, "distances": [10]}]},
        names=[b"/a", b"a", b"f()", b"g\ta.c\t1\n\ta.c\t2\n"],
        counts={"samplers": [{"sampler": "ibs_op", "measures": [2, 4, 10], "nodes": nodes}],
                "cgroups": [{"cgroup": "/a", "samplers": [{"sampler": "ibs_op", "samples": 2}]}]},
        samplers=[{"ranked_weight": 900, "rankings": [
            {"names": [{"values": [name]} for name in one], **parts} for one in names]}])
    ).SerializeToString()


SEEDS = {
    "summary": [summary_seed()],
    "accept": [b"application/openmetrics-text;version=1.0.0;q=0.5, text/plain, gzip;q=1"],
    "event": [b"cycles:u", b"cpu/event=0x1cd,ldlat=3,name=a,period=1e6/kp", b"cpu/loads/", b"r1a8",
              b"L1-dcache-load-misses", b"amd64_fam19h_zen3::RETIRED_INSTRUCTIONS"],
    "query": [b"2026-03-01T03:12:00.5+01:00", b"1772334720.25", b"1m30s", b"4MiB", b"2e+06",
              b"03:12", b"2026-03-01 03:12:30", b"-10m", b"+30s",
              b"grpcs://a:b%40@[::1]:19743/x?after=1"],
    "grpc": [grpc_seed("/ibs.v1.TelemetryService/Watch", b"\x10\x00"),
             grpc_seed("/grpc.health.v1.Health/Watch", b""),
             *(grpc_seed("/grpc.reflection.v1.ServerReflection/ServerReflectionInfo", message)
               for message in (b"\x3a\x00", b"\x22\x0bibs.v1.Host"))],
    "opener": [bytes(128), b"ibs_op\0kprobe\0msr\0"],
    "ring": [ring_seed(payload) for payload in range(3)],
    "web_config": [(ROOT / "config/web.yaml").read_bytes()],
    "perf_data": perf_data_seeds(),
    "trace": [make.trace(3), make.trace(3, 0x19, 1).replace(b"Op", b"Fetch")],
    "saved_stream": [(ROOT / "tests/e2e/saved_v1.stream").read_bytes()[:8000]],
    "history": [(ROOT / "tests/e2e/saved_v2.stream").read_bytes()],
    "elf": [(BUILD / "tests/sharer").read_bytes()],
    "go_table": [struct.pack("<IHBB8Q", 0xfffffff1, 0, 1, 8, 1, 1, 4096, 72, 76, 80, 84, 92) +
                 b"f\0\0\0\0\0\0\0a.go\0\2\40\0\4\40\0\0"[:20] +
                 struct.pack("<12I", 0, 12, 32, 0, 0, 0, 0, 0, 1, 4, 0, 0)],
    "name_lists": [b"1000 20 a\n0x1010 0x8 b c\r\n", b"1000-2000 r-xp 0 08:01 12   /a b\n",
                   b"1000 T _text\n2000 t a\n3000 T _etext\n4000 t b\t[xfs]\n5000 t c\t[bpf]\n"],
    "symbolizer": [bytes(range(256)) * 4],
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
    seconds = int(sys.argv[1]) if sys.argv[1:] else 600
    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
        sys.exit(not all(list(pool.map(lambda name: fuzz(name, seconds), sys.argv[2:] or SEEDS))))
