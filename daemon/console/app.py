"""Builds the web app. Health, metrics and the alarm are open, and the rest needs a login."""

from collections.abc import Callable
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse, Response
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST
from sqlalchemy.exc import SQLAlchemyError
from starlette.exceptions import HTTPException

from clinicline.config import ConfigError
from clinicline.daemon.back_office.services import BackOffice
from clinicline.daemon.care.enrolment import CareError
from clinicline.daemon.console import (
    alarm,
    api,
    care,
    chart,
    event_stream,
    gate,
    logins,
    outbound,
    pages,
    patient,
)
from clinicline.daemon.console.access import Site, wants_json
from clinicline.daemon.console.guard import GuardMiddleware
from clinicline.daemon.console.line_status import LineStatus
from clinicline.daemon.console.rendering import render
from clinicline.daemon.practice.interface import PracticeError
from clinicline.daemon.runtime import control_socket
from clinicline.daemon.settings.schema import Settings


def _refusal(request: Request, status: int, why: str) -> Response:
    if wants_json(request):
        challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
        return JSONResponse({"error": why}, status, challenge)
    if status == 401:
        return RedirectResponse(logins.login_url(request), 303)
    return render("refused.html", None, status, why=why)


def create_app(
    settings: Settings,
    office_metrics: Callable[[], bytes],
    find_back_office: Callable[[], BackOffice | None],
) -> FastAPI:
    app = FastAPI(openapi_url=None)
    state = settings.state.dir
    app.state.site = Site(settings, find_back_office, LineStatus(state))
    app.add_middleware(GuardMiddleware, settings=settings)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    for part in (logins, alarm, pages, api, event_stream, gate, outbound, care, patient, chart):
        app.include_router(part.router)

    @app.exception_handler(HTTPException)
    def refused(request: Request, error: HTTPException) -> Response:
        return _refusal(request, error.status_code, error.detail)

    @app.exception_handler(RequestValidationError)
    def malformed(request: Request, error: RequestValidationError) -> Response:
        problems = (f"{problem['loc'][-1]}: {problem['msg']}." for problem in error.errors())
        return _refusal(request, 422, " ".join(problems))

    @app.exception_handler(CareError)
    def not_allowed(request: Request, error: CareError) -> Response:
        return _refusal(request, 422, str(error))

    @app.exception_handler(SQLAlchemyError)
    def store_is_down(request: Request, _: SQLAlchemyError) -> Response:
        return _refusal(request, 503, "The database does not answer. Calls go on without it.")

    @app.exception_handler(ConfigError)
    @app.exception_handler(PracticeError)
    def unreadable(request: Request, error: Exception) -> Response:
        return _refusal(request, 503, str(error))

    @app.get("/healthz")
    def healthz() -> JSONResponse:
        alive = control_socket.ask(state, "status") is not None
        return JSONResponse({"alive": alive}, 200 if alive else 503)

    @app.get("/readyz")
    def readyz() -> JSONResponse:
        silent = {"ready": False, "problems": ["the line does not answer"]}
        status = control_socket.ask(state, "status") or silent
        return JSONResponse({key: status[key] for key in silent}, 200 if status["ready"] else 503)

    @app.get("/metrics")
    def metrics() -> Response:
        line = control_socket.ask(state, "metrics") or "clinicline_ready 0\n"
        return Response(line.encode() + office_metrics(), media_type=CONTENT_TYPE_LATEST)

    return app
