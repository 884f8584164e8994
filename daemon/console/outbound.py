"""The page and API for outbound tasks."""

from typing import Any

from fastapi import APIRouter, HTTPException
from fastapi.responses import Response

from clinicline.daemon.console import api, views
from clinicline.daemon.console.access import LoggedIn, Visitor
from clinicline.daemon.console.rendering import render_page
from clinicline.daemon.outbound import results
from clinicline.daemon.outbound.orders import Order
from clinicline.daemon.settings.outbound import DialError
from clinicline.daemon.store.queries import Row

router = APIRouter()
_MOST_EXPORTED = 10_000


def _shown(visitor: Visitor, dial: Row) -> Row:
    practice = visitor.back_office.job_runner.practice
    call_id = dial["current_call"]
    patient = practice.patient(dial["patient_id"]) if dial["patient_id"] else None
    call = visitor.store.call(call_id) if call_id else None
    call_state = call.get("state") if call else None
    stage = (call_state or {}).get("outbound", {}).get("stage")
    return results.shown(dial) | {"patient": patient.name if patient else None, "stage": stage}


@router.get("/api/outbound")
def listed(visitor: LoggedIn, limit: api.Limit = views.PAGE, skip: api.Skip = 0) -> list[Any]:
    dials = visitor.store.dials.latest(limit, skip)
    visitor.log_view("the outbound calls", calls=frozenset(dial["id"] for dial in dials))
    return [_shown(visitor, dial) for dial in dials]


@router.get("/api/outbound.csv")
def exported(visitor: LoggedIn) -> Response:
    visitor.site.audit.add(visitor.user.name, "exported the outbound calls")
    headers = {"Content-Disposition": 'attachment; filename="outbound.csv"'}
    text = results.as_csv(visitor.store.dials.latest(_MOST_EXPORTED))
    return Response(text, 200, headers, "text/csv")


@router.get("/api/outbound/{dial_id}")
def one(visitor: LoggedIn, dial_id: str) -> Any:
    if not (dial := visitor.store.dials.get(dial_id)):
        raise HTTPException(404, "No outbound task has that id.")
    visitor.log_view("an outbound task", dial_id)
    return _shown(visitor, dial)


@router.post("/api/outbound", status_code=201)
def queue(visitor: LoggedIn, order: Order) -> Any:
    try:
        dial = visitor.back_office.orders.row(order, visitor.user.name)
    except DialError as error:
        raise HTTPException(422, str(error)) from None
    visitor.store.dials.add([dial])
    visitor.site.audit.add(visitor.user.name, "queued a call", dial["id"], dial["patient_id"] or "")
    return one(visitor, dial["id"])


@router.post("/api/outbound/{dial_id}/cancel")
def cancel(visitor: LoggedIn, dial_id: str) -> Any:
    if not visitor.store.dials.cancel(dial_id):
        state = one(visitor, dial_id)["state"]
        raise HTTPException(409, f"It is {state}. Only a task that is waiting can be cancelled.")
    visitor.site.audit.add(visitor.user.name, "cancelled a call", dial_id)
    return one(visitor, dial_id)


@router.get("/outbound")
def page(visitor: LoggedIn, skip: api.Skip = 0) -> Response:
    rows = listed(visitor, views.PAGE + 1, skip)
    tasks = visitor.back_office.snapshot.outbound.tasks.task
    return render_page("outbound.html", visitor, rows, skip, tasks=tasks)
