"""Checks of telephony: the SIP engine, certificates, ports, registration and transfer targets."""

import functools
import os
import re
import socket
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from cryptography import x509

from clinicline.config import ConfigError
from clinicline.daemon.settings.schema import Settings
from clinicline.daemon.settings.types import (
    check_can_listen,
    check_certificate,
    is_loopback,
    is_public_emergency_number,
)
from clinicline.daemon.telephony.engines import load_engine
from clinicline.daemon.telephony.leg import EngineError
from clinicline.tools.doctor.check import Check
from clinicline.tools.doctor.probe import next_hop, options

_UNKNOWN_USER = (404, 410, 484, 604)
_NOTICE_DAYS = 30
_HOSTS = Path("/etc/hosts")


def engine(settings: Settings) -> Iterator[Check]:
    sip = settings.sip
    capacity = settings.calls.capacity
    try:
        most = load_engine(sip, settings.state.dir).most_legs
    except (EngineError, ConfigError) as error:
        yield Check("engine", "fail", str(error), "Correct that, or change [sip].")
        return
    detail = f"{sip.engine} over {sip.transport.upper()}"
    if sip.srtp:
        detail += " with SRTP"
    if most:
        detail += f"; this build is limited to {most} calls"
    every_call = capacity + settings.calls.with_staff + settings.outbound.concurrency
    enough = max(4 * capacity, 2 * every_call)
    rebuild = f"Lower calls.capacity, or rebuild PJSIP with PJSUA_MAX_CALLS {enough}."
    if most and most < 2 * capacity:
        why = f"Each caller may need a second call to a nurse, so only {most // 2} are answered."
        yield Check("engine", "fail", detail, f"{why} {rebuild}")
    elif most and most < 4 * capacity:
        why = "A dead phone holds its place for 32 s, so on a full line the next may not ring."
        yield Check("engine", "fail", detail, f"{why} {rebuild}")
    else:
        yield Check("engine", "ok", detail)
    if sip.engine == "pjsip" and not sip.allow:
        yield Check("sources", "warn", "a call from any address is answered", "Set sip.allow.")
    if sip.srtp and sip.transport != "tls":
        yield Check("srtp", "warn", "its keys travel unencrypted", 'Set sip.transport = "tls".')


def _check_the_service_can_read(path: Path, state: Path) -> None:
    """Root can read anything."""
    if os.geteuid() or not state.exists():
        return
    owner = state.stat()
    if subprocess.run(
        ("test", "-r", path), user=owner.st_uid, group=owner.st_gid, extra_groups=(), timeout=10
    ).returncode:
        raise ConfigError(f"{path} is closed to {state.owner()}.")


def certificates(settings: Settings) -> Iterator[Check]:
    paths = {
        "sip.tls_certificate": settings.sip.tls_certificate,
        "http.tls_certificate": settings.http.tls_certificate,
    }
    for key, path in paths.items():
        if not path:
            continue
        try:
            check_certificate(key, path)
            _check_the_service_can_read(path, settings.state.dir)
        except ConfigError as error:
            yield Check(key, "fail", str(error), "The clinicline user must be able to read it.")
            continue
        ends = x509.load_pem_x509_certificate(path.read_bytes()).not_valid_after_utc
        days = (ends - datetime.now(UTC)).days
        detail = f"valid until {ends:%Y-%m-%d}"
        if days > _NOTICE_DAYS:
            yield Check(key, "ok", detail)
        else:
            yield Check(key, "fail" if days < 0 else "warn", detail, "Renew it, and restart.")
    if settings.http.is_https and not settings.http.tls_certificate:
        fix = "Set http.tls_certificate, or have browsers trust console.crt in the state folder."
        yield Check("console", "warn", "it signs its own certificate", fix)


def ports(settings: Settings, status: Any) -> Iterator[Check]:
    sip = settings.sip
    if status:
        yield Check("ports", "ok", f"the daemon has {status['sip']['listen']}")
    else:
        try:
            check_can_listen("sip.listen", sip.listen, sip.socket_kind)
            check_can_listen("http.listen", settings.http.listen, socket.SOCK_STREAM)
        except ConfigError as error:
            yield Check("ports", "fail", str(error), "To see who has a port: ss -tulpn")
        else:
            yield Check("ports", "ok", f"{sip.listen} and {settings.http.listen} are free")
    if is_loopback(sip.listen) and not settings.practice.demo_patients:
        fix = "Set sip.listen to this machine's address on the phone network."
        yield Check("sip.listen", "warn", "only this machine can ring it", fix)


def _unreachable(name: str, error: OSError) -> Check:
    fix = "Check the address, the port, sip.transport and the firewall."
    return Check(name, "fail", str(error.strerror or error), fix)


def registration(settings: Settings, status: Any) -> Check:
    sip = settings.sip
    if not sip.registrar:
        return Check("registration", "ok", "a trunk needs none")
    if status and status["sip"]["registered"]:
        return Check("registration", "ok", f"registered with {sip.registrar}")
    try:
        options(sip, sip.registrar)
    except OSError as error:
        return _unreachable("registration", error)
    if not status:
        fix = "Start the daemon, and run this again."
        return Check("registration", "warn", f"{sip.registrar} answers; not yet tried", fix)
    fix = "Check sip.user, sip.auth_id and the password. The journal has the PBX's reply."
    return Check("registration", "fail", f"{sip.registrar} answers, and has not accepted us", fix)


def _is_a_local_name(host: str) -> bool:
    if ":" in host or re.fullmatch(r"[\d.]+", host):
        return False
    return "." not in host or host.endswith(".local") or host in _HOSTS.read_text().split()


def _target(settings: Settings, target: str) -> Check:
    name = f"{settings.targets[target]} {target}"
    if is_public_emergency_number(target):
        fix = "A dispatcher may be shown the clinic's address: see docs/telephony.md."
        return Check(name, "warn", "a public emergency number is never tested", fix)
    try:
        status = options(settings.sip, target)
    except OSError as error:
        return _unreachable(name, error)
    if settings.sip.engine == "pjsip" and _is_a_local_name(
        hop := next_hop(settings.sip, target)[0]
    ):
        fix = "PJSIP asks only DNS, for a whole name. Use that, or the address."
        return Check(name, "warn", f"{hop} may be known only on this machine", fix)
    if status < 300:
        return Check(name, "ok", "answers")
    if status in _UNKNOWN_USER:
        return Check(name, "fail", f"not known there ({status})", "Check the extension.")
    fix = "Only a call proves it: clinicline drill, or ring it."
    return Check(name, "warn", f"its server answers {status}, and says no more", fix)


def targets(settings: Settings) -> Iterator[Check]:
    with ThreadPoolExecutor(8) as pool:
        yield from pool.map(functools.partial(_target, settings), settings.targets)
