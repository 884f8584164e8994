"""The health and metrics routes, and those that a hand-off links to."""

from collections.abc import Callable
from typing import Any

from fastapi import FastAPI, HTTPException
from fastapi.responses import FileResponse, JSONResponse, PlainTextResponse, Response
from prometheus_client import CONTENT_TYPE_LATEST

from clinicline.daemon import control
from clinicline.daemon.call.recorder import audio_file
from clinicline.daemon.links import Links
from clinicline.daemon.settings import Settings

_PRIVATE = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


def create_app(
    settings: Settings,
    office_metrics: Callable[[], bytes],
    find_call: Callable[[str], dict[str, Any] | None],
) -> FastAPI:
    app, state, links = FastAPI(openapi_url=None), settings.state.dir, Links(settings)

    def linked_call(call_id: str, expires: int, signature: str) -> dict[str, Any]:
        if not links.allow(call_id, expires, signature):
            raise HTTPException(403, "This link is wrong, or has expired.")
        if not (call := find_call(call_id)):
            raise HTTPException(404, "The call is not stored yet.")
        return call

    @app.get("/calls/{call_id}/transcript")
    def transcript(call_id: str, expires: int = 0, signature: str = "") -> Response:
        lines = linked_call(call_id, expires, signature)["transcript"]
        text = "".join(
            f"{line['at']:7.1f} s  {line['speaker']}: {line['text']}\n" for line in lines
        )
        return PlainTextResponse(text, headers=_PRIVATE)

    @app.get("/calls/{call_id}/audio.wav")
    def audio(call_id: str, expires: int = 0, signature: str = "") -> Response:
        path = audio_file(state, linked_call(call_id, expires, signature)["id"])
        if not path.exists():
            raise HTTPException(404, "The call has no audio.")
        return FileResponse(path, media_type="audio/wav", headers=_PRIVATE)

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
