"""Made-up /sys and /proc trees."""

import shutil

from tests.support.agent import BUILD


def cpu_mask(cpus):
    digits = f"{sum(1 << cpu for cpu in cpus):0256x}"
    return ",".join(digits[i:i + 8] for i in range(0, len(digits), 8))


class Machine:
    def __init__(self, folder, online="0-1"):
        self.folder = folder
        self.flags = [f"--path.sysfs={folder}/sys", f"--path.procfs={folder}/proc",
                      f"--path.devfs={folder}/dev"]
        # The agent's events really open, all on CPU 0, unless a file here names their CPU.
        self.env = {"LD_PRELOAD": str(BUILD / "tests/libmany_cpus.so"),
                    "MANY_CPUS_REFUSE": str(folder / "refuse"),
                    "ASAN_OPTIONS": "verify_asan_link_order=0"}
        self.set_online(online)
        self.set_cpu()

    def write(self, path, text):
        file = self.folder / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.with_suffix(".new").write_text(f"{text}\n")
        file.with_suffix(".new").rename(file)

    def set_online(self, online):
        self.write("sys/devices/system/cpu/online", online)

    def set_cpu(self, vendor="AuthenticAMD", family=25, model=17, flags="fpu"):
        self.write("proc/cpuinfo", f"processor\t: 0\nvendor_id\t: {vendor}\n"
                   f"cpu family\t: {family}\nmodel\t\t: {model}\nmodel name\t: 7 of 9\n"
                   f"flags\t\t: {flags}\n")

    def add_node(self, node, cpus=(), socket=0, kilobytes=1024, distance=None):
        folder = f"sys/devices/system/node/node{node}"
        self.write(f"{folder}/cpumap", cpu_mask(cpus))
        self.write(f"{folder}/meminfo", f"Node {node} MemTotal: {kilobytes} kB\n"
                   f"Node {node} MemFree: {kilobytes // 4} kB")
        if distance:
            self.write(f"{folder}/distance", distance)
        for cpu in cpus:
            self.write(f"sys/devices/system/cpu/cpu{cpu}/topology/physical_package_id", socket)

    def remove_node(self, node):
        shutil.rmtree(self.folder / f"sys/devices/system/node/node{node}")

    def add_ibs_pmu(self, *terms):
        """Its type is one that no kernel has, so it never opens."""
        self.write("sys/bus/event_source/devices/ibs_op/type", 4000)
        for term in terms:
            self.write(f"sys/bus/event_source/devices/ibs_op/format/{term}", "config:0")
