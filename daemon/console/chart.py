"""The page and API for one write to the EHR, which the audit log links to."""

from typing import Any

from fastapi import APIRouter, HTTPException
from fastapi.responses import Response

from clinicline.daemon.console.access import LoggedIn
from clinicline.daemon.console.rendering import render

router = APIRouter()


@router.get("/api/chart-writes/{write_id}")
def one(visitor: LoggedIn, write_id: str) -> Any:
    visitor.require_role("nurse", "admin")
    if not (found := visitor.store.chart_writes.get(write_id)):
        raise HTTPException(404, "No write has that id. It is deleted with its call.")
    visitor.log_view("a write to the chart", write_id)
    return found


@router.get("/chart-writes/{write_id}/screen.png")
def picture(visitor: LoggedIn, write_id: str) -> Response:
    if not one(visitor, write_id)["has_picture"]:
        raise HTTPException(404, "That write has no picture.")
    return Response(visitor.store.chart_writes.picture(write_id), media_type="image/png")


@router.get("/chart-writes/{write_id}")
def page(visitor: LoggedIn, write_id: str) -> Response:
    return render("chart_write.html", visitor, write=one(visitor, write_id))
