"""The kinds of value that settings have: addresses, targets and lengths of time."""

import ipaddress
import re
import socket
import ssl
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import unquote

from pydantic import AfterValidator, BeforeValidator, Field, HttpUrl

from clinicline.config import ConfigError

HOST = r"(?:[\w.-]+|\[[0-9a-fA-F:]+\])(?::\d{1,5})?"
PARAMETERS = r"(?:;[\w.=-]+)*"


def shaped(pattern: str, example: str) -> AfterValidator:
    def check(value: str) -> str:
        if value and not re.fullmatch(pattern, value, re.ASCII):
            raise ValueError(f"{value!r} is not in the right form. Write it like {example}")
        return value

    return AfterValidator(check)


def split_address(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    return host.strip("[]"), int(port)


def is_loopback(address: str) -> bool:
    return ipaddress.ip_address(split_address(address)[0]).is_loopback


def is_public_emergency_number(target: str) -> bool:
    """911, 988, poison control, the older crisis line and the like, behind any short prefix."""
    user = unquote(target.partition(":")[2].rpartition("@")[0]).lower()
    digits = re.sub(r"[^\w]", "", user)
    public = r"\d{0,3}(?:911|988|933|8002221222|8002738255)|[09]?(?:112|999)|e?911\D.*|e911|sos.*"
    return bool(re.fullmatch(public, digits))


def check_can_listen(key: str, address: str, kind: socket.SocketKind) -> None:
    host, port = split_address(address)
    with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, kind) as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, kind == socket.SOCK_STREAM)
        try:
            probe.bind((host, port))
        except OSError as error:
            raise ConfigError(
                f"{key}: cannot listen on {address}: {error.strerror}. "
                "Use one of this machine's addresses and a free port."
            ) from None


def check_certificate(key: str, path: Path) -> None:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(path, password="")
    except OSError as error:
        raise ConfigError(
            f"{key}: cannot use {path}: {error.strerror}. "
            "Name one PEM file that has the certificate, its chain and its unencrypted key."
        ) from None


def _address(value: str) -> str:
    try:
        host, port = split_address(value)
        ipaddress.ip_address(host)
    except ValueError:
        port = 0
    if not 0 < port < 65536:
        raise ValueError(f'{value!r} is not an IP address and port. Write it like "127.0.0.1:5060"')
    return value


def _reachable(address: str) -> str:
    port = re.search(r":(\d+)(?:;|$)", address.rpartition("@")[2].removeprefix("sip:"))
    if port and not 0 < int(port[1]) < 65536:
        raise ValueError(f"{address!r} has an impossible port. Use one from 1 to 65535")
    return address


Reachable = AfterValidator(_reachable)
Lowercase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
Address = Annotated[str, AfterValidator(_address)]
OptionalTarget = Annotated[
    str,
    shaped(rf"sips?:(?:[\w.+*%~-]+@)?{HOST}{PARAMETERS}", '"sip:nurse@pbx.example"'),
    Reachable,
]
Target = Annotated[OptionalTarget, Field(min_length=1)]
OptionalUrl = Annotated[HttpUrl | None, BeforeValidator(lambda url: url or None)]
OptionalPath = Annotated[Path | None, BeforeValidator(lambda path: path or None)]
OptionalSwitch = Annotated[bool | None, BeforeValidator(lambda on: None if on == "" else on)]
Seconds = Annotated[float, Field(gt=0, le=86400)]
Minutes = Annotated[float, Field(gt=0, le=10080)]
EMAIL = r"[\w.+%'-]+@[\w-]+(?:\.[\w-]+)+"
EmailAddress = Annotated[str, shaped(EMAIL, '"desk@clinic.example"')]
PhoneNumber = Annotated[str, shaped(r"\+?[\d(][\d ().-]{6,20}", '"+12025550100"')]
Channel = Annotated[Literal["sms", "email", "webhook"], Lowercase]
