import base64
import concurrent.futures
import http.client
import ipaddress
import json
import os
import socket
import ssl
import subprocess

import grpc
import pytest
from cryptography import x509

from tests.support.agent import BINARY, ROOT, background, run, tool, wait_for
from tests.support.http2 import WATCH
from tests.support.pki import ALICE, Pki, hashed, with_password
from tests.support.prometheus import free_port, prometheus

GRPC = "--grpc.listen-address=127.0.0.1:0"
EXAMPLE = (ROOT / "config/web.yaml").read_text()
TLS = "tls_server_config: {cert_file: server.pem, key_file: server.key%s}\n"
CHECK = "/grpc.health.v1.Health/Check"


@pytest.fixture
def pki(tmp_path):
    return Pki(tmp_path)


def basic(credentials):
    return "Basic " + base64.b64encode(credentials.encode()).decode()


def web_config(folder, text):
    (folder / "web.new").write_text(text)
    (folder / "web.new").rename(folder / "web.yaml")
    return f"--web.config.file={folder}/web.yaml"


def with_alice(folder, text=EXAMPLE):
    return web_config(folder, f"{text}  alice: {hashed('s3cret')}\n")


def answers(address, context):
    """Whether the server says anything after the handshake: a response, or HTTP/2's settings."""
    try:
        with socket.create_connection(("127.0.0.1", int(address.rsplit(":", 1)[1])), 20) as plain, \
                context.wrap_socket(plain, server_hostname="127.0.0.1") as client:
            client.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
            return bool(client.recv(1))
    except (ssl.SSLError, ConnectionError):
        return False


@pytest.mark.parametrize("auth_type, admitted", [
    ("RequireAndVerifyClientCert", {"client"}),
    ("VerifyClientCertIfGiven", {"client", None}),
    ("RequireAnyClientCert", {"client", "stranger", "expired", "server"}),
])
def test_client_certificates(start, pki, tmp_path, auth_type, admitted):
    flag = web_config(tmp_path, TLS % f", client_ca_file: ca.pem, client_auth_type: {auth_type}")
    agent = start(flag, GRPC, tls=pki.context("client"))
    for address in (agent.address, agent.grpc):
        for version in (ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3):
            for name in (None, "client", "stranger", "expired", "server"):
                context = pki.context(name)
                context.maximum_version = version
                assert answers(address, context) == (name in admitted), (address, version, name)


@pytest.mark.filterwarnings("ignore:ssl.TLSVersion")
@pytest.mark.parametrize("setting, lowest", [("", "TLSv1_2"), (", min_version: TLS13", "TLSv1_3")])
def test_old_versions_of_tls_are_refused(start, pki, tmp_path, setting, lowest):
    agent = start(web_config(tmp_path, TLS % setting), GRPC, tls=pki.context())
    for version in ("TLSv1_1", "TLSv1_2", "TLSv1_3"):
        context = pki.context()
        context.set_ciphers("DEFAULT:@SECLEVEL=0")
        context.minimum_version = context.maximum_version = ssl.TLSVersion[version]
        assert [answers(address, context) for address in (agent.address, agent.grpc)] == [
            version >= lowest] * 2


def test_prometheus_and_grpcio_use_the_example(start, pki, tmp_path):
    flag = with_alice(tmp_path)
    subprocess.run([tool("promtool"), "check", "web-config", tmp_path / "web.yaml"], check=True)
    agent = start(flag, GRPC, tls=pki.context("client"))
    job = {"scheme": "https", "static_configs": [{"targets": [agent.address]}],
           "basic_auth": {"username": "alice", "password": "s3cret"},
           "tls_config": {"ca_file": str(pki.pem("ca")), "cert_file": str(pki.pem("client")),
                          "key_file": str(pki.key("client"))}}
    with prometheus(tmp_path / "p", {"a": job}) as ask:
        wait_for(lambda: ask("ibs_build_info"), 60)
    assert agent.request("/-/ready").headers["Strict-Transport-Security"] == "max-age=31536000"

    credentials = grpc.ssl_channel_credentials(*(
        path.read_bytes() for path in (pki.pem("ca"), pki.key("client"), pki.pem("client"))))
    with grpc.secure_channel(agent.grpc, credentials) as channel:
        assert channel.unary_unary(CHECK)(b"", 20) == b"\x08\x01"
        watch = channel.unary_stream(WATCH)
        assert next(watch(b"", 20, [("authorization", basic("alice:s3cret"))]))
        for metadata in ([], [("authorization", basic("alice:wrong"))]):
            assert watch(b"", 20, metadata).code() == grpc.StatusCode.UNAUTHENTICATED


def test_only_the_probes_need_no_password(start, tmp_path):
    agent = start(with_alice(tmp_path, "basic_auth_users:\n"), "--log.level=debug")
    for path in ("/-/healthy", "/-/ready"):
        assert agent.request(path).status == 200
    for path in ("/", "/metrics", "/v1/status", "/v1/stream", "/none"):
        refused = agent.request(path)
        assert refused.status == 401 and refused.headers["WWW-Authenticate"].startswith("Basic")
    for wrong in (basic("alice:"), basic("bob:s3cret"), basic("alice"), basic("alice:s3cret\0x"),
                  basic("alice:" + "x" * 600), "Basic !", "Basic", "Bearer s3cret"):
        assert agent.request("/metrics", Authorization=wrong).status == 401
    status = agent.request("/v1/status", Authorization=basic("alice:s3cret"))
    assert status.status == 200
    shown = json.dumps(json.load(status)) + agent.log
    assert "s3cret" not in shown and "$2b$" not in shown


def test_guessing_holds_up_neither_a_known_client_nor_a_tick(start, tmp_path):
    agent = start(web_config(tmp_path, f"basic_auth_users: {{alice: {hashed('s3cret', 12)}}}"))

    def sequence():
        status = agent.request("/v1/status", Authorization=basic("alice:s3cret"))
        return json.load(status)["sequence"]

    first = sequence()
    with concurrent.futures.ThreadPoolExecutor(40) as pool:
        guesses = [pool.submit(agent.request, "/", Authorization=basic(f"alice:{i}"))
                   for i in range(40)]
        wait_for(lambda: any(guess.done() for guess in guesses) and sequence() > first + 2)
        web_config(tmp_path, (tmp_path / "web.yaml").read_text() + "\n# same users")
        wait_for(lambda: "has changed" in agent.log)
        assert sequence() and sum(guess.done() for guess in guesses) < 35
        assert agent.stop() == 0


def test_certificates_and_passwords_rotate_and_bad_files_change_nothing(start, pki, tmp_path):
    agent = start(with_alice(tmp_path, TLS % "" + "basic_auth_users:\n"), GRPC, tls=pki.context())

    def status_for(password):
        return agent.request("/", Authorization=basic(f"alice:{password}")).status

    assert status_for("s3cret") == 200
    web_config(tmp_path, TLS % "" + f"basic_auth_users: {{alice: {hashed('new')}}}")
    wait_for(lambda: status_for("new") == 200)
    assert status_for("s3cret") == 401

    web_config(tmp_path, TLS % "")
    wait_for(lambda: "needs a restart" in agent.log)
    assert status_for("s3cret") == 401

    web_config(tmp_path, TLS % "" + f"basic_auth_users: {{alice: {hashed('new')}}}")
    pki.issue_server("server", "other_ca")
    for address in (agent.address, agent.grpc):
        wait_for(lambda: answers(address, pki.context(ca="other_ca")))
        assert not answers(address, pki.context())


@pytest.mark.parametrize("text, cause", [
    (TLS % ", cipher_suites: [TLS_AES_128_GCM_SHA256], max_version: TLS12",
     "none of cipher_suites"),
    (TLS % ", cipher_suites: [TLS_RSA_WITH_RC4_128_SHA]", "a name such as"),
    (TLS % ", curve_preferences: [P256]", "CurveP256"),
    (TLS % ", client_allowed_sans: [a]", "needs client_auth_type"),
    ("rate_limit: {interval: 1s}", "add a burst"),
    (TLS % ", min_version: TLS10, max_version: TLS11", "nothing below TLS12"),
    (TLS % ", client_ca_file: ca.pem", "add client_auth_type"),
    (TLS % ", client_auth_type: RequireAndVerifyClientCert", "needs client_ca_file"),
    ("tls_server_config: {client_auth_type: RequireAnyClientCert}", "cert_file and key_file"),
    ("tls_server_config: {cert_file: server.pem, key_file: client.key}", "do not match"),
    ("tls_server_config: {cert_file: server.pem, key: s3cret}", "must be PEM"),
    ("tls_server_config: {cert_file: none, key_file: none}", "No such file"),
    ("basic_auth_users: {alice: s3cret}", "bcrypt"),
    ("basic_auth_users: {alice: }", "bcrypt"),
    ("basic_auth_users:\n  alice:s3cret", "name: value"),
    ("basic_auth_user: {}", 'did you mean "basic_auth_users"'), ])
def test_a_bad_web_configuration_is_exit_2_and_shows_no_secret(pki, tmp_path, text, cause):
    result = run(web_config(tmp_path, text), "--web.listen-address=")
    assert result.returncode == 2 and "s3cret" not in result.stderr
    assert cause in result.stderr.replace('\\"', '"')


@pytest.mark.parametrize("scheme", ["https", "grpcs"])
def test_watch_verifies_its_server_and_presents_credentials(start, pki, tmp_path, scheme):
    agent = start(with_alice(tmp_path), GRPC, tls=pki.context("client"))
    address = agent.address if scheme == "https" else agent.grpc
    (tmp_path / "headers").write_bytes(
        f"\ufeff# c\r\nAuthorization: {basic('alice:s3cret')}\r\n".encode())

    def watch(authority, *flags, ca="ca"):
        result = run("watch", "--count=1", f"--tls.ca-file={pki.pem(ca)}", *flags,
                     f"--tls.cert-file={pki.pem('client')}", f"--tls.key-file={pki.key('client')}",
                     f"{scheme}://{authority}")
        assert "s3c" not in result.stdout + result.stderr
        return result.returncode

    assert watch(f"alice:s3cr%65t@{address}") == 0
    assert watch(address, f"--headers-file={tmp_path}/headers") == 0
    assert watch(f"alice:s3cwrong@{address}") == 1
    assert watch(f"alice:s3cret@{address}", ca="other_ca") == 1
    assert watch(f"alice:s3cret@{address.replace('127.0.0.1', 'localhost')}") == 1


def test_push_verifies_its_collector_and_presents_credentials(start, pki, tmp_path):
    address = f"127.0.0.1:{free_port()}"
    (tmp_path / "headers").write_text(f"Authorization: {basic('alice:s3cret')}")

    def pushing(name, ca):
        return start(f"--host.name={name}", config=f"""push:
          - endpoint: https://{address}
            tls: {{ca_file: ../{ca}.pem, cert_file: ../client.pem, key_file: ../client.key}}
            headers_file: ../headers""")

    with background(BINARY, "watch", f"--listen={address}", with_alice(tmp_path), "--count=5",
                    stdout=subprocess.PIPE, text=True) as collector:
        doubting = pushing("doubting", "other_ca")
        wait_for(lambda: doubting.metrics().sum("ibs_push_failures_total") >= 4)
        pushing("trusting", "ca")
        output = collector.communicate(timeout=60)[0]
    assert collector.returncode == 0 and "trusting #5" in output and "doubting" not in output


def test_a_session_from_before_certificates_were_required_gets_no_detail(start, pki, tmp_path):
    agent = start(web_config(tmp_path, TLS % ""), tls=pki.context("client"),
                  config="attribution: {detail: {enabled: true}}")
    early = http.client.HTTPSConnection(agent.address, context=pki.context())
    early.request("GET", "/-/ready")
    early.getresponse().read()
    web_config(tmp_path,
               TLS % ", client_ca_file: ca.pem, client_auth_type: RequireAndVerifyClientCert")
    wait_for(lambda: agent.request("/v1/top?by=symbol").status == 200)
    early.request("GET", "/v1/top?by=symbol")
    assert early.getresponse().status == 403
    early.close()


def test_passwords_from_a_pipe_are_read_once(start, tmp_path):
    agent = start(prefix=["bash", "-c", 'exec "$@" --web.config.file=<(echo "$0")',
                          f"basic_auth_users: {{alice: {hashed('s3cret')}}}"])
    agent.headers = {"Authorization": basic("alice:s3cret")}
    agent.wait_for_windows(25)
    assert "is bad" not in agent.log and agent.request("/", Authorization="").status == 401


@pytest.mark.parametrize("command", ["watch", "top"])
@pytest.mark.parametrize("flag, cause", [("--tls.cert-file=a.pem", "go together"),
                                         ("--headers-file=/dev/stdin", "not a pipe")])
def test_credentials_that_cannot_work_are_refused(command, flag, cause):
    result = run(command, flag, f"https://127.0.0.1:{free_port()}", input="A: b")
    assert result.returncode == 2 and cause in result.stderr


def test_a_loopback_listener_answers_only_to_its_own_names(start, tmp_path):
    agent = start("--host.name=db-7", config="web: {allowed_hosts: [Metrics.example]}")
    for host in ("localhost:19742", "LOCALHOST.", "127.0.0.1", "[::1]:80", "10.0.0.7:19742", "db-7",
                 socket.gethostname(), "metrics.example:443"):
        assert agent.request("/v1/status", Host=host).status == 200, host
    for host in ("other-site.example", "localhost.example:19742", "127.0.0.1.example", "db-7.a"):
        for path in ("/", "/metrics", "/v1/status", "/v1/stream", "/v1/top"):
            refusal = agent.request(path, Host=host)
            assert refusal.status == 403 and b"web.allowed_hosts" in refusal.read()
        assert agent.request("/-/healthy", Host=host).status == 200
    for other in (start(listen=["0.0.0.0:0"]), start(with_password(tmp_path), headers=ALICE)):
        assert other.request("/metrics", Host="other-site.example").status == 200


@pytest.mark.parametrize("closing", ["2>&-", "<&- >&- 2>&-"])
def test_a_closed_standard_stream_becomes_no_socket(tmp_path, closing):
    port = free_port()
    with background("sh", "-c", f'exec "$@" {closing}', "-", BINARY,
                    f"--control.socket={tmp_path}/control", f"--storage.path={tmp_path}/history",
                    f"--web.listen-address=127.0.0.1:{port}") as agent:
        wait_for(lambda: run("watch", "--history", f"http://127.0.0.1:{port}").returncode == 0)
        assert os.readlink(f"/proc/{agent.pid}/fd/2") == "/dev/null"
        agent.terminate()
        assert agent.wait(20) == 0


def handshake(address, *options):
    """The version and the cipher that OpenSSL's client agrees on, or None."""
    result = subprocess.run([tool("openssl"), "s_client", "-connect", address, "-brief", *options],
                            input="", capture_output=True, text=True, errors="replace", timeout=20)
    facts = dict(line.split(": ", 1) for line in result.stderr.splitlines() if ": " in line)
    return (facts["Protocol version"], facts["Ciphersuite"]) if "Ciphersuite" in facts else None


def test_cipher_suites_narrow_only_tls_1_2_and_nothing_older_is_served(start, pki, tmp_path):
    agent = start(
        web_config(
            tmp_path, TLS % """, min_version: TLS10, cipher_suites: [
        TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384, TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,
        TLS_RSA_WITH_AES_128_CBC_SHA], curve_preferences: [CurveP256, X25519]"""), GRPC,
        tls=pki.context())
    for address in (agent.address, agent.grpc):
        assert handshake(address, "-tls1_2") == ("TLSv1.2", "ECDHE-ECDSA-AES256-GCM-SHA384")
        assert not handshake(address, "-tls1_2", "-cipher", "ALL:!ECDHE-ECDSA-AES256-GCM-SHA384")
        assert handshake(address, "-ciphersuites", "TLS_AES_128_GCM_SHA256") == \
            ("TLSv1.3", "TLS_AES_128_GCM_SHA256")
        assert handshake(address, "-groups",
                         "X25519") and not handshake(address, "-groups", "P-384")
        assert not handshake(address, "-tls1_1", "-cipher", "ALL:@SECLEVEL=0")


@pytest.mark.parametrize("auth_type", ["RequireAndVerifyClientCert", "VerifyClientCertIfGiven"])
def test_only_clients_with_an_allowed_name_get_in(start, pki, tmp_path, auth_type):
    names = {"dns": x509.DNSName("scraper.example"), "mail": x509.RFC822Name("a@b.example"),
             "uri": x509.UniformResourceIdentifier("spiffe://a/b"),
             "ip": x509.IPAddress(ipaddress.ip_address("192.0.2.7")),
             "longer": x509.DNSName("scraper.example.net"), "wild": x509.DNSName("*.example"),
             "nul": x509.DNSName("scraper.example\0.net")}
    for name, value in names.items():
        pki.issue(name, "ca", x509.SubjectAlternativeName([x509.DNSName("first"), value]))
    pki.issue("forged", "other_ca", x509.SubjectAlternativeName([names["dns"]]))
    agent = start(
        web_config(
            tmp_path, TLS % f""", client_ca_file: ca.pem, client_auth_type: {auth_type},
        client_allowed_sans: [scraper.example, a@b.example, "spiffe://a/b", 192.0.2.7, client]"""),
        GRPC, tls=pki.context("dns"))
    for address in (agent.address, agent.grpc):
        assert {name for name in (*names, "forged", "client", None)
                if answers(address, pki.context(name))} == {"dns", "mail", "uri", "ip"}


def test_the_rate_limit_spares_probes_and_follows_a_reload(start, tmp_path):
    agent = start(web_config(tmp_path, "rate_limit: {interval: 1h, burst: 3}"))
    assert [agent.request(path).status for path in ["/metrics"] * 4 + ["/-/healthy"]] == \
        [200, 200, 200, 429, 200]
    web_config(tmp_path, "rate_limit: {interval: 10ms, burst: 3}")
    wait_for(lambda: agent.request("/metrics").status == 200)
