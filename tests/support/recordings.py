"""Writes perf.data files and ibs_monitor traces from their formats' descriptions."""

import struct

IP, TID, TIME, CPU, PERIOD, RAW, WEIGHT, DATA_SRC, IDENTIFIER = (
    1 << bit for bit in (0, 1, 2, 7, 8, 10, 14, 15, 16))
IBS_FIELDS = IDENTIFIER | TIME | CPU | PERIOD | RAW
FORMAT_LOST = 1 << 4
GIB = 1 << 30


def record(kind, body, misc=2):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def u32(*values):
    return struct.pack(f"<{len(values)}I", *values)


def string(text):
    text = text if isinstance(text, bytes) else text.encode()
    padded = text + bytes(64 - len(text) % 64)
    return u32(len(padded)) + padded


def attr(kind=11, config=1 << 19, period=1000000, fields=IBS_FIELDS, read_format=0, precise=0,
         size=128, is_frequency=False):
    flags = 1 << 18 | precise << 15 | is_frequency << 10  # sample_id_all
    return (u32(kind, size) + words(config, period, fields, read_format, flags)).ljust(size, b"\0")


def op_sample(cpu=0, data2=0x3, data3=0x160081, latency=300, physical=GIB // 2, time=10 ** 9,
              period=1000000, event=1, caps=0xbff):
    registers = words(0xe0000, 0x401000, 0, data2, data3 | latency << 32, 0x1000, physical, 0)
    return record(9, words(event, time, cpu, period) + u32(68, caps) + registers)


def machine(cpu_id="AuthenticAMD,25,17,0", sockets=("0-1", "2-3")):
    """Nodes 0 and 8, with two CPUs and a GiB each."""
    nodes = ((0, "0-1"), (8, "2-3"))
    return {
        3: string("db-1"),
        9: string(cpu_id),
        13: u32(len(sockets)) + b"".join(map(string, sockets)) + u32(0),
        14: u32(2) + b"".join(u32(node) + words(1024, 512) + string(cpus) for node, cpus in nodes),
        16: u32(1, 11) + string("ibs_op"),
        22: words(1, GIB, 2, 0, 2, 2, 0b01, 8, 2, 2, 0b10),
    }


def names(*events):
    return {12: u32(len(events), 0) + b"".join(u32(0) + string(name) for name in events)}


def perf_file(records, attrs=(attr(),), features=None, interrupted=False):
    """Event n, from 1, has the id n."""
    features = machine() if features is None else features
    data = b"".join(records)
    ids = words(*range(1, len(attrs) + 1))
    entries = b"".join(one + words(104 + 8 * i, 8) for i, one in enumerate(attrs))
    data_at = 104 + len(ids) + len(entries)
    header = b"PERFILE2" + words(
        104, len(attrs[0]) + 16, 104 + len(ids), len(entries), data_at,
        0 if interrupted else len(data), 0, 0, sum(1 << bit for bit in features), 0, 0, 0)
    table, sections = b"", b""
    for _, section in sorted(features.items()):
        table += words(data_at + len(data) + 16 * len(features) + len(sections), len(section))
        sections += section
    return header + ids + entries + data + (b"" if interrupted else table + sections)


def samples_in(program, offsets, processes=1):
    """Each process maps the program, and the last has a sample at each offset in it."""
    mapping = words(GIB, GIB, 0, 0, program.stat().st_ino, 0, 0) + bytes(program).ljust(256, b"\0")
    return perf_file(
        [*(record(10, u32(pid, pid) + mapping) for pid in range(1, processes + 1)),
         *(record(9, words(GIB + offset) + u32(processes, processes)) for offset in offsets)],
        [attr(kind=1, config=0, fields=IP | TID)], {})


def perf_pipe(records, attrs=(attr(),), features=None):
    features = machine() if features is None else features
    return b"".join([b"PERFILE2" + words(16),
                     *(record(64, one + words(i + 1)) for i, one in enumerate(attrs)),
                     *(record(80, words(bit) + section) for bit, section in features.items()),
                     *records])


def compressed(records, kind, piece=100):
    """One zstd frame that never ends, of raw blocks that cut through the records."""
    data = b"".join(records)
    for at in range(0, len(data), piece):
        block = data[at:at + piece]
        body = (b"" if at else b"\x28\xb5\x2f\xfd\x00\x50") \
            + (len(block) << 3).to_bytes(3, "little") + block
        yield record(kind, body if kind == 81 else words(len(body)) + body + bytes(-len(body) % 8))


def trace(count, family=0x19, model=0x11, version=1, command="true"):
    header = (f"IBS Op Sample File\nAMD Processor Family: {family:#x}\n"
              f"AMD Processor Model: {model:#x}\nSystem name: db-1\nCommand line: {command} \n"
              f"IBS Op Structure Version: {version}\n\n{'=' * 45}\n")
    sample = words(0x1e0000 | 0x100, 0x401000, 0, 0x50, 0x12c00160081, 0, 0x1000, 0x1000, 0, 0, 0)
    return header.encode() + (sample + u32(1, 1, 767, 0)) * count
