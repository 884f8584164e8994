"""Asks a SIP address whether it is there, with an OPTIONS request, which rings nothing."""

import contextlib
import re
import secrets
import socket
import ssl
import time
from urllib.parse import urlsplit

from clinicline.daemon.settings.sip import SipSettings
from clinicline.daemon.settings.types import split_address

_WAITS_S = 3
_RESENDS_S = 0.5


def next_hop(sip: SipSettings, target: str) -> tuple[str, int]:
    uri = sip.routed(sip.outbound_proxy or target)
    hop = urlsplit("//" + uri.removeprefix("sip:").rpartition("@")[2].partition(";")[0])
    return hop.hostname or "", hop.port or (5061 if sip.transport == "tls" else 5060)


def _connect(sip: SipSettings, host: str, port: int) -> socket.socket:
    own = split_address(sip.listen)[0]
    with contextlib.ExitStack() as unless_it_works:
        family = socket.AF_INET6 if ":" in own else socket.AF_INET
        link = unless_it_works.enter_context(socket.socket(family, sip.socket_kind))
        link.settimeout(_WAITS_S)
        # A PBX knows a trunk by its address.
        link.bind((own, 0))
        link.connect((host, port))
        if sip.transport == "tls":
            context = ssl.create_default_context(cafile=sip.tls_ca)
            context.load_cert_chain(sip.tls_certificate or "")
            link = context.wrap_socket(link, server_hostname=host)
        unless_it_works.pop_all()
    return link


def options(sip: SipSettings, target: str) -> int:
    """The final status. Raises OSError if none comes."""
    uri = sip.routed(target)
    token = secrets.token_hex(8)
    with _connect(sip, *next_hop(sip, target)) as link:
        host, port = link.getsockname()[:2]
        own = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        lines = (
            f"OPTIONS {uri} SIP/2.0",
            f"Via: SIP/2.0/{sip.transport.upper()} {own};branch=z9hG4bK{token};rport",
            f"From: <sip:{sip.user}@{sip.domain}>;tag={token}",
            f"To: <{uri}>",
            f"Call-ID: {token}",
            "CSeq: 1 OPTIONS",
            "Max-Forwards: 70",
            "Content-Length: 0\r\n\r\n",
        )
        deadline = time.monotonic() + _WAITS_S
        is_sent = False
        link.settimeout(_RESENDS_S)
        while time.monotonic() < deadline:
            if not is_sent or sip.transport == "udp":
                link.sendall("\r\n".join(lines).encode())
            is_sent = True
            with contextlib.suppress(TimeoutError):
                if not (reply := link.recv(8192)):
                    break
                if final := re.search(rb"(?m)^SIP/2\.0 ([2-6]\d\d)", reply):
                    return int(final[1])
    raise TimeoutError("no answer")
