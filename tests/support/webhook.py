"""A clinic's webhook, on loopback."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, status = self.rfile.read(int(self.headers["Content-Length"])), self.server.status
        self.server.posts.append((status, self.headers, body))
        self.server.bodies.append(json.loads(body))
        self.send_response(status)
        self.end_headers()


@contextlib.contextmanager
def receiving(status):
    with HTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.posts, server.bodies, server.status = [], [], status
        server.url = f"http://127.0.0.1:{server.server_port}/alerts"
        threading.Thread(target=server.serve_forever).start()
        try:
            yield server
        finally:
            server.shutdown()
