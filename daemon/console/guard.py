"""Middleware that checks each request's size and origin, and adds security headers to the reply."""

from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from clinicline.daemon.settings.schema import Settings

MAX_BODY = 50_000
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'self'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class GuardMiddleware:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._public = urlsplit(settings.http.url).netloc

    def _refusal(self, headers: Headers) -> JSONResponse | None:
        length = headers.get("content-length", "0")
        origin = headers.get("origin")
        if "transfer-encoding" in headers:
            return JSONResponse({"error": "Send a Content-Length."}, 411)
        if not length.isdecimal() or int(length) > MAX_BODY:
            return JSONResponse({"error": f"A body has at most {MAX_BODY:,} bytes."}, 413)
        if origin and origin.partition("://")[2] not in (headers.get("host"), self._public):
            return JSONResponse({"error": "The request came from another site."}, 403)
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(Headers(scope=scope)) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, with_headers)
