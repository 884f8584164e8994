"""A minimal SIP client, which sends requests while no engine is running."""

import asyncio
import contextlib
import socket
import ssl
from collections.abc import Iterable
from typing import Self
from urllib.parse import urlsplit

from clinicline.daemon.settings.sip import SipSettings
from clinicline.daemon.settings.types import split_address
from clinicline.daemon.telephony.sip.message import SipMessage

_ANSWERS_IN_S = 2
_RESENDS_S = 0.5


def _transaction(message: SipMessage) -> tuple[str, int, str]:
    return message.call_id, message.sequence, message.method


class SipClient(asyncio.DatagramProtocol):
    """Over UDP it sends from `sip.listen` itself, because a PBX may know us by our port."""

    def __init__(self, sip: SipSettings, known_hosts: Iterable[str]) -> None:
        self._sip = sip
        self._host, self._port = split_address(sip.listen)
        self._family = socket.AF_INET6 if ":" in self._host else socket.AF_INET
        self._known_names = [urlsplit(f"//{host}").hostname for host in known_hosts]
        self._udp: asyncio.DatagramTransport | None = None
        self._waiting: dict[tuple[str, int, str], asyncio.Future[SipMessage]] = {}

    async def __aenter__(self) -> Self:
        if self._sip.transport == "udp":
            # If the port is taken, starting the engine will say so.
            with contextlib.suppress(OSError):
                self._udp, _ = await asyncio.get_running_loop().create_datagram_endpoint(
                    lambda: self, local_addr=(self._host, self._port)
                )
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._udp:
            self._udp.abort()
            await asyncio.sleep(0)  # in which the port is freed

    def datagram_received(self, data: bytes, _: object) -> None:
        message = SipMessage.parse(data)
        answer = self._waiting.get(_transaction(message))
        if answer and message.status >= 200 and not answer.done():
            answer.set_result(message)

    async def send(self, request: bytes, hop: str) -> SipMessage:
        """The final response. Raises OSError, EOFError or ValueError if none comes."""
        place = urlsplit(f"//{hop}")
        host = place.hostname or ""
        port = place.port or (5061 if self._sip.transport == "tls" else 5060)
        async with asyncio.timeout(_ANSWERS_IN_S):
            if self._sip.transport == "udp":
                return await self._send_datagram(request, host, port)
            return await self._send_on_stream(request, host, port)

    async def _send_datagram(self, request: bytes, host: str, port: int) -> SipMessage:
        if not self._udp:
            raise OSError("sip.listen is taken")
        loop = asyncio.get_running_loop()
        found = await loop.getaddrinfo(host, port, family=self._family, type=socket.SOCK_DGRAM)
        answer: asyncio.Future[SipMessage] = loop.create_future()
        self._waiting[_transaction(SipMessage.parse(request))] = answer
        while not answer.done():
            self._udp.sendto(request, found[0][4])
            await asyncio.wait([answer], timeout=_RESENDS_S)
        return answer.result()

    async def _send_on_stream(self, request: bytes, host: str, port: int) -> SipMessage:
        reader, writer = await self._connect(host, port)
        with contextlib.closing(writer):
            writer.write(request)
            while True:
                message = SipMessage.parse(await reader.readuntil(b"\r\n\r\n"))
                if message.status >= 200:
                    return message

    async def _connect(
        self, host: str, port: int
    ) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        local = (self._host, 0)
        if self._sip.transport == "tcp":
            return await asyncio.open_connection(host, port, family=self._family, local_addr=local)
        context = ssl.create_default_context(cafile=self._sip.tls_ca)
        context.load_cert_chain(self._sip.tls_certificate or "")
        # A PBX's Contact is often its address, while its certificate has only its name.
        for name in dict.fromkeys((host, *self._known_names)):
            with contextlib.suppress(ssl.SSLCertVerificationError):
                return await asyncio.open_connection(
                    host,
                    port,
                    family=self._family,
                    local_addr=local,
                    ssl=context,
                    server_hostname=name,
                )
        raise OSError("the certificate is not the PBX's")
