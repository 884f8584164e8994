"""The event stream that keeps pages current, and the browser phone's signalling."""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Body, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from sqlalchemy.exc import SQLAlchemyError

from clinicline.daemon.console.access import LoggedIn, identify
from clinicline.daemon.runtime import control_socket
from clinicline.daemon.store.queries import Row

router = APIRouter()
_POLL_S = 0.5
_HEARTBEAT_S = 5


def _current_state(request: Request) -> Row:
    """The login is checked each time, so the stream ends with it. It holds no patient data."""
    visitor = identify(request, uses=False)
    store = visitor.store
    counts = store.queue.counts(clinical=visitor.user.is_clinical)
    line = visitor.site.line
    version = [store.queue.version(), store.dials.version(), *store.index.live_version()]
    version += [(each.count, each.latest_at) for each in line.refusals()]
    return counts | {"trouble": line.trouble(), "version": version}


@router.get("/events")
async def events(request: Request) -> StreamingResponse:
    first = await run_in_threadpool(_current_state, request)

    async def stream(now: Row) -> AsyncIterator[str]:
        sent = None
        sent_at = 0.0
        yield "retry: 2000\n\n"
        while True:
            if now != sent or time.monotonic() - sent_at > _HEARTBEAT_S:
                sent = now
                sent_at = time.monotonic()
                yield f"data: {json.dumps(now)}\n\n"
            await asyncio.sleep(_POLL_S)
            try:
                now = await run_in_threadpool(_current_state, request)
            except (HTTPException, SQLAlchemyError):
                return

    headers = {"X-Accel-Buffering": "no"}
    return StreamingResponse(stream(first), media_type="text/event-stream", headers=headers)


@router.post("/api/phone")
def phone(
    visitor: LoggedIn,
    sdp: Annotated[str, Body(max_length=8000)],
    call_id: Annotated[str, Body(max_length=32)] = "",
) -> Row:
    settings = visitor.site.settings
    name = visitor.user.name
    if not settings.console.browser_phone:
        raise HTTPException(403, "console.browser_phone is off.")
    if call_id:
        visitor.require_role("nurse")
        node = (visitor.store.index.entry(call_id) or {}).get("node")
        if node not in (None, visitor.store.node):
            raise HTTPException(409, f"This call is on {node}. Take it from that one's console.")
    reply: Row | None = control_socket.ask(settings.state.dir, "browser", sdp, name, call_id)
    if not reply:
        raise HTTPException(503, "The line does not answer.")
    if "error" in reply:
        raise HTTPException(409, reply["error"])
    visitor.site.audit.add(name, "took over" if call_id else "rang the assistant", call_id)
    return reply
