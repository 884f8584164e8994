"""An HTTP post to an outside service, and what its reply means."""

import functools
import hashlib
import hmac
import json
import ssl
from enum import StrEnum, auto
from typing import Any

import httpx
from pydantic import SecretStr

TIMEOUT_S = 10
_BUSY = (408, 425, 429, 503)


class Sent(StrEnum):
    ACCEPTED = auto()
    REFUSED = auto()
    LATER = auto()  # it was not taken, and may be next time
    UNKNOWN = auto()  # it may have been taken


@functools.cache
def _tls() -> ssl.SSLContext:
    """Reading the certificates takes far longer than a post."""
    return httpx.create_ssl_context()


def post(url: str, **request: Any) -> Sent:
    # Patient data goes to the named address only, never through a proxy from the environment.
    transport = httpx.HTTPTransport(verify=_tls())
    try:
        with (
            httpx.Client(transport=transport, timeout=TIMEOUT_S) as client,
            client.stream("POST", url, **request) as response,
        ):
            status = response.status_code
    except (httpx.ConnectError, httpx.ConnectTimeout):
        return Sent.LATER
    except httpx.HTTPError:
        return Sent.UNKNOWN
    if status in _BUSY:
        return Sent.LATER
    return Sent.ACCEPTED if response.is_success else Sent.REFUSED if status < 500 else Sent.UNKNOWN


def post_json(url: str, secret: SecretStr, key: str, message: dict[str, Any]) -> Sent:
    """The receiver knows a repeat by its key, so a post in doubt can be made again."""
    body = json.dumps(message).encode()
    headers = {"Content-Type": "application/json", "Idempotency-Key": key}
    if secret:
        digest = hmac.new(secret.get_secret_value().encode(), body, hashlib.sha256).hexdigest()
        headers["X-Clinicline-Signature"] = f"sha256={digest}"
    return post(url, content=body, headers=headers)
