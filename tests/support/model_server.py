"""Stands in for an OpenAI-compatible endpoint."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HANG = object()


def tool(name, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return [{"tool_calls": [{"index": 0, "id": "1", "type": "function", "function": function}]}]


def text(words):
    return [{"content": f"{word} "} for word in words.split()]


class ModelServer(ThreadingHTTPServer):
    """`answer` is a status, or the deltas of a stream. Bytes among them are sent as they are."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.answer = []
        self.requests = []
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01]).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        server.requests.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
        refuses = isinstance(server.answer, int)
        self.send_response(server.answer if refuses else 200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        deltas = [] if refuses else server.answer
        for delta in deltas:
            if delta is HANG:
                server.closing.wait(10)
                return
            self._event(delta if isinstance(delta, bytes) else {"choices": [{"delta": delta}]})
        self._event({"choices": [], "usage": {"prompt_tokens": 1000, "completion_tokens": 100}})

    def _event(self, data):
        body = data if isinstance(data, bytes) else json.dumps(data).encode()
        self.wfile.write(b"data: " + body + b"\n\n")

    def log_message(self, *_):
        pass
