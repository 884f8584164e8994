"""The pages and API for care calls: enrolment, consent, staff time and the monthly report."""

from datetime import date
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Depends, HTTPException, Query
from fastapi.responses import Response
from pydantic import Field

from clinicline.config import Section
from clinicline.daemon.care import billing, overview
from clinicline.daemon.care.enrolment import Form
from clinicline.daemon.console import api, views
from clinicline.daemon.console.access import LoggedIn, Visitor
from clinicline.daemon.console.rendering import render, render_page
from clinicline.daemon.practice.interface import Patient, find_patient
from clinicline.daemon.runtime import spreadsheet
from clinicline.daemon.store.queries import Row

router = APIRouter()
Month = Annotated[str, Query(max_length=40)]
Short = Annotated[str, Field(max_length=200)]
_LONGEST_ENTRY_MINUTES = 480
_LISTED = 20


def _nurse(visitor: LoggedIn) -> Visitor:
    visitor.require_role("nurse")
    return visitor


Nurse = Annotated[Visitor, Depends(_nurse)]


def patient_named(visitor: Visitor, patient_id: str) -> Patient:
    if not (patient := find_patient(visitor.back_office.job_runner.practice, patient_id)):
        raise HTTPException(404, "No patient has that id.")
    return patient


def month_or_this(visitor: Visitor, month: str) -> date:
    return billing.month_of(month) if month else visitor.back_office.enroller.today.replace(day=1)


class Minutes(Section):
    patient: Short
    day: date
    minutes: int = Field(ge=1, le=_LONGEST_ENTRY_MINUTES)
    activity: Annotated[str, Field(min_length=1, max_length=500)]
    attest: bool = False


class Mark(Section):
    patient: Short
    month: Short
    complex: bool


class Change(Section):
    patient: Short
    number: Short = ""


@router.get("/api/care")
def enrolled(visitor: Nurse, limit: api.Limit = views.PAGE, skip: api.Skip = 0) -> list[Any]:
    found = visitor.store.care.enrolments(limit, skip)
    visitor.log_view("the enrolments", calls=frozenset(each["patient_id"] for each in found))
    return [overview.summary(visitor.back_office.enroller, each) for each in found]


@router.post("/api/care")
def enrol(visitor: Nurse, form: Form) -> Row:
    enroller = visitor.back_office.enroller
    patient = enroller.patient(form.patient)
    with visitor.store.engine.begin() as connection:
        notes = enroller.save(connection, patient, form, visitor.user.name, in_person=True)
    return {"patient_id": patient.id, "notes": notes, "obstacle": enroller.obstacle(patient.id)}


@router.post("/api/care/time", status_code=201)
def enter_time(visitor: Nurse, entry: Minutes) -> Row:
    if not visitor.store.care.enrolment(entry.patient):
        raise HTTPException(422, "Enrol the patient first.")
    if not date(2000, 1, 1) < entry.day <= visitor.back_office.enroller.today:
        raise HTTPException(422, "Give the day on which the time was spent.")
    values = entry.model_dump(include={"day", "minutes", "activity"})
    values |= {"patient_id": entry.patient, "who": visitor.user.name}
    if not (key := visitor.store.time.add(values, attested=entry.attest)):
        raise HTTPException(422, "That would give you more minutes than the day has.")
    return {"id": key}


@router.post("/api/care/time/{entry_id}/{verb}")
def change_time(visitor: Nurse, entry_id: str, verb: Literal["attest", "void"]) -> Row:
    staff_time = visitor.store.time
    change_entry = staff_time.attest if verb == "attest" else staff_time.void
    if not change_entry(entry_id, visitor.user.name):
        raise HTTPException(409, "Time is voided once, or attested once by whoever spent it.")
    return {"id": entry_id}


@router.post("/api/care/complex")
def mark_complex(visitor: Nurse, mark: Mark) -> Row:
    if not (enrolment := visitor.store.care.enrolment(mark.patient)):
        raise HTTPException(422, "Enrol the patient first.")
    by = enrolment["practitioner"] if mark.complex else ""
    visitor.store.time.mark_complex(
        mark.patient, billing.month_of(mark.month), by, visitor.user.name
    )
    return {"complex": mark.complex}


@router.post("/api/care/{verb}")
def change(
    visitor: Nurse,
    verb: Literal["pause", "resume", "end", "call", "withdraw"],
    body: Annotated[Change, Body()],
) -> Row:
    enroller = visitor.back_office.enroller
    by = visitor.user.name
    if verb == "call":
        enroller.call_soon(body.patient, by)
    elif verb == "withdraw":
        enroller.withdraw(body.patient, body.number, by)
    else:
        enroller.set_status(body.patient, verb, by)
    return {"patient_id": body.patient, "obstacle": enroller.obstacle(body.patient)}


@router.get("/api/care/report")
def report(visitor: LoggedIn, month: Month = "") -> list[Any]:
    visitor.require_role("nurse", "admin")
    first = month_or_this(visitor, month)
    back_office = visitor.back_office
    visitor.log_view("the care management report", f"{first:%Y-%m}")
    return billing.report(
        back_office.store, back_office.job_runner.practice, visitor.site.settings.clinic, first
    )


@router.get("/api/care/report.csv")
def report_file(visitor: LoggedIn, month: Month = "") -> Response:
    text = spreadsheet.as_csv(billing.COLUMNS, (row.values() for row in report(visitor, month)))
    name = f"care-management-{month_or_this(visitor, month):%Y-%m}.csv"
    return Response(
        text, 200, {"Content-Disposition": f'attachment; filename="{name}"'}, "text/csv"
    )


@router.get("/care/report")
def report_page(visitor: LoggedIn, month: Month = "") -> Response:
    rows = report(visitor, month)
    first = month_or_this(visitor, month)
    return render("report.html", visitor, rows=rows, month=f"{first:%Y-%m}", codes=billing.CODES)


@router.get("/care")
def page(visitor: Nurse, q: api.SearchWords = "", skip: api.Skip = 0) -> Response:
    rows = enrolled(visitor, views.PAGE + 1, skip)
    store = visitor.store
    practice = visitor.back_office.job_runner.practice
    latest = store.care.reminders(_LISTED)
    unreviewed = store.timeline.unreviewed(_LISTED)
    shown = [*(call["id"] for call in latest), *(entry["call_id"] for entry in unreviewed)]
    visitor.log_view("reminders and unverified reports", calls=frozenset(shown))
    reminders = [call | {"patient": practice.patient(call["patient_id"])} for call in latest]
    matches = views.patients(visitor, q)
    return render_page(
        "care.html",
        visitor,
        rows,
        skip,
        q=q,
        matches=matches,
        reminders=reminders,
        unreviewed=unreviewed,
    )
