import json
import re
import shutil
import subprocess

import pytest
import yaml

from tests.support.agent import BUILD, DEMO, ROOT, run, wait_for
from tests.support.cgroups import WORKLOAD
from tests.support.pki import ALICE_IN_URL, hashed

RELEASE = "7d985ea"
CONFIG = "/etc/ibs_exporter/ibs_exporter.yaml"
EDITED = "labels: {rack: r1}\ncollectors: {samplers: ['cpu-clock/period=1000000/']}\n"


@pytest.fixture
def released_package():
    folder = BUILD / f"release-{RELEASE}"
    if not list(folder.glob("build/*.deb")):
        source = subprocess.run(["git", "-C", ROOT, "archive", RELEASE], capture_output=True)
        if source.returncode:
            pytest.skip(f"this checkout lacks the commit {RELEASE}")
        folder.mkdir(exist_ok=True)
        subprocess.run(["tar", "-xC", folder], input=source.stdout, check=True)
        subprocess.run([folder / "dev", "package", "deb"], check=True)
    return next(folder.glob("build/*.deb"))


def test_an_upgraded_host_keeps_a_history_that_only_root_and_the_group_can_read(
        host, released_package):
    shutil.copy(released_package, host.folder / "root/released.deb")
    shutil.copy(WORKLOAD, host.folder / "usr/local/bin/planted")
    host.install("/root/released.deb", "curl")
    host.write(CONFIG, EDITED)
    host.write("/etc/ibs_exporter/web.yaml",
               json.dumps({"basic_auth_users": {"alice": hashed("s3cret")}}))
    host.write("/etc/default/ibs_exporter", "ARGS=--web.config.file=/etc/ibs_exporter/web.yaml")
    host.run('systemctl restart ibs_exporter; apt-get satisfy -y --no-install-recommends '
             '"$(dpkg-deb -f /root/ibs-exporter.deb Depends)"; '
             'dpkg -i --force-confold /root/ibs-exporter.deb; useradd ordinary; '
             'useradd -G ibs_exporter member')

    def metrics():
        return host.metrics(user=ALICE_IN_URL[2:])

    assert host.run(f"cat {CONFIG}") == EDITED.strip()
    assert metrics().state("storage") == metrics().state("symbols") == ("running", "ok")
    host.run("systemd-run --wait --unit=db -p DynamicUser=yes /usr/local/bin/planted mix 3")
    asked = "ibs_exporter report --at $(date +%H:%M) --group db.service --by=symbol"
    wait_for(lambda: "hot_function" in host.run(asked, check=False), 70)
    for route in ("top?by=symbol", "top?by=process", "profile", "history?sum=symbol",
                  "diff?by=symbol&baseline.offset=1m", "explain?process=planted"):
        assert host.run(f"curl -so /dev/null -w '%{{http_code}}' "
                        f"'http:{ALICE_IN_URL}127.0.0.1:19742/v1/{route}'") == "403"
    host.run(
        f"ibs_exporter watch --history --output=/root/saved http:{ALICE_IN_URL}127.0.0.1:19742")
    assert "db.service" in host.run("ibs_exporter report --by=cgroup /root/saved")
    assert "No names" in host.run("ibs_exporter report --by=symbol /root/saved 2>&1", check=False)
    windows = metrics().sum("ibs_windows_total")
    wait_for(lambda: metrics().sum("ibs_windows_total") > windows + 1)
    [counted] = (samples for label, samples in
                 metrics().by("ibs_cgroup_samples_total", "cgroup").items()
                 if label.endswith("/system.slice/db.service"))

    def check_who_may_read():
        assert "hot_function" in host.run(f"runuser -u member -- {asked}")
        for command in (
                asked,
                "curl -sS --unix-socket /run/ibs_exporter/control.http http://h/v1/profile"):
            assert host.run(f"runuser -u ordinary -- {command} || echo refused") == "refused"

    check_who_may_read()
    host.run("systemctl stop ibs_exporter; rm /usr/local/bin/planted")
    check_who_may_read()
    assert host.run("runuser -u ordinary -- ls /var/lib/ibs_exporter || echo refused") == "refused"
    rows = json.loads(host.run(f"{asked} --format=json"))["rows"]
    assert rows[0]["symbol"] == "hot_function"
    assert sum(row["samples"] for row in rows) == counted > 1000


@pytest.fixture
def released(released_package):
    return released_package.parent / "package/ibs_exporter"


@pytest.mark.parametrize("protocol", ["http", "grpc"])
def test_the_released_client_follows_this_agent_and_both_read_what_it_saved(
        start, released, tmp_path, protocol):
    agent = start("--replay", DEMO, "--replay.loop", "--grpc.listen-address=127.0.0.1:0")
    subprocess.run([released, "watch", "--count=10", f"--output={tmp_path}/saved",
                    f"{protocol}://{agent.addresses(protocol)[0]}"], check=True, timeout=60)
    asked = "report", "--format=json", tmp_path / "saved"
    then, now = ({sampler["name"]: sampler["samples"] for sampler in json.loads(text)["samplers"]}
                 for text in (subprocess.check_output([released, *asked]), run(*asked).stdout))
    assert now == then and now["ibs_op"] > 0


def test_each_configuration_in_the_released_manual_still_sets_what_it_says(released_package,
                                                                           tmp_path):
    def holds(whole, part):
        if isinstance(part, dict):
            return all(key == "overrides" or holds(whole[key], part[key]) for key in part)
        if isinstance(part, list):
            return len(whole) == len(part) and all(map(holds, whole, part))
        return whole == part

    texts = [text for page in (released_package.parents[1] / "docs").glob("*.md")
             for text in re.findall(r"(?ms)^```yaml\n(.*?)^```", page.read_text())
             if not text.startswith("ibs_exporter_")]  # those are Ansible's
    assert len(texts) == 4
    for text in texts:
        (tmp_path / "config.yaml").write_text(text)
        result = run("check-config", tmp_path / "config.yaml")
        assert result.returncode == 0 and holds(yaml.safe_load(result.stdout), yaml.safe_load(text))
