"""Requests to a FHIR server, for one piece of work and within one deadline."""

import math
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, cast
from urllib.parse import urlencode

import requests
from fhirpy import SyncFHIRClient

from clinicline.daemon.ehr.auth import Tokens
from clinicline.daemon.ehr.resources import Resource, is_an_id, listed
from clinicline.daemon.ehr.transport import options_for
from clinicline.daemon.practice.interface import PracticeError
from clinicline.daemon.settings.ehr import EhrSettings

# Each thing that we make carries its action's key under this.
KEY_SYSTEM = "urn:clinicline:action"
_TRIES = 4
_PAUSE_S = 0.1
_PAGE = 200
_MAX_PAGES = 100
_WORTH_RETRYING = (408, 429, 500, 502, 503, 504)


class FhirError(PracticeError):
    """The server has said no. Its own words may name a patient, so only their codes are kept."""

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


def _raise_for_status(reply: requests.Response, **_: object) -> None:
    """The client library would drop the status and the headers."""
    if reply.status_code >= 300:
        raise requests.HTTPError(response=reply)


def _retry_after_s(reply: requests.Response) -> float:
    asked: str = reply.headers.get("Retry-After", "").strip()
    if asked.isdecimal():
        return int(asked)
    try:
        return float((parsedate_to_datetime(asked) - datetime.now(UTC)).total_seconds())
    except (ValueError, TypeError):
        return 0.5 if reply.status_code == requests.codes.too_many else 0


def _outcome(reply: requests.Response) -> object:
    try:
        return reply.json()
    except ValueError:
        return None


def has_key(resource: Resource, key: str) -> bool:
    return any(
        (i.get("system"), i.get("value")) == (KEY_SYSTEM, key)
        for i in listed(resource, "identifier")
    )


class FhirServer:
    """What every exchange shares."""

    def __init__(self, settings: EhrSettings) -> None:
        self.settings = settings
        self.tokens = Tokens(settings)
        self.quiet_until = 0.0

    def exchange(self, within_s: float = math.inf) -> "FhirClient":
        return FhirClient(self, min(within_s, self.settings.timeout_s))


class FhirClient:
    """Every write is conditional, so any request may be sent again. Raises PracticeError."""

    def __init__(self, server: FhirServer, within_s: float) -> None:
        self._server = server
        self._settings = server.settings
        self._deadline = time.monotonic() + within_s
        self.may_have_written = False

    def _once(self, method: str, path: str, body: Resource | None, headers: dict[str, str]) -> Any:
        settings = self._settings
        tokens = self._server.tokens
        # Half, so that a request that hangs leaves time for another.
        timeout_s = min(self._deadline - time.monotonic(), settings.timeout_s / 2)
        options = options_for(settings, max(timeout_s, _PAUSE_S))
        options["hooks"]["response"].append(_raise_for_status)
        login = tokens.header(max(timeout_s, _PAUSE_S))
        client = SyncFHIRClient(settings.url, login, headers, requests_config=options)
        was_in_doubt = self.may_have_written
        self.may_have_written = self.may_have_written or bool(body)
        try:
            return client.execute(path if "://" in path else f"{settings.url}/{path}", method, body)
        except requests.HTTPError as error:
            if error.response is not None and error.response.status_code < 500:
                self.may_have_written = was_in_doubt
            if (
                error.response is not None
                and error.response.status_code == requests.codes.unauthorized
            ):
                tokens.refused(login)
            raise

    def _send(
        self, method: str, path: str, body: Resource | None = None, **headers: str
    ) -> Resource:
        server = self._server
        why = "it has asked for a pause"
        is_renewed = False
        headers |= (
            {"Content-Type": "application/fhir+json", "Prefer": "return=representation"}
            if body
            else {}
        )
        for number in range(_TRIES):
            wait_s = max(server.quiet_until - time.monotonic(), _PAUSE_S * number)
            if time.monotonic() + wait_s >= self._deadline:
                break
            time.sleep(wait_s)
            try:
                found = self._once(method, path, body, headers)
            except requests.HTTPError as error:
                reply = cast("requests.Response", error.response)
                refusal = FhirError(reply.status_code, _outcome(reply))
                if reply.status_code == requests.codes.unauthorized and not is_renewed:
                    is_renewed = True
                elif reply.status_code not in _WORTH_RETRYING:
                    raise refusal from None
                pause_s = min(_retry_after_s(reply), 3600)
                server.quiet_until = max(server.quiet_until, time.monotonic() + pause_s)
                why = refusal.detail
            except (OSError, ValueError) as error:
                # The message would have the address, with its search terms.
                why = f"it did not answer as FHIR ({type(error).__name__})"
            else:
                return found if isinstance(found, dict) else {}
        raise PracticeError("down", why)

    def get(self, path: str) -> Resource:
        return self._send("get", path)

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
        """For what only adds a name. Empty if it is kept from us."""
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
            raise (PracticeError("down", refusal.detail) if number else refusal) from None

    def search(self, kind: str, *terms: tuple[str, str]) -> Iterator[Resource]:
        """Through every page. A server may ignore a term, so check what comes back."""
        path = f"{kind}?{urlencode([*terms, ('_count', _PAGE)])}"
        for number in range(_MAX_PAGES):
            if (bundle := self._page(path, number)).get("resourceType") != "Bundle":
                raise FhirError(200, bundle)
            for found in (
                r for entry in listed(bundle, "entry") for r in listed(entry, "resource")
            ):
                if found.get("resourceType") == kind:
                    yield found
                elif any(i.get("severity") in ("error", "fatal") for i in listed(found, "issue")):
                    raise FhirError(200, found)
            links = (
                link.get("url") for link in listed(bundle, "link") if link.get("relation") == "next"
            )
            if not (path := str(next(links, ""))):
                return
            # The token goes with it.
            if "://" in path and not path.startswith(
                (f"{self._settings.url}/", f"{self._settings.url}?")
            ):
                raise PracticeError("down", "its next page is not under ehr.base_url")
        raise PracticeError("down", f"a search has more than {_MAX_PAGES} pages")

    def made_by(self, kind: str, key: str) -> Resource | None:
        found = self.search(kind, ("identifier", f"{KEY_SYSTEM}|{key}"))
        return next((each for each in found if has_key(each, key)), None)

    def create_once(self, resource: Resource, key: str) -> Resource:
        marked = resource | {"identifier": [{"system": KEY_SYSTEM, "value": key}]}
        condition = {"If-None-Exist": urlencode({"identifier": f"{KEY_SYSTEM}|{key}"}, safe=":")}
        made = self._send("post", kind := resource["resourceType"], marked, **condition)
        # A server that ignores the condition's term answers with someone else's.
        if not has_key(made, key) and not (made := self.made_by(kind, key) or {}):
            raise PracticeError("down", f"the {kind} that it took cannot be found")
        return made

    def update(self, resource: Resource, **changes: object) -> None:
        """Only if nobody has changed it since it was read."""
        if not (version := next(iter(listed(resource, "meta")), {}).get("versionId")):
            raise FhirError(405, {"issue": [{"code": "not-supported"}]})
        changed = {name: value for name, value in (resource | changes).items() if value != []}
        self._send(
            "put",
            f"{resource['resourceType']}/{resource['id']}",
            changed,
            **{"If-Match": f'W/"{version}"'},
        )
