"""The daemon's one HTTP client, for webhooks, the SMS service and the EHR.

A request may carry patient data, so it goes to the named address and nowhere else. It follows no
redirect, takes no proxy or credentials from the environment, and ends at its deadline.
"""

import contextlib
import functools
import hashlib
import hmac
import json
import logging
import socket
import ssl
import threading
from collections.abc import Iterator
from enum import StrEnum, auto
from pathlib import Path
from typing import Any

import httpx
from pydantic import SecretStr

TIMEOUT_S = 10
_BUSY_STATUSES = (408, 425, 429, 503)

# httpx logs each URL at the INFO level, and a search's URL holds a name or a birth date.
logging.getLogger("httpx").setLevel(logging.WARNING)


class Sent(StrEnum):
    """What became of a message to an outside service."""

    ACCEPTED = auto()
    REFUSED = auto()
    LATER = auto()  # it was not delivered, so a retry is safe
    UNKNOWN = auto()  # it may have been delivered


class _Deadline:
    """Shuts a request's connection down when its time is up.

    httpx's timeout starts again at each read, so a server that drips bytes would outlast it.
    """

    def __init__(self, timeout_s: float, *, from_connection: bool = False) -> None:
        self._from_connection = from_connection
        self.has_passed = False
        self._socket: socket.socket | None = None
        self._lock = threading.Lock()
        self._timer = threading.Timer(timeout_s, self._expire)
        self._timer.daemon = True
        if not from_connection:
            self._timer.start()

    def trace(self, event: str, details: dict[str, Any]) -> None:
        """The callback of httpx's `trace` extension, which shows us the new connection."""
        if event != "connection.connect_tcp.complete":
            return
        with self._lock:
            if self.has_passed:
                details["return_value"].close()
                raise httpx.ConnectTimeout("the deadline passed")
            # A duplicate, because starting TLS detaches the original.
            self._socket = details["return_value"].get_extra_info("socket").dup()
        if self._from_connection:
            self._timer.start()

    def _expire(self) -> None:
        with self._lock:
            self.has_passed = True
            if self._socket:
                with contextlib.suppress(OSError):
                    self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._timer.cancel()
        with self._lock:
            if self._socket:
                self._socket.close()


@functools.cache
def _public_authorities() -> ssl.SSLContext:
    """Cached, because reading the certificates takes far longer than a request."""
    return httpx.create_ssl_context()


def _tls_context(url: str, ca: Path | None) -> ssl.SSLContext:
    """The clinic's own CA is read each time, so that a renewed file needs no restart."""
    if ca is None or httpx.URL(url).scheme != "https":
        return _public_authorities()
    if ca.is_dir():
        return ssl.create_default_context(capath=ca)
    return ssl.create_default_context(cafile=ca)


@contextlib.contextmanager
def _stream(
    method: str, url: str, timeout_s: float, deadline: _Deadline, ca: Path | None, **options: Any
) -> Iterator[httpx.Response]:
    """Each request has a client of its own, so none inherits a connection or a cookie."""
    with (
        contextlib.closing(deadline),
        httpx.Client(
            verify=_tls_context(url, ca), timeout=timeout_s, trust_env=False, follow_redirects=False
        ) as client,
    ):
        try:
            with client.stream(
                method, url, extensions={"trace": deadline.trace}, **options
            ) as response:
                yield response
        except (httpx.ConnectError, httpx.ConnectTimeout):
            raise  # unchanged, because these two tell the caller that nothing was sent
        except httpx.RequestError:
            if not deadline.has_passed:
                raise
        # Checked without an error too: a body of no stated length just ends when it is cut off.
        if deadline.has_passed:
            raise httpx.ReadTimeout("the deadline passed")


def request(
    method: str, url: str, timeout_s: float, ca: Path | None = None, **options: Any
) -> httpx.Response:
    """Returns the whole response within `timeout_s`, whatever its status.

    `ca` is a file or folder of certificates to trust instead of the public authorities.
    `options` are httpx's, such as `headers` and `content`. Raises httpx's errors, or OSError if
    `ca` cannot be read.
    """
    with _stream(method, url, timeout_s, _Deadline(timeout_s), ca, **options) as response:
        response.read()
    return response


def failure_name(error: BaseException) -> str:
    """Names a failed request for a log. The error's own message may quote the URL."""
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, ssl.SSLError) and isinstance(error, httpx.ConnectError):
            return "SSLError"
        cause = cause.__cause__ or cause.__context__
    if isinstance(error, httpx.NetworkError | httpx.RemoteProtocolError):
        return "ConnectionError"
    return type(error).__name__


def post(url: str, **options: Any) -> Sent:
    """Only the status of the response is read, so its body may be of any size."""
    # A late alert is better than none, so a slow name server does not use up the time. The
    # handshake, the request and the reply may then each take the whole timeout.
    deadline = _Deadline(3 * TIMEOUT_S, from_connection=True)
    try:
        with _stream("POST", url, TIMEOUT_S, deadline, None, **options) as response:
            status = response.status_code
    except (httpx.ConnectError, httpx.ConnectTimeout):
        return Sent.LATER
    except httpx.HTTPError:
        return Sent.UNKNOWN
    if response.is_success:
        return Sent.ACCEPTED
    if status in _BUSY_STATUSES:
        return Sent.LATER
    return Sent.REFUSED if status < 500 else Sent.UNKNOWN


def post_json(url: str, secret: SecretStr, key: str, message: dict[str, Any]) -> Sent:
    """Posts a webhook. The receiver knows a repeat by its idempotency key, so a retry is safe."""
    body = json.dumps(message).encode()
    headers = {"Content-Type": "application/json", "Idempotency-Key": key}
    if secret:
        digest = hmac.new(secret.get_secret_value().encode(), body, hashlib.sha256).hexdigest()
        headers["X-Clinicline-Signature"] = f"sha256={digest}"
    return post(url, content=body, headers=headers)
