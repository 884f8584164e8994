"""A proxy in front of the FHIR server. It adds paging and tokens, and fails on request."""

import contextlib
import json
import re
import secrets
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

import httpx

PAGE = 3
_READS = ("read", "search-type")
_KINDS = (
    "Patient Practitioner Schedule Slot Appointment MedicationRequest AllergyIntolerance "
    "Condition RelatedPerson DocumentReference Task"
)


def outcome(code):
    issue = {"severity": "error", "code": code, "diagnostics": "About Edith Sparrow"}
    return {"resourceType": "OperationOutcome", "issue": [issue]}


@dataclass
class Fault:
    """`how` is a status, "hang", "trickle", "lose" (done, unanswered), or a function to run."""

    request: str
    how: object
    times: int = 1


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def _reply(self, status, body, **headers):
        self.send_response(status)
        for name, value in {"Content-Type": "application/fhir+json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def _handle(self):
        proxy = self.server
        line = f"{self.command} {self.path}"
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        proxy.seen.append(line)
        how = proxy.fault_for(line)
        if how == "hang":
            proxy.closing.wait(30)
        elif how == "trickle":
            self._reply(200, {})
            with contextlib.suppress(OSError):
                while not proxy.closing.wait(0.1):
                    self.wfile.write(b" ")
        elif isinstance(how, int):
            pause = {"Retry-After": proxy.retry_after} if how == 429 else {}
            self._reply(how, outcome("throttled" if how == 429 else "exception"), **pause)
        else:
            if callable(how):
                how()
            status, answer = proxy.answer(self.command, self.path, self.headers, body)
            if how != "lose":
                self._reply(status, answer)

    do_GET = _handle
    do_POST = _handle
    do_PUT = _handle


class Proxy(ThreadingHTTPServer):
    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.direct = upstream
        self.allows = dict.fromkeys(_KINDS.split(), (*_READS, "create", "update"))
        self.faults = []
        self.seen = []
        self.logins = []
        self.tokens = None
        self.retry_after = "0"
        self.closing = threading.Event()
        self._pages = {}
        self._lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.02,)).start()

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def fails(self, request, how, times=1):
        self.faults.append(Fault(request, how, times))

    def goes_down(self):
        self.fails("", 503, 10_000)

    def only_reads(self):
        self.allows = dict.fromkeys(self.allows, _READS)

    def fault_for(self, line):
        with self._lock:
            for fault in self.faults:
                if fault.times and re.match(fault.request, line):
                    fault.times -= 1
                    return fault.how
        return None

    def _statement(self):
        kinds = [
            {"type": kind, "interaction": [{"code": code} for code in codes]}
            | {"conditionalCreate": "create" in codes}
            for kind, codes in self.allows.items()
        ]
        rest = [{"mode": "server", "resource": kinds}]
        return {"resourceType": "CapabilityStatement", "fhirVersion": "4.0.1", "rest": rest}

    def _paged(self, entries):
        bundle = {"resourceType": "Bundle", "type": "searchset", "entry": entries[:PAGE]}
        if entries[PAGE:]:
            self._pages[path := f"/?page={secrets.token_hex(4)}"] = entries[PAGE:]
            bundle["link"] = [{"relation": "next", "url": self.url + path}]
        return bundle

    def answer(self, method, path, headers, body):
        if path == "/.well-known/smart-configuration":
            return 200, {"token_endpoint": f"{self.url}/token"}
        if path == "/token":
            self.logins.append((headers["Authorization"], dict(parse_qsl(body.decode()))))
            self.tokens.add(token := secrets.token_hex(8))
            return 200, {"access_token": token, "token_type": "bearer", "expires_in": 300}
        given = headers.get("Authorization", "").removeprefix("Bearer ")
        if self.tokens is not None and given not in self.tokens:
            return 401, outcome("login")
        if path == "/metadata":
            return 200, self._statement()
        if path in self._pages:
            return 200, self._paged(self._pages[path])
        verb = {"GET": "read", "POST": "create", "PUT": "update"}[method]
        if verb not in self.allows.get(re.match(r"/(\w*)", path)[1], ()):
            return 403, outcome("forbidden")
        conditions = {name: value for name, value in headers.items() if name.startswith("If-")}
        reply = self.direct.request(method, path, content=body, headers=conditions)
        found = reply.json()
        is_a_search = found.get("resourceType") == "Bundle"
        return reply.status_code, self._paged(found.get("entry", [])) if is_a_search else found


def upstream(port):
    return httpx.Client(base_url=f"http://127.0.0.1:{port}/{secrets.token_hex(6)}", trust_env=False)
