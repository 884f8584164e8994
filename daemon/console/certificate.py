"""Finds the console's TLS certificate. If the clinic has set none, it makes a self-signed one."""

import contextlib
import ipaddress
import socket
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from clinicline.daemon.runtime.files import write_whole
from clinicline.daemon.settings.schema import Settings
from clinicline.daemon.settings.types import split_address

_VALID_FOR = timedelta(days=800)
_RENEW_WITHIN = timedelta(days=60)
_PEM = serialization.Encoding.PEM


def _subject_alt_name(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(name.strip("[]")))
    except ValueError:
        return x509.DNSName(name)


def self_signed(names: Iterable[str]) -> bytes:
    """The certificate and then its key, as PEM."""
    key = ec.generate_private_key(ec.SECP256R1())
    now = datetime.now(UTC)
    who = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "Clinicline")])
    serial = x509.random_serial_number()
    since = now - timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(who, who, key.public_key(), serial, since, now + _VALID_FOR)
        .add_extension(x509.SubjectAlternativeName(map(_subject_alt_name, names)), False)
        .add_extension(x509.ExtendedKeyUsage([x509.oid.ExtendedKeyUsageOID.SERVER_AUTH]), False)
        .sign(key, hashes.SHA256())
    )
    private_key = key.private_bytes(
        _PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return certificate.public_bytes(_PEM) + private_key


def console_certificate(settings: Settings) -> Path | None:
    """Returns the path of the PEM file, or None for plain HTTP."""
    http = settings.http
    if http.tls_certificate or not http.is_https:
        return http.tls_certificate
    path = settings.state.dir / "console.pem"
    names = {socket.gethostname(), split_address(http.listen)[0], "127.0.0.1"}
    if http.public_url and http.public_url.host:
        names.add(http.public_url.host)
    with contextlib.suppress(OSError, ValueError):
        kept = x509.load_pem_x509_certificate(path.read_bytes())
        covered = kept.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        is_fresh = kept.not_valid_after_utc > datetime.now(UTC) + _RENEW_WITHIN
        if is_fresh and set(covered) == set(map(_subject_alt_name, names)):
            return path
    pem = self_signed(sorted(names))
    write_whole(path, pem)
    # Without the key, for Prometheus and for browsers to trust.
    write_whole(path.with_suffix(".crt"), x509.load_pem_x509_certificate(pem).public_bytes(_PEM))
    return path
