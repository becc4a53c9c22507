"""A password for tests, and certificates as NAME.pem and NAME.key in one folder."""

import base64
import datetime
import ipaddress
import ssl

import bcrypt
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID as Purpose

ALICE = {"Authorization": "Basic " + base64.b64encode(b"alice:s3cret").decode()}
ALICE_IN_URL = "//alice:s3cret@"


def hashed(password, cost=4):
    return bcrypt.hashpw(password.encode(), bcrypt.gensalt(cost)).decode()


def with_password(folder):
    if not (folder / "password.yaml").exists():
        (folder / "password.yaml").write_text(f"basic_auth_users: {{alice: {hashed('s3cret')}}}")
    return f"--web.config.file={folder}/password.yaml"


class Pki:
    def __init__(self, folder):
        self.folder = folder
        self.issued = {}
        for name in ("ca", "other_ca"):
            self.issue(name, name, x509.BasicConstraints(True, None))
        self.issue_server("server")
        for name, issuer, days in (("client", "ca", 1), ("stranger", "other_ca", 1),
                                   ("expired", "ca", -1)):
            self.issue(name, issuer, x509.ExtendedKeyUsage([Purpose.CLIENT_AUTH]), days=days)

    def issue(self, name, issuer, *extensions, days=1):
        key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.utcnow()
        subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
        self.issued[name] = subject, key
        builder = x509.CertificateBuilder(
            self.issued[issuer][0], subject, key.public_key(), x509.random_serial_number(),
            now - datetime.timedelta(2), now + datetime.timedelta(days))
        for extension in extensions:
            builder = builder.add_extension(extension, isinstance(extension, x509.BasicConstraints))
        certificate = builder.sign(self.issued[issuer][1], hashes.SHA256())
        self.key(name).write_bytes(key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption()))
        self.pem(name).write_bytes(certificate.public_bytes(serialization.Encoding.PEM))

    def issue_server(self, name, issuer="ca"):
        self.issue(name, issuer, x509.ExtendedKeyUsage([Purpose.SERVER_AUTH]),
                   x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]))

    def pem(self, name):
        return self.folder / f"{name}.pem"

    def key(self, name):
        return self.folder / f"{name}.key"

    def context(self, name=None, ca="ca"):
        context = ssl.create_default_context(cafile=self.pem(ca))
        if name:
            context.load_cert_chain(self.pem(name), self.key(name))
        return context
