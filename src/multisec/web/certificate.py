"""The panel's TLS certificate. Browsers lend a page the microphone only over HTTPS."""

import socket
import ssl
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from multisec.config import Panel
from multisec.errors import MultisecError
from multisec.storage.files import write_atomically
from multisec.web.listener import own_addresses

FILE = "certificate.pem"
LIFE, RENEW_BEFORE = timedelta(days=820), timedelta(days=90)  # Apple refuses over 825 days


class Certificate(NamedTuple):
    file: Path
    key: Path | None
    fingerprint: str


def certificate_for(settings: Panel, folder: Path, warn: Callable[[str], None]) -> Certificate:
    if settings.certificate:
        try:
            return _loaded(settings.certificate, settings.key)[0]
        except OSError, ValueError:
            fix = "Give a PEM `certificate` and its `key`, with no passphrase"
            warn(f"[panel]: {settings.certificate} cannot be used, so a generated one is. {fix}.")
    certificate = None
    with suppress(OSError, ValueError):
        certificate, ends = _loaded(folder / FILE, None)
        if ends - datetime.now(UTC) > RENEW_BEFORE:
            return certificate
    try:
        write_atomically(folder / FILE, _generated())
    except MultisecError:
        if certificate:  # on a full disk, one that is due for renewal still serves the PIN pad
            return certificate
        raise
    return _loaded(folder / FILE, None)[0]


def _loaded(file: Path, key: Path | None) -> tuple[Certificate, datetime]:
    ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(file, key, password="")
    own = x509.load_pem_x509_certificates(file.read_bytes())[0]
    return Certificate(file, key, own.fingerprint(hashes.SHA256()).hex()), own.not_valid_after_utc


def _generated() -> bytes:
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "multisec")])
    hosts = [x509.DNSName(each) for each in ("localhost", socket.gethostname()) if each.isascii() and each]
    addresses = [x509.IPAddress(ip_address(each)) for each in ("127.0.0.1", *own_addresses())]
    certificate = (
        x509.CertificateBuilder(
            name, name, key.public_key(), x509.random_serial_number(), now - timedelta(2), now + LIFE
        )
        .add_extension(x509.SubjectAlternativeName([*hosts, *addresses]), critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return certificate.public_bytes(pem) + private
