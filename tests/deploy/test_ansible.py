import json
import re
import shutil

from tests.support.agent import ROOT, wait_for
from tests.support.pki import ALICE_IN_URL, hashed


def test_the_role_changes_nothing_twice_and_restarts_only_if_it_must(host):
    def play(config, check=True, **more):
        host.write("/root/fleet.json", json.dumps({
            "ibs_exporter_package_file": "/root/ibs-exporter.deb", "ibs_exporter_config": config,
            **more}))
        text = host.run("ansible-playbook -i localhost, -c local -e @/root/fleet.json "
                        "-e ansible_become=false -e ansible_pipelining=true "
                        "/root/ansible/site.yaml", check)
        return {name: int(count) for name, count in re.findall(r"(changed|failed)=(\d+)", text)}

    host.run('apt-get satisfy -y --no-install-recommends ansible-core python3-apt xz-utils curl '
             '"$(dpkg-deb -f /root/ibs-exporter.deb Depends)"')
    shutil.copytree(ROOT / "deploy/ansible", host.folder / "root/ansible")
    config = {"labels": {"rack": "r1"}, "collectors": {"uncore": False},
              "overrides": [{"match": {"hostname": "db-*"}, "set": {"labels": {"role": "db"}}}]}
    assert play(config)["changed"] > 0
    assert play(config) == {"changed": 0, "failed": 0}
    assert host.metrics().sum("ibs_build_info", rack="r1", role="db")

    pid = host.show("MainPID")
    assert play({"windo": 1}, check=False) == {"changed": 0, "failed": 1}
    assert play({"otlp": [{"endpoint": "http://127.0.0.1:1", "headers_file": "none"}]},
                check=False)["failed"]
    assert play(config, False, ibs_exporter_web_config={"basic_auth_users": {"a": "b"}})["failed"]
    play({"labels": {"rack": "r2"}})
    wait_for(lambda: host.metrics().sum("ibs_build_info", rack="r2"))
    assert host.show("MainPID") == pid

    host.write("/etc/default/ibs_exporter", "ARGS=--log.format=json")
    play({"web": {"listen": "127.0.0.1:19000"},
          "overrides": [{"match": {}, "set": {"attribution": {"detail": {"enabled": True}}}}]},
         ibs_exporter_web_config={"basic_auth_users": {"alice": hashed("s3cret")}})

    def names_the_code_of_dd():
        host.run("timeout 2 dd if=/dev/zero of=/dev/null bs=1 || true")
        top = json.loads(host.run(f"curl -sSf 'http:{ALICE_IN_URL}127.0.0.1:19000"
                                  "/v1/top?by=symbol&process=dd&limit=1000'"))
        return any(row["object"].endswith("libc.so.6") and row["symbol"] != "[unknown]"
                   for row in top["rows"])

    wait_for(names_the_code_of_dd, 60)

    def may_read_code():
        return "cap_sys_ptrace" in host.show("AmbientCapabilities")

    assert may_read_code()
    elsewhere = {
        "storage": {"path": "/srv/ibs history"}, "attribution": {"detail": {"enabled": False}}}
    play(elsewhere)
    assert play(elsewhere) == {"changed": 0, "failed": 0}
    assert host.metrics().state("storage") == ("running", "ok") and not may_read_code()
    assert host.metrics().state("samplers") == ("running", "ok")
