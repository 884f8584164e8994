"""A FHIR client: reads, paged searches and conditional writes, retried within one deadline."""

import json
import math
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import quote, urlencode

import httpx

from clinicline.daemon.ehr.auth import Tokens
from clinicline.daemon.ehr.resources import Resource, is_an_id, listed
from clinicline.daemon.practice.interface import PracticeError
from clinicline.daemon.runtime import http
from clinicline.daemon.settings.ehr import EhrSettings

# Each resource that we create carries its idempotency key, as an identifier of this system.
KEY_SYSTEM = "urn:clinicline:action"
_MAX_ATTEMPTS = 4
_PAUSE_S = 0.1
_PAGE_SIZE = 200
_MAX_PAGES = 100
_RETRY_STATUSES = (408, 429, 500, 502, 503, 504)
_MAX_RETRY_AFTER_S = 3600
# What may stand in a URL unescaped. httpx would also leave "|", which some servers reject.
_URL_PUNCTUATION = "%/?:@!$&'()*+,;=#"


class FhirError(PracticeError):
    """The server refused. Its messages may name a patient, so only their codes are kept."""

    def __init__(self, status: int, outcome: object) -> None:
        issues = listed(outcome, "issue") if isinstance(outcome, dict) else []
        self.status = status
        self.codes = sorted({str(i.get("code"))[:30] for i in issues})
        super().__init__("down", f"it answered {status} {', '.join(self.codes)}".strip())

    @property
    def is_a_conflict(self) -> bool:
        return self.status in (409, 412) or bool({"conflict", "duplicate"} & {*self.codes})

    @property
    def is_not_allowed(self) -> bool:
        return self.status in (403, 404, 405, 501) or "not-supported" in self.codes


def _retry_after_s(response: httpx.Response) -> float:
    asked: str = response.headers.get("Retry-After", "").strip()
    if asked.isdecimal():
        return int(asked)
    try:
        return float((parsedate_to_datetime(asked) - datetime.now(UTC)).total_seconds())
    except (ValueError, TypeError):
        return 0.5 if response.status_code == httpx.codes.TOO_MANY_REQUESTS else 0


def _outcome(response: httpx.Response) -> object:
    try:
        return response.json()
    except ValueError:
        return None


def _reports_an_error(outcome: Resource) -> bool:
    return any(issue.get("severity") in ("error", "fatal") for issue in listed(outcome, "issue"))


def has_key(resource: Resource, key: str) -> bool:
    """Whether the action with this idempotency key created or claimed the resource."""
    return any(
        (i.get("system"), i.get("value")) == (KEY_SYSTEM, key)
        for i in listed(resource, "identifier")
    )


class FhirServer:
    """What all clients of one server share: the token, and any pause that it has asked for."""

    def __init__(self, settings: EhrSettings) -> None:
        self.settings = settings
        self.tokens = Tokens(settings)
        self.paused_until = 0.0

    def client(self, within_s: float = math.inf) -> "FhirClient":
        """A client whose deadline starts now."""
        return FhirClient(self, min(within_s, self.settings.timeout_s))


class FhirClient:
    """The requests of one piece of work, such as a booking, which share one deadline.

    Every write is conditional, so any request may be retried. Methods raise PracticeError.
    """

    def __init__(self, server: FhirServer, within_s: float) -> None:
        self._server = server
        self._settings = server.settings
        self._deadline = time.monotonic() + within_s
        self.may_have_written = False

    def _timeout_s(self) -> float:
        """At most half of the whole, so that a request that hangs leaves time for a retry."""
        left_s = self._deadline - time.monotonic()
        return max(min(left_s, self._settings.timeout_s / 2), _PAUSE_S)

    def _url(self, path: str) -> str:
        """A path is relative to the base URL, except for a next-page link, which is under it."""
        base_url = self._settings.url
        rest = path.removeprefix(base_url) if "://" in path else f"/{path}"
        return base_url + quote(rest, safe=_URL_PUNCTUATION)

    def _attempt(
        self, method: str, path: str, body: Resource | None, headers: dict[str, str]
    ) -> Any:
        tokens = self._server.tokens
        if authorization := tokens.header(self._timeout_s()):
            headers = headers | {"Authorization": authorization.strip()}
        # Escaped to ASCII, because a resource that we read may hold half a surrogate pair.
        content = json.dumps(body, allow_nan=False) if body else None
        was_in_doubt = self.may_have_written
        if body:
            self.may_have_written = True
        response = http.request(
            method,
            self._url(path),
            self._timeout_s(),
            self._settings.tls_ca,
            headers=headers,
            content=content,
        )
        if 300 <= response.status_code < 500:
            self.may_have_written = was_in_doubt
        if response.status_code == httpx.codes.UNAUTHORIZED:
            tokens.invalidate(authorization)
        response.raise_for_status()
        return response.json() if response.content else None

    def _send(
        self,
        method: str,
        path: str,
        body: Resource | None = None,
        condition: dict[str, str] | None = None,
    ) -> Resource:
        """`condition` is the header that makes a write conditional."""
        server = self._server
        headers = {"Accept": "application/fhir+json"} | (condition or {})
        if body:
            headers |= {"Content-Type": "application/fhir+json", "Prefer": "return=representation"}
        why = "it has asked for a pause"
        has_renewed_token = False
        for attempt in range(_MAX_ATTEMPTS):
            wait_s = max(server.paused_until - time.monotonic(), _PAUSE_S * attempt)
            if time.monotonic() + wait_s >= self._deadline:
                break
            time.sleep(wait_s)
            try:
                found = self._attempt(method, path, body, headers)
            except httpx.HTTPStatusError as error:
                status = error.response.status_code
                refusal = FhirError(status, _outcome(error.response))
                if status == httpx.codes.UNAUTHORIZED and not has_renewed_token:
                    has_renewed_token = True
                elif status not in _RETRY_STATUSES:
                    raise refusal from None
                pause_s = min(_retry_after_s(error.response), _MAX_RETRY_AFTER_S)
                server.paused_until = max(server.paused_until, time.monotonic() + pause_s)
                why = refusal.detail
            except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError) as error:
                why = f"it did not answer as FHIR ({http.failure_name(error)})"
            else:
                return found if isinstance(found, dict) else {}
        raise PracticeError("down", why)

    def get(self, path: str) -> Resource:
        return self._send("GET", path)

    def read(self, kind: str, key: str) -> Resource | None:
        if not is_an_id(key):
            return None
        try:
            found = self.get(f"{kind}/{key}")
        except FhirError as refusal:
            if refusal.status in (404, 410):
                return None
            raise
        if (found.get("resourceType"), found.get("id")) != (kind, key):
            raise PracticeError("down", f"it did not send the {kind} that was asked for")
        return found

    def read_if_allowed(self, kind: str, key: str) -> Resource:
        """Empty if it is missing or forbidden. For a resource that only supplies a name."""
        try:
            return self.read(kind, key) or {}
        except FhirError as refusal:
            if refusal.is_not_allowed:
                return {}
            raise

    def _page(self, path: str, number: int) -> Resource:
        try:
            return self.get(path)
        except FhirError as refusal:
            # Only a first page can say that the search is not allowed.
            if number == 0:
                raise
            raise PracticeError("down", refusal.detail) from None

    def _next_page(self, bundle: Resource) -> str:
        """Empty after the last page."""
        links = (link for link in listed(bundle, "link") if link.get("relation") == "next")
        url = str(next((link.get("url") for link in links), ""))
        base_url = self._settings.url
        # The token is sent with the request, so it must stay on this server.
        if "://" in url and not url.startswith((f"{base_url}/", f"{base_url}?")):
            raise PracticeError("down", "its next page is not under ehr.base_url")
        return url

    def search(self, kind: str, *terms: tuple[str, str]) -> Iterator[Resource]:
        """The matches on every page. A server may ignore a term, so check what comes back."""
        path = f"{kind}?{urlencode([*terms, ('_count', _PAGE_SIZE)])}"
        for number in range(_MAX_PAGES):
            bundle = self._page(path, number)
            if bundle.get("resourceType") != "Bundle":
                raise FhirError(200, bundle)
            for entry in listed(bundle, "entry"):
                for found in listed(entry, "resource"):
                    if found.get("resourceType") == kind:
                        yield found
                    elif _reports_an_error(found):
                        raise FhirError(200, found)
            if not (path := self._next_page(bundle)):
                return
        raise PracticeError("down", f"a search has more than {_MAX_PAGES} pages")

    def made_by(self, kind: str, key: str) -> Resource | None:
        """The resource that the action with this idempotency key created, if there is one."""
        found = self.search(kind, ("identifier", f"{KEY_SYSTEM}|{key}"))
        return next((each for each in found if has_key(each, key)), None)

    def create_once(self, resource: Resource, key: str) -> Resource:
        """A conditional create: a repeat with the same key returns the first resource."""
        marked = resource | {"identifier": [{"system": KEY_SYSTEM, "value": key}]}
        condition = {"If-None-Exist": urlencode({"identifier": f"{KEY_SYSTEM}|{key}"}, safe=":")}
        kind = resource["resourceType"]
        made = self._send("POST", kind, marked, condition)
        # A server that ignores the condition's term answers with someone else's.
        if not has_key(made, key) and not (made := self.made_by(kind, key) or {}):
            raise PracticeError("down", f"the {kind} that it took cannot be found")
        return made

    def update(self, resource: Resource, **changes: object) -> None:
        """A versioned update, which fails if the resource has changed since it was read."""
        if not (version := next(iter(listed(resource, "meta")), {}).get("versionId")):
            raise FhirError(405, {"issue": [{"code": "not-supported"}]})
        changed = {name: value for name, value in (resource | changes).items() if value != []}
        path = f"{resource['resourceType']}/{resource['id']}"
        self._send("PUT", path, changed, {"If-Match": f'W/"{version}"'})
