"""The console's main pages: the queue, live calls, the day, the call history and the audit log."""

import re
from datetime import date
from typing import Annotated

from fastapi import APIRouter, Header, HTTPException
from fastapi.responses import PlainTextResponse, Response

from clinicline.daemon.call.recording_files import AudioError, Seal
from clinicline.daemon.console import api, views
from clinicline.daemon.console.access import LoggedIn
from clinicline.daemon.console.decisions import editable
from clinicline.daemon.console.rendering import render, render_page

router = APIRouter()


@router.get("/")
@router.get("/queue")
def queue(visitor: LoggedIn, skip: api.Skip = 0, queue: api.QueueName = "") -> Response:
    items = views.queue(visitor, views.PAGE + 1, skip, queue, alarms_too=True)
    queues = visitor.store.queue.names(clinical=visitor.user.is_clinical)
    if queue:
        queues.setdefault(queue, 0)
    ringing = [call for call in views.live_calls(visitor) if call["handoff"]]
    refusals = visitor.site.line.refusals()
    return render_page(
        "queue.html",
        visitor,
        items,
        skip,
        editable=editable,
        ringing=ringing,
        refusals=refusals,
        queue=queue,
        queues=queues,
    )


@router.get("/queue/{item_id}/sheet")
def sheet(visitor: LoggedIn, item_id: str, q: api.SearchWords = "") -> Response:
    found = views.sheet(visitor, item_id)
    number = "" if found["patient"] else found["item"]["caller"][-10:]
    matches = views.patients(visitor, q or number, known_here=not q)
    return render("sheet.html", visitor, q=q, matches=matches, **found)


@router.get("/live")
def live(visitor: LoggedIn) -> Response:
    return render("live.html", visitor, calls=views.live_calls(visitor))


@router.get("/today")
def today(visitor: LoggedIn, on: date | None = None) -> Response:
    return render("day.html", visitor, **views.day(visitor, on))


@router.get("/calls")
def history(visitor: LoggedIn, q: api.SearchWords = "", skip: api.Skip = 0) -> Response:
    return render_page(
        "history.html", visitor, views.history(visitor, q, views.PAGE + 1, skip), skip, q=q
    )


@router.get("/calls/{call_id}")
def call(visitor: LoggedIn, call_id: str) -> Response:
    found = views.call(visitor, call_id)
    timeline = sorted([*found["transcript"], *found["events"]], key=lambda entry: entry["at"])
    return render("call.html", visitor, call=found, timeline=timeline, editable=editable)


@router.get("/calls/{call_id}/transcript")
def transcript(visitor: LoggedIn, call_id: str) -> Response:
    lines = views.call(visitor, call_id, "a transcript")["transcript"]
    return PlainTextResponse(
        "".join(f"{line['at']:7.1f} s  {line['speaker']}: {line['text']}\n" for line in lines)
    )


@router.get("/calls/{call_id}/audio.wav")
def audio(
    visitor: LoggedIn, call_id: str, wanted: Annotated[str, Header(alias="range")] = ""
) -> Response:
    found = views.call(visitor, call_id, "a recording")
    if not found["has_audio"]:
        raise HTTPException(404, "The call has no audio.")
    settings = visitor.site.settings
    try:
        wav = Seal(settings.calls.recording_key).wav(settings.state.dir, found["id"])
    except AudioError as error:
        raise HTTPException(409, str(error)) from None
    # A browser needs range requests to seek. The decrypted audio is never written to disk.
    headers = {"Accept-Ranges": "bytes"}
    span = re.fullmatch(r"bytes=(\d{1,12})-(\d{0,12})", wanted)
    if not span:
        return Response(wav, 200, headers, "audio/wav")
    first = int(span[1])
    last = min(int(span[2] or len(wav)), len(wav) - 1)
    if first > last:
        return Response(None, 416, {"Content-Range": f"bytes */{len(wav)}"})
    headers["Content-Range"] = f"bytes {first}-{last}/{len(wav)}"
    return Response(wav[first : last + 1], 206, headers, "audio/wav")


@router.get("/phone")
def phone(visitor: LoggedIn) -> Response:
    return render("phone.html", visitor)


@router.get("/audit")
def audit(visitor: LoggedIn, q: api.SearchWords = "", skip: api.Skip = 0) -> Response:
    return render_page(
        "audit.html", visitor, api.audit(visitor, q, views.PAGE + 1, skip), skip, q=q
    )
