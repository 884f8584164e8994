"""The [sip] section of clinicline.toml."""

import ipaddress
import re
import socket
import ssl
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    IPvAnyAddress,
    IPvAnyNetwork,
    SecretStr,
    field_validator,
    model_validator,
)

from clinicline.config import ConfigError, Section
from clinicline.daemon.settings.types import (
    HOST,
    PARAMETERS,
    Address,
    Lowercase,
    OptionalPath,
    Reachable,
    Seconds,
    check_certificate,
    shaped,
)

_TRANSPORT = re.compile(r";transport=(\w+)", re.IGNORECASE)


def _network(text: object) -> object:
    try:
        return ipaddress.ip_network(str(text).strip(), strict=False)
    except ValueError:
        raise ValueError(f'{text!r} is not an IP address, or a range like "192.0.2.0/24"') from None


class SipSettings(Section):
    engine: Annotated[Literal["baresip", "pjsip"], Lowercase] = "baresip"
    """The SIP engine. Use `"pjsip"` on a carrier's trunk or behind NAT. It needs your own build of
    PJSIP."""
    listen: Address = "127.0.0.1:5060"
    """This machine's IP address and port on the phone network. A call to any number is answered."""
    transport: Annotated[Literal["udp", "tcp", "tls"], Lowercase] = "udp"
    """The transport for SIP. TLS needs `tls_certificate`."""
    tls_certificate: OptionalPath = None
    """One PEM file with this machine's certificate, its chain and its unencrypted key."""
    tls_ca: Path = Path("/etc/ssl/certs/ca-certificates.crt")
    """A PEM file with the authority that signed the PBX's certificate."""
    srtp: bool = False
    """Encrypt the audio, and refuse a call that does not offer encryption."""
    advertise: Annotated[IPvAnyAddress | None, BeforeValidator(lambda ip: ip or None)] = None
    """The public IP address, when this machine is behind NAT. This needs the pjsip engine."""
    allow: tuple[Annotated[IPvAnyNetwork, BeforeValidator(_network)], ...] = ()
    """The networks that may call, like `["198.51.100.0/24"]`. If empty, any may. This needs the
    pjsip engine."""
    session_expires_s: int = Field(default=1800, ge=90, le=86400)
    """The SIP session timer, in seconds. Only the pjsip engine uses it."""
    rtp_ports: Annotated[str, shaped(r"\d{4,5}-\d{4,5}", '"20000-20999"')] = "20000-20999"
    """The range of UDP ports for audio. It must hold at least 100 ports."""
    user: Annotated[str, Field(min_length=1), shaped(r"[\w.+~-]+", '"700"')] = "clinicline"
    """The SIP user name. When Clinicline registers, this is its extension, like `"700"`."""
    registrar: Annotated[str, shaped(HOST, '"pbx.example:5060"'), Reachable] = ""
    """The PBX to register with as an extension, like `"pbx.example:5060"`. Leave it empty on a
    trunk."""
    auth_id: Annotated[str, shaped(r"[\w.+~@-]+", '"700"')] = ""
    """The name to authenticate with, if it is not `user`."""
    password: SecretStr = SecretStr("")
    """The password to authenticate with. It cannot contain a double quote or a backslash."""
    outbound_proxy: Annotated[
        str, shaped(rf"(?:sips?:)?{HOST}{PARAMETERS}", '"sbc.example:5060"'), Reachable
    ] = ""
    """A proxy on the way to the registrar, like `"sbc.example:5060"`."""
    register_every_s: int = Field(default=60, ge=5, le=3600)
    """The seconds between registrations."""
    dead_call_s: Seconds = 60
    """A call that sends nothing at all for this many seconds is ended."""

    @field_validator("password")
    @classmethod
    def _quotable(cls, password: SecretStr) -> SecretStr:
        if re.search(r'["\\\x00-\x1f]', password.get_secret_value()):
            raise ValueError(
                "the SIP engine cannot use a quote or a backslash. Change the password"
            )
        return password

    @field_validator("rtp_ports")
    @classmethod
    def _wide_enough(cls, ports: str) -> str:
        low, _, high = ports.partition("-")
        if not 1024 <= int(low or 0) <= int(high or 0) - 99 <= 65436:
            raise ValueError('give at least 100 ports between 1024 and 65535, like "20000-20999"')
        return ports

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.outbound_proxy and not self.registrar:
            raise ValueError("sip.outbound_proxy is used only with sip.registrar. Set both")
        if self.engine != "pjsip" and (self.advertise or self.allow):
            raise ValueError('advertise and allow need engine = "pjsip". Set it, or remove them')
        if self.transport == "tls" and not self.tls_certificate:
            raise ValueError('transport is "tls", so name a tls_certificate too')
        if obstacle := self.obstacle_to(self.outbound_proxy):
            raise ValueError(obstacle)
        return self

    @property
    def domain(self) -> str:
        return self.registrar or self.listen

    @property
    def socket_kind(self) -> socket.SocketKind:
        return socket.SOCK_DGRAM if self.transport == "udp" else socket.SOCK_STREAM

    def obstacle_to(self, address: str) -> str:
        """Why it cannot be dialled, or empty."""
        named = _TRANSPORT.search(address)
        wanted = "tls" if address.startswith("sips:") else named and named[1].lower()
        if wanted in (None, self.transport):
            return ""
        return f'{address!r} needs {wanted}, and sip.transport is "{self.transport}". Change one'

    def routed(self, address: str) -> str:
        """As a URI that names the transport."""
        uri = "sip:" + re.sub(r"^sips?:", "", _TRANSPORT.sub("", address))
        return uri if self.transport == "udp" else f"{uri};transport={self.transport}"

    def check_certificates(self) -> None:
        if self.transport != "tls":
            return
        check_certificate("sip.tls_certificate", self.tls_certificate or Path())
        try:
            ssl.create_default_context(cafile=self.tls_ca)
        except OSError as error:
            raise ConfigError(
                f"sip.tls_ca: cannot use {self.tls_ca}: {error.strerror}. "
                "Name a PEM file with the authority that signed the PBX's certificate."
            ) from None
