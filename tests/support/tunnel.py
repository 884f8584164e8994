"""Adds TLS to, or takes it from, a TCP connection on loopback. Debian's SIPp has none."""

import asyncio
import contextlib
import socket
import ssl
import threading

from clinicline.daemon.console.certificate import self_signed


def certificate(path):
    path.write_bytes(self_signed(["127.0.0.1"]))
    return path


class Tunnel:
    def __init__(self, port, onward, pem, serves_tls=False):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER if serves_tls else ssl.PROTOCOL_TLS_CLIENT)
        context.load_cert_chain(pem)
        context.load_verify_locations(pem)
        self._inward = context if serves_tls else None
        self._outward = None if serves_tls else context
        self._onward = onward
        self._is_open = True
        listening = socket.create_server(("127.0.0.1", port))
        self._thread = threading.Thread(target=asyncio.run, args=[self._serve(listening)])
        self._thread.start()

    async def _serve(self, listening):
        server = await asyncio.start_server(self._join, sock=listening, ssl=self._inward)
        while self._is_open:  # noqa: ASYNC110 - another thread sets it
            await asyncio.sleep(0.02)
        server.close()

    async def _join(self, reader, writer):
        async def copy(source, sink):
            with contextlib.closing(sink):
                while data := await source.read(65536):
                    sink.write(data)

        with contextlib.suppress(OSError, asyncio.CancelledError), contextlib.closing(writer):
            far = await asyncio.open_connection("127.0.0.1", self._onward, ssl=self._outward)
            await asyncio.gather(copy(reader, far[1]), copy(far[0], writer))

    def close(self):
        self._is_open = False
        self._thread.join()
