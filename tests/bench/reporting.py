"""`report` beside `perf report`."""

import json
import struct
import subprocess

from tests.bench.measure import compare, row, usage_of
from tests.support.agent import BINARY, BUILD, ROOT, run

SAMPLES = 2_000_000
TIME_AT = 24  # after the header, the address and the thread


def record_in_guest(folder):
    load = "for cpu in 0 1 2 3; do taskset -c $cpu timeout 5 sha1sum /dev/zero & done; wait"
    subprocess.run(
        [ROOT / "tests/guest/rig/run", "--share", folder, "--", "perf", "record", "-q", "-N", "-B",
         "-o", folder / "small.data", "-a", "-e", "ibs_op/cnt_ctl=1/", "-c", "65536", "-R", "-d",
         "-W", "--phys-data", "--", "sh", "-c", load], check=True)


def repeat(small, large):
    """Writes the file again with its samples repeated, each time later, up to SAMPLES."""
    data = small.read_bytes()
    start, size = struct.unpack_from("<QQ", data, 40)
    records, at = [], start
    while at < start + size:
        kind, _, length = struct.unpack_from("<IHH", data, at)
        if kind in (9, 68):  # a sample, or the end of a round
            records.append((kind == 9, bytearray(data[at:at + length])))
        at += length
    count = sum(is_sample for is_sample, _ in records)
    with large.open("wb") as file:
        file.write(data[:at])
        while count < SAMPLES:
            for is_sample, record in records:
                if is_sample:
                    struct.pack_into("<Q", record, TIME_AT,
                                     struct.unpack_from("<Q", record, TIME_AT)[0] + 10 ** 10)
                count += is_sample
                if count <= SAMPLES:
                    file.write(record)
        added, features = file.tell() - at, int.from_bytes(data[72:104], "little").bit_count()
        for offset, length in struct.iter_unpack("<QQ", data[at:at + 16 * features]):
            file.write(struct.pack("<QQ", offset + added, length))
        file.write(data[at + 16 * features:])
        file.seek(48)
        file.write(struct.pack("<Q", size + added))


def bench_report():
    (folder := BUILD / "bench").mkdir(exist_ok=True)
    small, large = folder / "small.data", folder / "large.data"
    if not large.exists():
        record_in_guest(folder)
        repeat(small, large)
    samplers = json.loads(run("report", "--format=json", large).stdout)["samplers"]
    assert [sampler["samples"] for sampler in samplers] == [SAMPLES], samplers
    perf = ["perf", "report", "--stdio", "--mem-mode", "--sort=cpu,mem", "-i", large]
    ours, theirs, ratio = compare(lambda: usage_of(BINARY, "report", large)[0],
                                  lambda: usage_of(*perf)[0])
    print("Two million modelled IBS samples")
    peak, small_peak = (usage_of(BINARY, "report", path)[1] for path in (large, small))
    row("report", f"{ours / SAMPLES * 1e9:.0f} ns",
        f"a sample; {peak} kB, and {small_peak} kB for a few thousand")
    row("perf report", f"{theirs / SAMPLES * 1e9:.0f} ns", f"a sample; {usage_of(*perf)[1]} kB")
    row("ratio", f"1/{ratio:.1f}", "(budget 1/20)")
    copy = ["dd", f"if={large}", "of=/dev/null", "bs=256K"]
    floor, _, ratio = compare(lambda: usage_of(*copy)[0], lambda: usage_of(*perf)[0])
    row("only reading the file, with dd", f"{floor / SAMPLES * 1e9:.0f} ns",
        f"a sample; ratio 1/{ratio:.1f}")
