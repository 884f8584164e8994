"""Authentication for the console: finds a request's user, and checks their role and CSRF token."""

import hmac
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Annotated

from fastapi import Depends, HTTPException, Request

from clinicline.daemon.back_office.services import BackOffice
from clinicline.daemon.console.line_status import LineStatus
from clinicline.daemon.console.throttle import Throttle
from clinicline.daemon.settings.schema import Settings
from clinicline.daemon.store.accounts import Accounts, User, UserRole
from clinicline.daemon.store.audit import Audit
from clinicline.daemon.store.store import Store

COOKIE = "clinicline_login"
_MAX_REMEMBERED = 1000


@dataclass
class Site:
    """What every request shares."""

    first_settings: Settings
    find_back_office: Callable[[], BackOffice | None]
    line: LineStatus
    throttle: Throttle = field(default_factory=Throttle)
    last_seen: dict[tuple[str, str], frozenset[str]] = field(default_factory=dict)

    @property
    def settings(self) -> Settings:
        back_office = self.find_back_office()
        return back_office.snapshot.settings if back_office else self.first_settings

    @property
    def back_office(self) -> BackOffice:
        if back_office := self.find_back_office():
            return back_office
        raise HTTPException(503, "The database does not answer. Calls go on without it.")

    @property
    def accounts(self) -> Accounts:
        return Accounts(self.back_office.store.engine)

    @property
    def audit(self) -> Audit:
        return Audit(self.back_office.store.engine)


def site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


def wants_json(request: Request) -> bool:
    is_api = request.url.path.startswith(("/api/", "/events"))
    return is_api or "text/html" not in request.headers.get("accept", "")


@dataclass(frozen=True)
class Visitor:
    """The logged-in user of one request."""

    site: Site
    user: User
    csrf: str
    is_refresh: bool

    @property
    def back_office(self) -> BackOffice:
        return self.site.back_office

    @property
    def store(self) -> Store:
        return self.back_office.store

    def log_view(self, what: str, subject: str = "", calls: frozenset[str] = frozenset()) -> None:
        """Adds to the audit log. A page that refreshes itself is logged only for new calls."""
        seen = self.site.last_seen
        key = (self.csrf, f"{what} {subject}")
        before = seen.get(key) if self.is_refresh else None
        if before is None or calls - before:
            new = " ".join(sorted(calls - (before or frozenset())))
            self.site.audit.add(self.user.name, f"saw {what}", subject, new)
        if len(seen) >= _MAX_REMEMBERED:
            seen.clear()
        seen[key] = calls

    def require_role(self, *roles: UserRole) -> None:
        if self.user.role not in roles:
            raise HTTPException(403, f"This needs the {' or '.join(roles)} role.")


def identify(request: Request, *, uses: bool) -> Visitor:
    """With `uses`, the request counts as activity, which keeps the login from timing out."""
    site = site_of(request)
    headers = request.headers
    scheme, _, token = headers.get("authorization", "").partition(" ")
    by_token = scheme.lower() == "bearer"
    cookie = request.cookies.get(COOKIE, "")
    idle = timedelta(minutes=site.settings.console.idle_minutes)
    user = None
    if by_token:
        user = site.accounts.holder(token.strip(), "token", None, uses=False)
    elif cookie:
        user = site.accounts.holder(cookie, "login", idle, uses=uses)
    if not user:
        raise HTTPException(401, "Log in, or send an API token.")
    csrf = hmac.new((token if by_token else cookie).encode(), b"csrf", "sha256").hexdigest()
    sent = headers.get("x-csrf-token", "").encode()
    if request.method != "GET" and not by_token and not hmac.compare_digest(sent, csrf.encode()):
        raise HTTPException(403, "The CSRF token is missing or wrong. Reload the page.")
    return Visitor(site, user, csrf, is_refresh=not uses)


def _visitor(request: Request) -> Visitor:
    return identify(request, uses="x-refresh" not in request.headers)


LoggedIn = Annotated[Visitor, Depends(_visitor)]
