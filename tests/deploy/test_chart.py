"""The rendered chart, against a real kube-apiserver. No pod runs."""

import json
import re
import subprocess
import urllib.error
import urllib.request

import pytest
import yaml

from tests.support.agent import (ROOT, background, burning, conda_tool, needs_root, run, tool,
                                 wait_for)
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


def render(values, runtime=None):
    preset = ["-f", CHART / f"values-{runtime}.yaml"] if runtime else []
    text = subprocess.check_output(
        [conda_tool("helm"), "template", "mem", CHART, "-n", "default", *preset, "-f", "-"],
        input=values, text=True)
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
            "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--allow-privileged",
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
    ("{}", 6), ("{attribution: {detail: {enabled: off}}}", 2),
    ("{attribution: {detail: {enabled: false}}, "
     "overrides: [{match: {}, set: {attribution: {detail: {enabled: local}}}}]}", 6)])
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
    assert re.fullmatch(endpoint["relabelings"][1]["regex"], "endpoint")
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


@pytest.mark.parametrize("runtime", ["containerd", "cri-o", "openshift"])
def test_the_api_server_accepts_the_values_for_each_runtime(api, runtime):
    resources = render("podSecurityContext: {supplementalGroups: [7]}", runtime)
    constraints = resources.pop("SecurityContextConstraints", None)
    assert {create(api, resource) for resource in resources.values()} == {(201, "")}
    pod = resources["DaemonSet"]["spec"]["template"]["spec"]
    context = pod["containers"][0]["securityContext"]
    assert pod["securityContext"] == {"supplementalGroups": [7]}
    assert ("appArmorProfile" if runtime == "containerd" else "seLinuxOptions") in context
    assert (context["seccompProfile"]["type"], context["privileged"]) == ("RuntimeDefault", False)
    assert bool(constraints) == (runtime == "openshift")
    if constraints:
        assert pod["serviceAccountName"] == resources["ServiceAccount"]["metadata"]["name"]
        assert constraints["users"] == [
            f"system:serviceaccount:default:{pod['serviceAccountName']}"]
        assert constraints["allowedCapabilities"] == context["capabilities"]["add"]
        assert {kind for volume in pod["volumes"] for kind in volume} - {"name"} <= \
            set(constraints["volumes"])


def test_the_security_context_can_be_changed_and_the_default_account_gets_no_constraints(api):
    changed = render("securityContext: {privileged: true, seccompProfile: {type: Unconfined}}")
    assert create(api, changed["DaemonSet"]) == (201, "")
    assert "Unconfined" in str(changed) and "RuntimeDefault" not in str(changed)
    with pytest.raises(subprocess.CalledProcessError):
        render("securityContextConstraints: {create: true}")


# With which capabilities each default seccomp profile allows perf_event_open.
PROFILES = {"CRI-O 1.30": lambda has: "SYS_ADMIN" in has,
            "CRI-O 1.31": lambda has: {"SYS_ADMIN", "PERFMON"} <= has,
            "CRI-O 1.36": lambda has: bool({"SYS_ADMIN", "PERFMON"} & has),
            "containerd": lambda has: bool({"SYS_ADMIN", "PERFMON"} & has)}
UNDER_FILTER = """
import errno, os, seccomp, sys
rules = seccomp.SyscallFilter(seccomp.ALLOW)
for call in sys.argv[1].split():
    rules.add_rule(seccomp.ERRNO(errno.ENOSYS if call == "clone3" else errno.EPERM), call)
rules.load()
os.execvp(sys.argv[2], sys.argv[2:])"""


def start_as_pod(start, profile, resources):
    pytest.importorskip("seccomp")
    [container] = resources["DaemonSet"]["spec"]["template"]["spec"]["containers"]
    has = set(container["securityContext"]["capabilities"]["add"])
    denied = ["perf_event_open"] * (not PROFILES[profile](has)) + \
        ["bpf", "clone3", "unshare", "mount", "setns"] * ("SYS_ADMIN" not in has)
    with open("/proc/self/status") as status:
        ours = int(re.search(r"CapBnd:\s*(\w+)", status.read())[1], 16)
    # A container that runs the tests may lack this one, which is number 24.
    kept = has - (set() if ours >> 24 & 1 else {"SYS_RESOURCE"})
    return start(
        config="collectors: {ibs: {backend: off}, samplers: [cpu-clock]}",
        env={"KUBERNETES_SERVICE_HOST": "127.0.0.1"}, prefix=[
            "setpriv", "--bounding-set=-all," + ",".join(f"+{one.lower()}" for one in kept),
            "/usr/bin/python3", "-c", UNDER_FILTER, " ".join(denied)])


@needs_root
@pytest.mark.parametrize("profile, runtime", [
    *((profile, runtime) for profile in PROFILES if "CRI-O" in profile
      for runtime in ("cri-o", "openshift")), ("containerd", "containerd")])
def test_under_each_seccomp_profile_the_values_for_it_sample(start, profile, runtime):
    agent = start_as_pod(start, profile, render("{}", runtime))
    with burning(0):
        wait_for(lambda: agent.metrics().by("ibs_samples_total", "sampler").get("cpu-clock"))
    assert agent.metrics().state("symbols") == ("running", "ok")


@needs_root
@pytest.mark.parametrize("profile", ["CRI-O 1.30", "CRI-O 1.31"])
def test_a_pod_that_is_denied_is_told_what_a_pod_can_change(start, profile):
    agent = start_as_pod(start, profile, render("{}"))
    assert agent.metrics().state("samplers") == ("denied", "seccomp")
    fix = re.search(r'collector=samplers.*fix="add both (\w+) and (\w+) to the pod', agent.log)
    mended = start_as_pod(start, profile, render(f"capabilities: [{fix[1]}, {fix[2]}]"))
    assert mended.metrics().state("samplers") == ("running", "ok")
