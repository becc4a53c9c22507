"""The rendered chart, against a real kube-apiserver. No pod runs."""

import json
import subprocess
import urllib.error
import urllib.request

import pytest
import yaml

from tests.support.agent import ROOT, background, conda_tool, run, tool, wait_for
from tests.support.pki import Pki
from tests.support.prometheus import free_port

CHART = ROOT / "deploy/helm/ibs-exporter"
EVERYTHING = """
config:
  collectors: {uncore: off, ibs: {op: {period: 2000000}}}
  overrides: [{match: {hostname: "db-*"}, set: {collectors: {ibs: {backend: off}}}}]
image: {tag: "1"}
capabilities: [SYS_ADMIN, SYS_PTRACE]
webConfig: {secretName: web, scheme: HTTPS, requiresClientCertificate: true}
extraArgs: [--log.format=json]
extraVolumes: [{name: certs, secret: {secretName: certs}}]
extraVolumeMounts: [{name: certs, mountPath: /certs}]
imagePullSecrets: [{name: pull}]
priorityClassName: system-node-critical
podLabels: {tier: "1"}
podAnnotations: {scrape: "true"}
podMonitor:
  {enabled: true, labels: {release: main}, endpoint: {interval: 30s, relabelings: [{regex: a}]}}
prometheusRule: {enabled: true}
"""


def render(values):
    text = subprocess.check_output(
        [conda_tool("helm"), "template", "mem", CHART, "-n", "default", "-f", "-"], input=values,
        text=True)
    return {one["kind"]: one for one in yaml.safe_load_all(text) if one}


def free_form(kind):
    plural = f"{kind.lower()}s"
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    return {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": f"{plural}.monitoring.coreos.com"},
            "spec": {"group": "monitoring.coreos.com", "scope": "Namespaced",
                     "names": {"kind": kind, "plural": plural},
                     "versions": [{"name": "v1", "served": True, "storage": True,
                                   "schema": {"openAPIV3Schema": schema}}]}}


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    """Yields a function that makes a request, and returns its status and all that was said."""
    folder = tmp_path_factory.mktemp("kubernetes")
    pki, port = Pki(folder), free_port()
    store, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    (folder / "tokens").write_text("secret,admin,1,system:masters\n")
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}),
                                         urllib.request.HTTPSHandler(context=pki.context()))

    def ask(path, body=None):
        try:
            response = opener.open(urllib.request.Request(
                f"https://127.0.0.1:{port}{path}", body and json.dumps(body).encode(),
                {"Authorization": "Bearer secret", "Content-Type": "application/json"}), timeout=30)
            return response.status, response.headers.get("Warning", "")
        except urllib.error.HTTPError as error:
            return error.status, error.read().decode()
        except OSError as error:
            return None, str(error)

    with (folder / "log").open("w") as log, background(
            tool("etcd"), f"--data-dir={folder}/etcd", f"--listen-client-urls={store}",
            f"--advertise-client-urls={store}", f"--listen-peer-urls={peer}", stderr=log), \
        background(
            conda_tool("kube-apiserver"), f"--etcd-servers={store}", f"--secure-port={port}",
            "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none", f"--token-auth-file={folder}/tokens",
            f"--tls-cert-file={pki.pem('server')}", f"--tls-private-key-file={pki.key('server')}",
            "--service-account-issuer=test", f"--service-account-key-file={pki.pem('client')}",
            f"--service-account-signing-key-file={pki.key('client')}", stderr=log):
        wait_for(lambda: ask("/api/v1/namespaces/default")[0] == 200, 120)
        for kind in ("PodMonitor", "PrometheusRule"):
            assert ask("/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
                       free_form(kind))[0] == 201
            wait_for(lambda: ask(f"/apis/monitoring.coreos.com/v1/{kind.lower()}s")[0] == 200, 60)
        yield ask


def create(api, resource):
    version = resource["apiVersion"]
    return api(f"/api{'s' * ('/' in version)}/{version}/namespaces/default/"
               f"{resource['kind'].lower()}s?dryRun=All&fieldValidation=Strict", resource)


@pytest.mark.parametrize("values, count", [("{}", 2), (EVERYTHING, 4)], ids=["default", "all"])
def test_the_api_server_and_the_agent_accept_it(api, values, count):
    resources = render(values)
    assert [create(api, resource) for resource in resources.values()] == [(201, "")] * count

    config = resources["ConfigMap"]["data"]["ibs_exporter.yaml"]
    result = run("check-config", "--host.name=db-1", "-", input=config)
    assert result.returncode == 0 and ("backend: off" in result.stdout) == (count == 4)
    container, = resources["DaemonSet"]["spec"]["template"]["spec"]["containers"]
    assert run(*container["args"], "--version").returncode == 0
    assert not container["securityContext"]["privileged"]
    container["livenesProbe"] = {}
    assert create(api, resources["DaemonSet"])[0] == 400


@pytest.mark.parametrize("config, count", [
    ("{}", 5), ("{attribution: {detail: {enabled: off}}}", 1),
    ("{attribution: {detail: {enabled: false}}, "
     "overrides: [{match: {}, set: {attribution: {detail: {enabled: local}}}}]}", 5)])
def test_the_history_outlives_the_pod_and_detail_has_its_capabilities(config, count):
    pod = render(f"config: {config}")["DaemonSet"]["spec"]["template"]["spec"]
    assert len(pod["containers"][0]["securityContext"]["capabilities"]["add"]) == count
    path = yaml.safe_load(run("check-config", "-", input=config).stdout)["storage"]["path"]
    [mount] = [one for one in pod["containers"][0]["volumeMounts"] if one["mountPath"] == path]
    [volume] = [one for one in pod["volumes"] if one["name"] == mount["name"]]
    assert volume["hostPath"]["type"] == "DirectoryOrCreate" and not mount.get("readOnly")


def test_it_carries_the_rules_and_adds_relabelings_to_its_own():
    endpoint, = render(EVERYTHING)["PodMonitor"]["spec"]["podMetricsEndpoints"]
    assert len(endpoint["relabelings"]) == 3
    assert render(EVERYTHING)["PrometheusRule"]["spec"] == \
        yaml.safe_load((ROOT / "deploy/prometheus/rules.yaml").read_text())


@pytest.mark.parametrize("config", [
    "{labels: {a: b}, window: 2s}", "{attribution: {cgroups: {limit: 9}}}",
    "{grpc: {listen: ':1'}}", "{storage: {path: off}}", "{storage: {retention: 9d}}",
    "{attribution: {detail: {enabled: true}}}", "{overrides: [{match: {}, set: {window: 2s}}]}",
    "{overrides: [{match: {}, set: {otlp: [{endpoint: 'http://a:1'}]}}]}"])
def test_pods_roll_exactly_when_the_agent_would_need_a_restart(config):
    rolls = render(f"config: {config}")["DaemonSet"] != render("{}")["DaemonSet"]
    assert rolls == run("check-config", "--reload-from=/dev/null", "-", input=config).returncode
