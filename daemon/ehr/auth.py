"""The EHR's access token: a fixed one, or by client credentials, or by SMART Backend Services."""

import contextlib
import secrets
import threading
import time
from collections.abc import Callable
from typing import Any

import httpx
import jwt
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from clinicline.daemon.practice.interface import PracticeError
from clinicline.daemon.runtime import http
from clinicline.daemon.settings.ehr import EhrSettings

_ASSERTION_LIFETIME_S = 240
_DEFAULT_LIFETIME_S = 300
_RENEW_AT_FRACTION = 0.8
_JWT_BEARER = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"


class Tokens:
    """Holds the token for all threads, and renews it before it expires."""

    def __init__(self, settings: EhrSettings, clock: Callable[[], float] = time.monotonic) -> None:
        self._settings = settings
        self._clock = clock
        self._url = str(settings.token_url or "")
        self._token = ""
        self._renews_at = 0.0
        self._lock = threading.Lock()

    def invalidate(self, header: str) -> None:
        """The server has rejected this Authorization header, so its token is to be renewed."""
        if header == f"Bearer {self._token}":
            self._renews_at = 0

    def header(self, timeout_s: float) -> str:
        """The Authorization header, or "" if none is set up. Raises PracticeError or httpx's."""
        settings = self._settings
        if not settings.client_id:
            return f"Bearer {settings.token.get_secret_value()}" if settings.token else ""
        if not self._lock.acquire(timeout=timeout_s):
            raise httpx.TimeoutException("another thread is still renewing the token")
        try:
            if self._clock() >= self._renews_at:
                self._renew(timeout_s)
        finally:
            self._lock.release()
        return f"Bearer {self._token}"

    def _send(self, method: str, url: str, timeout_s: float, **options: Any) -> dict[str, object]:
        headers = {"Accept": "application/json"}
        response = http.request(
            method, url, timeout_s, self._settings.tls_ca, headers=headers, **options
        )
        if response.status_code == httpx.codes.TOO_MANY_REQUESTS or response.is_server_error:
            response.raise_for_status()
        with contextlib.suppress(ValueError):
            if isinstance(body := response.json(), dict):
                return body
        return {"error": f"status {response.status_code}"}

    def _assertion(self) -> str:
        settings = self._settings
        try:
            key = load_pem_private_key(settings.private_key.get_secret_value().encode(), None)
        except (ValueError, TypeError):
            raise PracticeError("down", "ehr.private_key is not an unencrypted PEM key") from None
        is_p384 = isinstance(key, ec.EllipticCurvePrivateKey) and key.curve.name == "secp384r1"
        if not (is_p384 or isinstance(key, rsa.RSAPrivateKey)):
            raise PracticeError("down", "ehr.private_key must be an RSA or a P-384 key")
        claims = {
            "iss": settings.client_id,
            "sub": settings.client_id,
            "aud": self._url,
            "exp": int(time.time()) + _ASSERTION_LIFETIME_S,
            "jti": secrets.token_urlsafe(16),
        }
        algorithm = "ES384" if is_p384 else "RS384"
        return jwt.encode(claims, key, algorithm, {"kid": settings.key_id})  # type: ignore[arg-type]

    def _discover_token_url(self, timeout_s: float) -> str:
        base_url = self._settings.url
        configuration = self._send("GET", f"{base_url}/.well-known/smart-configuration", timeout_s)
        url = str(configuration.get("token_endpoint", ""))
        # The credentials go unencrypted only if the operator chose that for the EHR itself.
        if not url.startswith(("https://", f"{base_url.partition(':')[0]}://")):
            raise PracticeError("down", "it names no token endpoint. Set ehr.token_url")
        return url

    def _renew(self, timeout_s: float) -> None:
        settings = self._settings
        asked_at = self._clock()
        if not self._url:
            self._url = self._discover_token_url(timeout_s)
        form = {"grant_type": "client_credentials", "scope": settings.scope}
        auth = None
        if settings.private_key:
            form |= {"client_assertion_type": _JWT_BEARER, "client_assertion": self._assertion()}
        else:
            secret = settings.client_secret.get_secret_value()
            auth = httpx.BasicAuth(settings.client_id.encode("latin-1"), secret.encode("latin-1"))
        grant = self._send("POST", self._url, timeout_s, data=form, auth=auth)
        if not isinstance(token := grant.get("access_token"), str):
            raise PracticeError("down", f"it gave no token ({str(grant.get('error'))[:40]})")
        expires_in = str(grant.get("expires_in"))
        lifetime_s = int(expires_in) if expires_in.isdecimal() else _DEFAULT_LIFETIME_S
        self._token = token
        self._renews_at = asked_at + _RENEW_AT_FRACTION * lifetime_s
