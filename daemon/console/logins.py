"""The routes for logging in, by password or by a one-time link, and for logging out."""

import re
import threading
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Form, Request
from fastapi.responses import RedirectResponse, Response

from clinicline.daemon.console.access import COOKIE, LoggedIn, site_of
from clinicline.daemon.console.rendering import render
from clinicline.daemon.store.accounts import LONGEST_PASSWORD, User

router = APIRouter()
FormText = Annotated[str, Form(max_length=LONGEST_PASSWORD)]
# A hash takes 64 MB and a core, which the calls need more.
_ONE_HASH = threading.Lock()


def login_url(request: Request) -> str:
    return "/login" if request.url.path == "/" else f"/login?then={quote(request.url.path)}"


def _form(request: Request, status: int = 200, **values: str) -> Response:
    clinic = site_of(request).settings.clinic.name
    return render("login.html", None, status, clinic=clinic, **values)


def _start_login(request: Request, user: User, then: str) -> Response:
    site = site_of(request)
    site.audit.add(user.name, "logged in", detail=request.client.host if request.client else "")
    response = RedirectResponse(then if re.fullmatch(r"(?:/[\w.-]+)+", then) else "/", 303)
    secure = site.settings.http.url.startswith("https:")
    login = site.accounts.issue(user.name, "login")
    response.set_cookie(COOKIE, login, httponly=True, samesite="lax", secure=secure)
    return response


@router.get("/login")
def form(request: Request, then: str = "") -> Response:
    return _form(request, then=then)


@router.post("/login")
def log_in(
    request: Request, name: FormText = "", password: FormText = "", then: FormText = ""
) -> Response:
    site = site_of(request)
    name = name.strip()
    address = request.client.host if request.client else ""
    if not site.throttle.allows(name, address):
        return _form(request, 429, then=then, problem="Too many tries. Wait five minutes.")
    with _ONE_HASH:
        user = site.accounts.check(name, password)
    if not user:
        # An unknown name may be a password in the wrong box.
        known = name.lower() in (each["name"] for each in site.accounts.users())
        site.audit.add(name.lower() if known else "", "failed to log in", detail=address)
        return _form(request, 401, then=then, problem="The name or the password is wrong.")
    site.throttle.forgive(name, address)
    return _start_login(request, user, then)


@router.get("/login/{link}")
def log_in_once(request: Request, link: str) -> Response:
    if user := site_of(request).accounts.redeem(link):
        return _start_login(request, user, "")
    return _form(request, 401, problem="That link has been used, or has expired.")


@router.post("/api/logout")
def log_out(request: Request, visitor: LoggedIn) -> Response:
    visitor.site.accounts.forget(request.cookies.get(COOKIE, ""))
    visitor.site.audit.add(visitor.user.name, "logged out")
    response = Response(status_code=204)
    response.delete_cookie(COOKIE)
    return response
