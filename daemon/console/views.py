"""Gathers the data that the pages and the API show, and records each view in the audit log."""

import dataclasses
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from fastapi import HTTPException

from clinicline.daemon.actions import notify, planner
from clinicline.daemon.actions.escalation import due_at
from clinicline.daemon.call.recording_files import audio_file
from clinicline.daemon.console.access import Visitor
from clinicline.daemon.ehr.chart_writer import CHART, is_filed
from clinicline.daemon.practice.interface import Patient
from clinicline.daemon.records.types import ALERT_KINDS
from clinicline.daemon.store.grades import Grades
from clinicline.daemon.store.items import Urgency
from clinicline.daemon.store.queries import Row

PAGE = 50
_MAX_IN_A_DAY = 500
_TRANSFER_STEPS = {"refer": "transferring", "dial": "ringing", "joined": "with staff"}


def _ids(rows: list[Row], key: str = "call_id") -> frozenset[str]:
    return frozenset(row[key] for row in rows)


def field_text(value: object) -> str:
    """An item's field, as it is shown and edited."""
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case list():
            return ", ".join(map(field_text, value))
    return str(value)


def patient_of(visitor: Visitor, item: Row) -> Patient | None:
    if not item["patient_id"]:
        return None
    return visitor.back_office.job_runner.practice.patient(item["patient_id"])


def _notices(visitor: Visitor, item: Row, patient: Patient | None) -> list[Row]:
    """The notices that are ready to send about an emergency, and those already sent."""
    if not patient or item["kind"] != "emergency":
        return []
    text = planner.notice_text(visitor.back_office.snapshot, "emergency", patient)
    notices = []
    actions = visitor.store.outbox.of_call(item["call_id"])
    for contact in notify.caregivers(patient, item["caution"], visitor.site.settings):
        action, state = planner.emergency_notice(item["call_id"], patient, contact, text, actions)
        notice = {"to": contact.name, "relation": contact.relation, "text": text}
        notices.append(notice | {"key": action.key, "state": state})
    return notices


def shown(visitor: Visitor, item: Row) -> Row:
    settings = visitor.site.settings
    due = due_at(item, settings.escalation)
    is_open = not item["closed_at"]
    patient = patient_of(visitor, item) if item["kind"] in (*ALERT_KINDS, "flag") else None
    by_record = notify.caution_for(patient, settings.clinic.local_time().date())
    unchecked = item["caution"] is None and item["kind"] in ALERT_KINDS
    caution = item["caution"] or by_record
    if not caution and unchecked:
        caution = "not checked"
    asker = patient_of(visitor, item) if item["reason"] == "refill" else None
    waits = is_open and not item["claimed_by"]
    return item | {
        "urgency": Urgency(item["urgency"]).name,
        "caution": caution or None,
        "warning": "may be unsafe: no voicemail" if caution else None,
        "due_at": due.isoformat(timespec="seconds") if due else None,
        "is_overdue": bool(
            due and due < datetime.now(UTC) and (waits if item["kind"] == "emergency" else is_open)
        ),
        "sounds": waits and item["urgency"] <= Urgency.urgent,
        "has_audio": audio_file(settings.state.dir, item["call_id"]).exists(),
        "phone_on_file": patient.phone if patient else "",
        "pharmacy_on_file": asker.pharmacy if asker else "",
        "route": item["details"].get("route", ""),
        "urgent": item["details"].get("urgent", False),
        "is_filed": is_filed(item, visitor.back_office.snapshot),
        "notices": _notices(visitor, item, patient),
    }


def queue(
    visitor: Visitor, limit: int = PAGE, skip: int = 0, name: str = "", *, alarms_too: bool = False
) -> list[Row]:
    items = visitor.store.queue.open(
        clinical=visitor.user.is_clinical, limit=limit, skip=skip, queue=name, alarms_too=alarms_too
    )
    visitor.log_view("the queue", calls=_ids(items))
    return [shown(visitor, item) for item in items]


def item(visitor: Visitor, item_id: str) -> Row:
    found = visitor.store.queue.item(item_id)
    if not found or (found["for_nurse"] and not visitor.user.is_clinical):
        raise HTTPException(404, "No such item is in your queue.")
    visitor.log_view("an item", item_id)
    return shown(visitor, found)


def history(visitor: Visitor, words: str, limit: int = PAGE, skip: int = 0) -> list[Row]:
    calls = visitor.store.index.search(words, limit, skip)
    visitor.log_view("the call history", calls=_ids(calls, "id"))
    return calls


def _stored(visitor: Visitor, call_id: str) -> Row:
    if not (call := visitor.store.call(call_id)):
        raise HTTPException(404, "No call has that id.")
    entry = visitor.store.index.entry(call_id) or {}
    call |= {key: entry.get(key) for key in ("patient_id", "patient", "caution")}
    return call | {"has_audio": audio_file(visitor.site.settings.state.dir, call["id"]).exists()}


def call(visitor: Visitor, call_id: str, what: str = "a call") -> Row:
    store = visitor.store
    found = _stored(visitor, call_id)
    clinical = visitor.user.is_clinical
    visitor.log_view(what, call_id)
    actions = store.outbox.of_call(call_id)
    if not clinical:
        actions = [
            action for action in actions if action["kind"] not in ("note", "pharmacy", CHART)
        ]
    return found | {
        "items": [shown(visitor, each) for each in store.queue.of_call(call_id, clinical=clinical)],
        "observations": store.index.observations(call_id) if clinical else [],
        "actions": actions,
        "chart_writes": store.chart_writes.of_call(call_id) if clinical else [],
        "grade": Grades(store.engine).of_call(call_id),
    }


def live_calls(visitor: Visitor) -> list[Row]:
    calls = [_stored(visitor, call_id) for call_id in visitor.store.index.live()]
    for each in calls:
        steps = [_TRANSFER_STEPS[e["type"]] for e in each["events"] if e["type"] in _TRANSFER_STEPS]
        transfers = [note for note in each["handoffs"] if note["kind"] == "handoff"]
        ended = any(event["type"] == "transfer_ended" for event in each["events"][-2:])
        each["status"] = steps[-1] if steps and not ended else "with the assistant"
        each["handoff"] = transfers[-1] if transfers else None
        each["is_emergency"] = any(alert["kind"] == "emergency" for alert in each["alerts"])
    visitor.log_view("the live calls", calls=_ids(calls, "id"))
    return calls


def _booking(visitor: Visitor, write: Row) -> Row:
    patient_id, slot = planner.visit_of(write)
    back_office = visitor.back_office
    patient = back_office.job_runner.practice.patient(patient_id)
    if write["kind"] == "cancel":
        change = "cancelled"
    elif write["kind"] == "book" and write["arguments"][0]["replaces"]:
        change = "moved"
    else:
        change = "booked"
    return {
        "call_id": write["call_id"],
        "at": write["created_at"],
        "change": change,
        "patient_id": patient_id,
        "patient": patient.name if patient else patient_id,
        "start": slot.start.isoformat(),
        "provider": back_office.snapshot.script.schedule.name_of(slot.provider),
    }


def day(visitor: Visitor, which: date | None) -> Row:
    clinic = visitor.site.settings.clinic
    store = visitor.store
    which = which or clinic.local_time().date()
    if not 1970 < which.year < 2200:
        raise HTTPException(422, "Give a day between 1971 and 2199.")
    zone = ZoneInfo(clinic.timezone) if clinic.timezone else None
    start = datetime.combine(which, time.min, zone).astimezone(UTC)
    end = datetime.combine(which + timedelta(1), time.min, zone).astimezone(UTC)
    clinical = visitor.user.is_clinical
    limit = _MAX_IN_A_DAY
    asked = [
        shown(visitor, i) for i in store.queue.requests(start, end, clinical=clinical, limit=limit)
    ]
    owed = (shown(visitor, i) for i in store.queue.call_backs(clinical=clinical, limit=limit))
    lists = {
        "overdue": [item for item in owed if item["is_overdue"]],
        "bookings": [_booking(visitor, write) for write in store.outbox.writes(start, end, limit)],
        "requests": [item for item in asked if item["reason"] != "message"],
        "messages": [item for item in asked if item["reason"] == "message"],
        "abandoned": [c | {"call_id": c["id"]} for c in store.index.abandoned(start, end, limit)],
    }
    visitor.log_view("the day", str(which), _ids([row for rows in lists.values() for row in rows]))
    return {"day": which.isoformat(), **lists}


def sheet(visitor: Visitor, item_id: str) -> Row:
    """The sheet to print for EMS. It is made from the record and the call as they are now."""
    visitor.require_role("nurse")
    found = item(visitor, item_id)
    patient = patient_of(visitor, found)
    said = visitor.store.call(found["call_id"]) or {}
    visitor.log_view("an EMS sheet", item_id)
    lines = [line for line in said.get("transcript", ()) if line["speaker"] == "caller"]
    verified = (visitor.store.index.entry(found["call_id"]) or {}).get("patient_id")
    if verified not in (None, found["patient_id"]):
        # What came before the alarm was about someone else.
        since = min((line["at"] or 0 for line in found["evidence"]), default=0)
        lines = [line for line in lines if line["at"] >= since]
    heard = visitor.store.index.observations(found["call_id"])
    unrecorded = [
        e for e in found["evidence"] if not any(line["text"] in e["text"] for line in lines)
    ]
    today = visitor.site.settings.clinic.local_time().date()
    record = None
    if patient:
        record = dataclasses.asdict(patient) | {"name": patient.name, "age": patient.age(today)}
    return {
        "item": found,
        "patient": record,
        "said": [line["text"] for line in (*lines, *unrecorded)],
        "heard": [each for each in heard if each["patient_id"] in (None, found["patient_id"])],
    }


def patients(visitor: Visitor, words: str, *, known_here: bool = False) -> list[Row]:
    visitor.require_role("nurse")
    found = visitor.back_office.job_runner.practice.patients_like(words, known_here=known_here)
    if found:
        visitor.site.audit.add(visitor.user.name, "saw patients", "", " ".join(p.id for p in found))
    return [{"id": p.id, "name": p.name, "birth_date": p.birth_date.isoformat()} for p in found]
