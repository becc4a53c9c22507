"""PMUs in sysfs as Linux lays them out on some servers, with made-up type numbers."""

AMD_CORE = {"event": "config:0-7,32-35", "umask": "config:8-15", "edge": "config:18",
            "inv": "config:23", "cmask": "config:24-31"}
INTEL_CORE = {**AMD_CORE, "event": "config:0-7", "ldlat": "config1:0-15",
              "offcore_rsp": "config1:0-63"}
INTEL_BOX = {"event": "config:0-7", "umask": "config:8-15", "edge": "config:18"}
LOADS = {"mem-loads": "event=0xcd,umask=0x1,ldlat=3", "cpu-cycles": "event=0x3c"}
LOADS_WITH_AUX = {**LOADS, "mem-loads-aux": "event=0x03,umask=0x82"}


def add_pmu(machine, name, number, formats, events=None, **files):
    folder = f"sys/bus/event_source/devices/{name}"
    files = {"type": number, **files, **{f"format/{term}": bits for term, bits in formats.items()},
             **{f"events/{alias}": terms for alias, terms in (events or {}).items()}}
    for path, text in files.items():
        machine.write(f"{folder}/{path}", text)


def in_mebibytes(**aliases):
    return {f"{name}{suffix}": text for name, terms in aliases.items()
            for suffix, text in (("", terms), (".scale", "6.103515625e-5"), (".unit", "MiB"))}


def rome(machine):
    machine.set_cpu(family=0x17, model=0x31)
    add_pmu(machine, "cpu", 4, AMD_CORE, {"cpu-cycles": "event=0x76"})
    add_pmu(machine, "amd_df", 4010, {"event": "config:0-7,32-35,59-60", "umask": "config:8-15"},
            cpumask="0-1")


def genoa_before_umc(machine, family=0x19, model=0x11):
    machine.set_cpu(family=family, model=model)
    add_pmu(machine, "cpu", 4, AMD_CORE, {"cpu-cycles": "event=0x76"})
    add_pmu(machine, "amd_df", 4010, {"event": "config:0-7,32-37", "umask": "config:8-15,24-27"},
            cpumask="0-1")


def genoa(machine, **model):
    genoa_before_umc(machine, **model)
    for channel in (0, 1, 2, 12):
        add_pmu(machine, f"amd_umc_{channel}", 4020 + channel,
                {"event": "config:0-7", "rdwrmask": "config:8-9"}, cpumask=channel // 2 and 1)


def turin_before_umc(machine):
    genoa_before_umc(machine, family=0x1a, model=2)


def turin(machine):
    genoa(machine, family=0x1a, model=2)


def intel_server(machine, model, core_events, link, **aliases):
    machine.set_cpu("GenuineIntel", 6, model)
    add_pmu(machine, "cpu", 4, INTEL_CORE, core_events)
    for box in (0, 1, 3):
        add_pmu(machine, f"uncore_imc_{box}", 4020 + box, INTEL_BOX, in_mebibytes(**aliases),
                cpumask="0-1")
        add_pmu(machine, f"uncore_{link}_{box}", 4030 + box,
                {**INTEL_BOX, "umask": "config:8-15,32-55"}, cpumask="0-1")


def broadwell(machine):
    intel_server(machine, 0x4f, LOADS, "qpi", cas_count_read="event=0x04,umask=0x03",
                 cas_count_write="event=0x04,umask=0x0c")


def skylake(machine):
    intel_server(machine, 0x55, LOADS, "upi", cas_count_read="event=0x04,umask=0x03",
                 cas_count_write="event=0x04,umask=0x0c")


def sapphire_rapids(machine):
    intel_server(machine, 0x8f, LOADS_WITH_AUX, "upi", cas_count_read="event=0x05,umask=0xcf",
                 cas_count_write="event=0x05,umask=0xf0")
    add_pmu(machine, "uncore_imc_free_running_0", 4040, INTEL_BOX,
            {"dclk": "event=0xff,umask=0x10"}, cpumask="0-1")


def granite_rapids(machine):
    intel_server(machine, 0xad, LOADS_WITH_AUX, "upi", **{
        f"cas_count_{name}_sch{half}": f"event={5 + half},umask={umask}"
        for name, umask in (("read", 0xcf), ("write", 0xf0)) for half in (0, 1)})


def sierra_forest_with_one_scheduler(machine):
    intel_server(machine, 0xaf, LOADS, "upi", cas_count_read="event=0x05,umask=0xcf",
                 cas_count_write="event=0x05,umask=0xf0")


def hybrid(machine):
    machine.set_cpu("GenuineIntel", 6, 0x97)
    add_pmu(machine, "cpu_core", 4, INTEL_CORE, LOADS_WITH_AUX, cpus="0")
    add_pmu(machine, "cpu_atom", 4008, INTEL_CORE,
            {**LOADS, "mem-loads": "event=0xd0,umask=0x5,ldlat=3"}, cpus="1")
    for box in (0, 1):
        add_pmu(machine, f"uncore_imc_{box}", 4020 + box, INTEL_BOX, cpumask="0")
        add_pmu(machine, f"uncore_imc_free_running_{box}", 4040 + box, INTEL_BOX,
                in_mebibytes(data_read="event=0xff,umask=0x20", data_write="event=0xff,umask=0x30"),
                cpumask="0")
