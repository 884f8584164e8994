"""The health and metrics routes."""

from collections.abc import Callable
from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import JSONResponse, Response
from prometheus_client import CONTENT_TYPE_LATEST

from clinicline.daemon import control


def create_app(state: Path, office_metrics: Callable[[], bytes]) -> FastAPI:
    app = FastAPI(openapi_url=None)

    @app.get("/healthz")
    def healthz() -> JSONResponse:
        alive = control.ask(state, "status") is not None
        return JSONResponse({"alive": alive}, 200 if alive else 503)

    @app.get("/readyz")
    def readyz() -> JSONResponse:
        silent = {"ready": False, "problems": ["the line does not answer"]}
        status = control.ask(state, "status") or silent
        return JSONResponse({key: status[key] for key in silent}, 200 if status["ready"] else 503)

    @app.get("/metrics")
    def metrics() -> Response:
        line = control.ask(state, "metrics") or "clinicline_ready 0\n"
        return Response(line.encode() + office_metrics(), media_type=CONTENT_TYPE_LATEST)

    return app
