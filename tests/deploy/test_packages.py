import re
import subprocess

import pytest

from tests.deploy.booted import package
from tests.support.agent import BINARY, BUILD, HTTP, ROOT, background, tool, wait_for
from tests.support.metrics import Metrics
from tests.support.prometheus import free_port

CONFIG = "/etc/ibs_exporter/ibs_exporter.yaml"


def output(*command, **options):
    return subprocess.run(command, text=True, stdout=subprocess.PIPE, **options).stdout


def test_the_deb_runs_under_systemd_reloads_upgrades_and_goes(host):
    host.install("/root/ibs-exporter.deb")
    host.install("curl")
    assert (host.show("SubState"), host.show("UnitFileState")) == ("running", "enabled")
    pid = host.show("MainPID")
    assert host.run(f"stat -c %U /proc/{pid}/task") == "ibs_exporter"
    host.run("timeout 1 sha1sum /dev/zero || true")
    wait_for(lambda: host.metrics().sum("ibs_samples_total") > 20)
    assert host.metrics().state("counters")[0] == "running"
    assert int(host.show("WatchdogTimestampMonotonic")) > \
        int(host.show("ActiveEnterTimestampMonotonic"))
    host.run("ibs_exporter pause -- true")
    assert "local_dram" in host.run("ibs_exporter report /usr/share/ibs_exporter/*.perf.data")
    assert host.run("systemd-analyze verify --man=no /lib/systemd/system/ibs_exporter.* 2>&1") == ""
    host.run("systemd-analyze security --offline=true --threshold=32 ibs_exporter.service")

    host.write(CONFIG, "windo: 1")
    assert host.run("systemctl reload ibs_exporter || echo refused") == "refused"
    wait_for(lambda: host.metrics().sum("ibs_config_last_reload_successful") == 0)
    host.write(CONFIG, "labels: {rack: r1}")
    host.run("systemctl reload ibs_exporter")
    wait_for(lambda: host.metrics().sum("ibs_config_last_reload_successful", rack="r1"))
    assert host.show("MainPID") == pid

    host.run("cd /root; dpkg-deb -R ibs-exporter.deb next; sed -i '/^Version/s/$/.1/' "
             "next/DEBIAN/control; dpkg-deb -b next next.deb; dpkg -i next.deb")
    assert host.show("MainPID") != pid and host.metrics().sum("ibs_build_info", rack="r1")

    host.run("systemctl stop ibs_exporter; systemctl start ibs_exporter.socket")
    assert host.metrics().sum("ibs_build_info") and host.show("SubState") == "running"
    host.run("dpkg --purge ibs-exporter")
    assert host.show("SubState") == "dead"
    assert host.run("find /etc /usr /var/lib -name '*ibs?exporter*'") == ""


def test_lintian_misses_only_the_licence():
    assert output(tool("lintian"), "--allow-root", package("deb")) == \
        "E: ibs-exporter: no-copyright-file\n"


def test_the_rpm_has_the_same_files_and_keeps_the_configuration():
    def files(listing):
        return {re.sub(r"^\.?(/usr)?", "", line.split()[-1]) for line in listing.splitlines()
                if line.startswith("-")}

    assert files(output(tool("rpm"), "-qlvp", package("rpm"))) == \
        files(output("dpkg-deb", "-c", package("deb")))
    assert f"{CONFIG} cn" in output("rpm", "-qp", "--qf", "[%{FILENAMES} %{FILEFLAGS:fflags}\n]",
                                    package("rpm"))


def test_cmake_installs_and_keeps_an_edited_configuration(tmp_path):
    config = tmp_path / "usr/local" / CONFIG[1:]
    for _ in range(2):
        subprocess.run(["env", f"DESTDIR={tmp_path}", "cmake", "--install", BUILD], check=True)
        config.write_text(config.read_text() + "# mine\n")
    assert config.read_text().count("# mine") == 2
    assert "--reload-from" in output(tool("man"), "-l",
                                     tmp_path / "usr/local/share/man/man1/ibs_exporter.1.gz")


@pytest.mark.parametrize("line, offers", [
    ("re", "report resume"), ("--log.l", "--log.level="), ("report --format=j", "json"),
    ("doctor --req", "--require="), ("report perf", ""), ("help ex", "explain"),
    ("report --by=h", "host"), ("watch --storage.max-h", "--storage.max-hosts=")])
def test_completion(line, offers):
    script = 'source "$0"; COMP_LINE="x $2"; COMP_POINT=${#COMP_LINE}; _ibs_exporter "$1"; ' \
        'echo "${COMPREPLY[*]}"'
    assert output("bash", "-c", script, ROOT / "deploy/package/completion.bash", BINARY, line) == \
        offers + "\n"


def test_a_clone_runs_the_readmes_demo(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("this is no git checkout")
    subprocess.run(["git", "clone", "-q", f"file://{ROOT}", tmp_path / "clone"], check=True)
    command = re.search(r"(?m)^\./dev run --replay[^#]*", (ROOT / "README.md").read_text())[0]
    address = f"127.0.0.1:{free_port()}"

    def loads():
        try:
            return Metrics(HTTP.open(f"http://{address}/metrics").read().decode()).sum(
                "ibs_numa_loads_total")
        except OSError:
            assert agent.poll() is None

    with background(*command.split(), f"--web.listen-address={address}",
                    cwd=tmp_path / "clone") as agent:
        assert wait_for(loads, 300)
