"""A clinic's webhook, or an SMS service, on loopback."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status = self.server.status
        self.server.posts.append((status, self.headers, body))
        is_form = "json" not in self.headers["Content-Type"]
        self.server.bodies.append(dict(parse_qsl(body.decode())) if is_form else json.loads(body))
        self.server.paths.append(self.path)
        self.send_response(status)
        self.end_headers()


@contextlib.contextmanager
def receiving(status):
    with HTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.posts = []
        server.bodies = []
        server.paths = []
        server.status = status
        server.url = f"http://127.0.0.1:{server.server_port}/alerts"
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield server
        finally:
            server.shutdown()
