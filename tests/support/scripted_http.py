"""An HTTP server on loopback that answers with given bytes, and keeps the requests."""

import contextlib
import json
import ssl
import threading
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def response(status, body=None, **headers):
    content = b"" if body is None else json.dumps(body).encode()
    lines = [f"HTTP/1.1 {status} Status", f"Content-Length: {len(content)}"]
    lines += [f"{name}: {value}" for name, value in headers.items()]
    return "\r\n".join([*lines, "", ""]).encode() + content


@dataclass
class ReceivedRequest:
    line: str
    headers: Message
    body: bytes


class _ScriptedHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer = server.responses[min(len(server.requests), len(server.responses) - 1)]
        server.requests.append(ReceivedRequest(f"{self.command} {self.path}", self.headers, body))
        with contextlib.suppress(OSError):
            self.wfile.write(answer)
            while server.drips and not server.closing.wait(0.02):
                self.wfile.write(b"x")

    do_POST = do_GET
    do_PUT = do_GET


class ScriptedServer(ThreadingHTTPServer):
    """Sends its responses in turn and repeats the last. If it `drips`, none of them ever ends."""

    def __init__(self, *responses, drips=False, pem=None):
        super().__init__(("127.0.0.1", 0), _ScriptedHandler)
        self.responses = responses
        self.drips = drips
        self.requests = []
        self.closing = threading.Event()
        self.url = f"{'https' if pem else 'http'}://127.0.0.1:{self.server_port}"
        if pem:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(pem)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=[0.01]).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()
