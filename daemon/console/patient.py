"""The nurses' page and API for one patient: their timeline, its corrections, and recall."""

from datetime import date, datetime, time
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, HTTPException, Query
from fastapi.responses import Response
from pydantic import BeforeValidator, Field

from clinicline.config import Section
from clinicline.daemon.care import billing, overview
from clinicline.daemon.console import api, views
from clinicline.daemon.console.access import Visitor
from clinicline.daemon.console.care import Month, Nurse, month_or_this, patient_named
from clinicline.daemon.console.decisions import editable
from clinicline.daemon.console.plots import plots
from clinicline.daemon.console.rendering import render
from clinicline.daemon.listeners.check_in import CHECK_IN, MOOD, MOODS, adherence
from clinicline.daemon.memory import entries
from clinicline.daemon.memory.trends import flag_trends
from clinicline.daemon.store import timeline
from clinicline.daemon.store.queries import Row

router = APIRouter()
_Blank = BeforeValidator(lambda value: None if value == "" else value)
_RECALLED = 8


class EntryReview(Section):
    """A nurse's changes to a timeline entry. A field that is left out stays as it is."""

    note: Annotated[str, Field(max_length=1000)] = ""
    patient: Annotated[str, Field(max_length=200)] = ""
    signal: Annotated[str, Field(max_length=40)] = ""
    value: Annotated[str | None, Field(max_length=300)] = None
    amount: Annotated[Annotated[int, Field(ge=0, le=99)] | None, _Blank] = None
    day: Annotated[date | None, _Blank] = None


@router.get("/api/patients/{patient_id:path}/timeline")
def listed(
    visitor: Nurse,
    patient_id: str,
    signal: Annotated[list[str] | None, Query(max_length=50)] = None,
    since: date | None = None,
    retracted: bool = False,
) -> list[Any]:
    patient = patient_named(visitor, patient_id)
    clinic = visitor.site.settings.clinic
    visitor.log_view("the timeline of", patient.id)
    start = None
    if since:
        start = clinic.instant(datetime.combine(max(since, date(1971, 1, 1)), time.min))
    found = visitor.store.timeline.of(patient.id, signal or (), start, retracted_too=retracted)
    return [entries.shown(entry) for entry in found]


@router.get("/api/patients/{patient_id:path}/recall")
def recall(
    visitor: Nurse, patient_id: str, q: api.SearchWords, limit: api.Limit = _RECALLED
) -> list[Any]:
    patient = patient_named(visitor, patient_id)
    visitor.log_view("the memory of", patient.id)
    return visitor.back_office.memory.recall(patient, q, limit)


@router.get("/api/patients/{patient_id:path}/care")
def care(visitor: Nurse, patient_id: str) -> Any:
    visitor.log_view("the care calls of", patient_named(visitor, patient_id).id)
    return overview.detail(visitor.back_office.enroller, patient_id)


@router.post("/api/facts/{fact_id}/retract")
def retract_fact(visitor: Nurse, fact_id: str, patient: Annotated[str, Body(embed=True)]) -> Row:
    if not visitor.store.facts.retract(patient, fact_id, visitor.user.name):
        raise HTTPException(404, "That patient has no such fact.")
    return {"id": fact_id}


def _corrections(visitor: Visitor, entry: Row, body: EntryReview) -> Row:
    clinic = visitor.site.settings.clinic
    known = entries.titles(visitor.back_office.snapshot)
    signal = body.signal or entry["signal"]
    value = entry["value"] if body.value is None else body.value
    if signal not in (*known, entry["signal"]):
        raise HTTPException(422, f"signal is one of: {', '.join(known)}.")
    if signal in ("symptom", "pain", MOOD):
        value = value.lower().replace(" ", "_")
    if signal == MOOD and value not in MOODS:
        raise HTTPException(422, f"A mood is one of: {', '.join(MOODS)}.")
    amount = entry["amount"] if body.amount is None else body.amount
    if signal == MOOD:
        amount = MOODS.index(value)
    if signal == "adherence" and value == entry["value"] and amount != entry["amount"]:
        value = adherence(value.rpartition(": ")[0], amount)
    wanted = {"signal": signal, "value": value, "amount": amount}
    changes = {key: each for key, each in wanted.items() if each != entry[key]}
    local = clinic.local_time(datetime.fromisoformat(entry["time"]))
    if body.day and body.day != local.date():
        if not date(1971, 1, 1) < body.day <= max(local.date(), visitor.back_office.enroller.today):
            raise HTTPException(422, "Give the day on which it happened.")
        changes["time"] = clinic.instant(datetime.combine(body.day, local.time()))
    return changes


@router.post("/api/timeline/{entry_id}/{verb}")
def review(
    visitor: Nurse,
    entry_id: str,
    verb: Literal["confirm", "correct", "retract"],
    body: EntryReview | None = None,
) -> Any:
    store = visitor.store
    back_office = visitor.back_office
    body = body or EntryReview()
    if not (entry := store.timeline.entry(entry_id)):
        raise HTTPException(404, "No entry has that id.")
    changes = _corrections(visitor, entry, body) if verb == "correct" else {}
    if (
        body.patient
        and (owner := back_office.enroller.patient(body.patient).id) != entry["patient_id"]
    ):
        changes["patient_id"] = owner
    if verb != "retract" and not (entry["patient_id"] or body.patient):
        raise HTTPException(422, "Its caller was not verified. Name the patient that it is about.")
    status: timeline.ReviewStatus = timeline.RETRACTED if verb == "retract" else timeline.CONFIRMED
    with store.engine.begin() as connection:
        timeline.review(connection, entry_id, visitor.user.name, status, body.note, **changes)
    for patient_id in filter(None, {entry["patient_id"], changes.get("patient_id")}):
        if patient := back_office.job_runner.practice.patient(patient_id):
            flag_trends(store, patient, back_office.snapshot.memory)
    return entries.shown(store.timeline.entry(entry_id) or entry)


@router.get("/patients/{patient_id:path}")
def page(
    visitor: Nurse, patient_id: str, q: api.SearchWords = "", month: Month = "", skip: api.Skip = 0
) -> Response:
    patient = patient_named(visitor, patient_id)
    store = visitor.store
    back_office = visitor.back_office
    clinic = visitor.site.settings.clinic
    first = month_or_this(visitor, month)
    visitor.log_view("the page of", patient.id)
    every = store.timeline.of(patient.id, retracted_too=True)
    told = [entry for entry in every[::-1] if entry["signal"] != CHECK_IN]
    return render(
        "patient.html",
        visitor,
        200,
        patient=patient,
        today=back_office.enroller.today,
        flags=[
            views.shown(visitor, item)
            for item in store.queue.of_patient(patient.id)
            if item["details"].get("trend")
        ],
        editable=editable,
        plots=plots([entry for entry in every if entry["status"] != timeline.RETRACTED], clinic),
        entries=told[skip : skip + views.PAGE],
        paging=(skip, views.PAGE, len(told) > skip + views.PAGE),
        titles=entries.titles(back_office.snapshot),
        q=q,
        recalled=recall(visitor, patient.id, q) if q.strip() else [],
        care=overview.detail(back_office.enroller, patient.id),
        script=back_office.snapshot.script,
        month=f"{first:%Y-%m}",
        bill=next(
            iter(billing.report(store, back_office.job_runner.practice, clinic, first, patient.id)),
            None,
        ),
        minutes=[
            e for e in store.time.of(patient.id, first) if e["day"].startswith(f"{first:%Y-%m}")
        ],
        codes=billing.CODES,
    )
