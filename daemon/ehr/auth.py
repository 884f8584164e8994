"""The EHR's access token: a fixed one, or by client credentials, or by SMART Backend Services."""

import contextlib
import secrets
import threading
import time
from collections.abc import Callable
from typing import Any

import jwt
import requests
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from clinicline.daemon.ehr.transport import options_for
from clinicline.daemon.practice.interface import PracticeError
from clinicline.daemon.settings.ehr import EhrSettings

_ASSERTION_S = 240
_USUAL_LIFE_S = 300
_RENEWS_AT = 0.8
_JWT_BEARER = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"


class Tokens:
    def __init__(self, settings: EhrSettings, clock: Callable[[], float] = time.monotonic) -> None:
        self._settings = settings
        self._clock = clock
        self._url = str(settings.token_url or "")
        self._token = ""
        self._renews_at = 0.0
        self._lock = threading.Lock()

    def refused(self, header: str) -> None:
        if header == f"Bearer {self._token}":
            self._renews_at = 0

    def header(self, timeout_s: float) -> str:
        """Raises PracticeError, or requests' own errors."""
        settings = self._settings
        if not settings.client_id:
            return f"Bearer {settings.token.get_secret_value()}" if settings.token else ""
        if not self._lock.acquire(timeout=timeout_s):
            raise requests.Timeout
        try:
            if self._clock() >= self._renews_at:
                self._renew(timeout_s)
        finally:
            self._lock.release()
        return f"Bearer {self._token}"

    def _send(self, method: str, url: str, timeout_s: float, **more: Any) -> dict[str, object]:
        options = options_for(self._settings, timeout_s) | more
        reply = requests.request(method, url, headers={"Accept": "application/json"}, **options)
        if reply.status_code == requests.codes.too_many or reply.status_code >= 500:
            reply.raise_for_status()
        with contextlib.suppress(ValueError):
            if isinstance(body := reply.json(), dict):
                return body
        return {"error": f"status {reply.status_code}"}

    def _assertion(self) -> str:
        settings = self._settings
        try:
            key = load_pem_private_key(settings.private_key.get_secret_value().encode(), None)
        except (ValueError, TypeError):
            raise PracticeError("down", "ehr.private_key is not an unencrypted PEM key") from None
        is_p384 = isinstance(key, ec.EllipticCurvePrivateKey) and key.curve.name == "secp384r1"
        if not (is_p384 or isinstance(key, rsa.RSAPrivateKey)):
            raise PracticeError("down", "ehr.private_key must be an RSA or a P-384 key")
        claims = {"iss": settings.client_id, "sub": settings.client_id, "aud": self._url}
        fresh = {"exp": int(time.time()) + _ASSERTION_S, "jti": secrets.token_urlsafe(16)}
        algorithm = "ES384" if is_p384 else "RS384"
        return jwt.encode(claims | fresh, key, algorithm, {"kid": settings.key_id})  # type: ignore[arg-type]

    def _renew(self, timeout_s: float) -> None:
        settings = self._settings
        asked_at = self._clock()
        if not self._url:
            found = self._send("get", f"{settings.url}/.well-known/smart-configuration", timeout_s)
            url = str(found.get("token_endpoint", ""))
            if not url.startswith(("https://", f"{settings.url.partition(':')[0]}://")):
                raise PracticeError("down", "it names no token endpoint. Set ehr.token_url")
            self._url = url
        form = {"grant_type": "client_credentials", "scope": settings.scope}
        login = None
        if settings.private_key:
            form |= {"client_assertion_type": _JWT_BEARER, "client_assertion": self._assertion()}
        else:
            login = settings.client_id, settings.client_secret.get_secret_value()
        granted = self._send("post", self._url, timeout_s, data=form, auth=login)
        if not isinstance(token := granted.get("access_token"), str):
            raise PracticeError("down", f"it gave no token ({str(granted.get('error'))[:40]})")
        life = str(granted.get("expires_in"))
        self._token = token
        self._renews_at = asked_at + _RENEWS_AT * (int(life) if life.isdecimal() else _USUAL_LIFE_S)
