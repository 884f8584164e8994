"""Adds items to the staff's work queue, each within the transaction that gave rise to it."""

import hashlib
from datetime import UTC, datetime
from enum import IntEnum
from typing import Any

from sqlalchemy import Connection, insert, select, update

from clinicline.daemon.records.types import AlertRecord, HandoffRecord, with_routing
from clinicline.daemon.store.queries import Row
from clinicline.daemon.store.tables import ACTIONS, CALL_INDEX, ITEMS

OPEN_AGAIN: Row = {
    "claimed_by": None,
    "closed_at": None,
    "closed_by": None,
    "resolution": None,
    "escalations": 0,
}
_MAY_BE_SERIOUS = ("hung_up_on_question", "transfer_unknown", "not_understood")
_NOT_CONFIRMED = "not confirmed, ring back"
_TITLES = {
    "book": "Asks for a visit",
    "reschedule": "Asks to move a visit",
    "cancel": "Asks to cancel a visit",
    "refill": "Refill request",
    "new_patient": "New patient",
    "intake": "Answers before a visit",
    "running_late": "Running late for a visit",
    "confirm_visit": "Confirms a visit",
    "results": "Asks about test results",
    "referral": "Asks about a referral",
    "prior_authorization": "Asks about a prior authorization",
    "forms": "Asks for a form or a letter",
    "records": "Asks for medical records",
    "billing": "Billing question",
    "update_details": "Change of details",
    "refill_status": "Asks what became of a refill",
    "returning_call": "Returning our call",
    "sales": "Sales call",
    "waitlist": "Asks to join the wait-list",
    "withdrawn": "Request withdrawn",
    "no_answer": "Nobody picked up",
    "caller_hung_up": "Hung up while waiting",
    "hung_up_on_question": "Hung up on the safety question",
    "hung_up_after_symptom": "Hung up after telling of a symptom",
    "transfer_unknown": f"Transfer {_NOT_CONFIRMED}",
    "with_staff": "Told of a worrying symptom after the desk answered",
    "on_hold": "Told of a worrying symptom while on hold",
    "not_asked": "The safety question could not be asked",
    "hung_up": "Told of a worrying symptom and hung up",
    "transferring": "Told of a worrying symptom while being transferred",
    "not_understood": "Could not be understood, and it may be serious",
    "unheard": "Could not be heard",
    "interrupted": "Cut off",
    "returned": "Sent back by the phone system",
    "write_both_stand": "Cancel the old visit: the new one is booked",
} | dict.fromkeys(("write_unknown", "write_pending", "write_failed"), "Check the schedule")


class Urgency(IntEnum):
    emergency = 0
    urgent = 1
    today = 2
    routine = 3
    notes = 4


def item_id(call_id: str, *subject: object) -> str:
    """The same call and subject always give the same id, so nothing is queued twice."""
    return f"{call_id}-{hashlib.sha256(repr(subject).encode()).hexdigest()[:10]}"


def _title(reason: str) -> str:
    return _TITLES.get(reason) or reason.replace("_", " ").capitalize()


def enqueue(connection: Connection, item: Row) -> None:
    """Adds the item, or updates its evidence. More urgency or a new title opens it again."""
    now = datetime.now(UTC)
    this = ITEMS.c.id == item["id"]
    if not (stored := connection.execute(select(ITEMS).where(this)).mappings().first()):
        defaults: Row = {"raised_at": now, "evidence": [], "details": {}}
        values = defaults | item
        connection.execute(
            insert(ITEMS).values(waiting_since=values["raised_at"], changed_at=now, **values)
        )
        return
    changes = {k: v for k, v in item.items() if k in ("title", "evidence") and v != stored[k]}
    if item.get("patient_id") and not stored["patient_id"]:
        changes |= {"patient_id": item["patient_id"], "patient": item["patient"]}
    if item["urgency"] < stored["urgency"]:
        changes |= OPEN_AGAIN | {"urgency": item["urgency"], "waiting_since": now}
    elif changes.get("title") and stored["closed_at"]:
        changes |= OPEN_AGAIN
    if changes:
        version = ITEMS.c.version + 1
        connection.execute(
            update(ITEMS).where(this).values(version=version, changed_at=now, **changes)
        )


def advice_for(reason: str, details: Row) -> str:
    """What staff must know before they act on an alert."""
    usual = _NOT_CONFIRMED if reason == "transfer_unknown" else ""
    return str(details.get("advice") or usual)


def _alert_title(alert: AlertRecord) -> str:
    if alert.kind == "emergency":
        is_named = alert.rule and not alert.rule.startswith("classifier")
        title = _title(str(alert.rule) if is_named else "possible_emergency")
    else:
        title = f"Call back: {_title(alert.reason).lower()}"
    advice = advice_for(alert.reason, alert.details)
    return title if advice in title else f"{title} ({advice})"


def _of_alert(connection: Connection, alert: AlertRecord) -> Row:
    if alert.kind == "emergency":
        urgency = Urgency.emergency
    elif alert.kind == "urgent" or alert.rule or alert.reason in _MAY_BE_SERIOUS:
        urgency = Urgency.urgent
    else:
        urgency = Urgency.today
    who = select(*CALL_INDEX.c["patient_id", "patient"]).where(
        CALL_INDEX.c.call_id == alert.call_id
    )
    evidence = [line.model_dump() for line in alert.evidence]
    if alert.words and not evidence:
        evidence = [{"at": None, "text": alert.words}]
    return dict(connection.execute(who).mappings().first() or {}) | {
        "reason": alert.reason,
        "title": _alert_title(alert),
        "caller": alert.caller,
        "urgency": urgency,
        "for_nurse": urgency <= Urgency.urgent or alert.reason == "hung_up_after_symptom",
        "evidence": evidence,
    }


def _of_request(request: HandoffRecord) -> Row:
    summary = with_routing(request.kind, request.summary)
    who = summary["who"]
    reason = summary["reason"]
    quoted: list[dict[str, Any]] = [{"at": None, "text": text} for text in summary["wants"] if text]
    # `Urgency.urgent` is for what may be dangerous: it sounds the alarm, and is escalated.
    is_for_today = summary["urgent"] or reason.startswith("write_")
    return {
        "reason": reason,
        "title": _title(reason),
        "caller": who["number"],
        "urgency": Urgency.today if is_for_today else Urgency.routine,
        "for_nurse": summary.get("to") == "nurse",
        "queue": "" if summary["queue"] == summary.get("to") else summary["queue"],
        "patient_id": who["patient_id"],
        "patient": who["patient"] or who["caller"],
        "evidence": [line.model_dump() for line in request.evidence] or quoted,
        "details": {
            "fields": summary["fields"],
            "asked": summary["fields"],
            "route": summary["route"],
            "urgent": summary["urgent"],
        },
    }


def _corrected(connection: Connection, new: Row, stored: Row) -> Row:
    """The caller has changed a request. What staff did to it stands, unless the caller undid it."""
    details = stored["details"]
    fields = new["details"]["fields"]
    changed = {
        name for name, value in fields.items() if details.get("asked", {}).get(name) != value
    }
    edits = {name: text for name, text in details.get("edits", {}).items() if name not in changed}
    if order := details.get("order"):
        unsent = (ACTIONS.c.key == order) & (ACTIONS.c.state == "pending")
        connection.execute(update(ACTIONS).where(unsent).values(state="dropped"))
    title = new["title"]
    if stored["resolution"] == "approved":
        title += ", changed after it was approved"
    return (OPEN_AGAIN if stored["closed_at"] else {}) | {
        "title": title,
        "urgency": min(new["urgency"], stored["urgency"]),
        "for_nurse": new["for_nurse"] or stored["for_nurse"],
        "details": details | new["details"] | {"fields": fields | edits, "edits": edits},
        "version": stored["version"] + 1,
    }


def enqueue_record(connection: Connection, record: AlertRecord | HandoffRecord) -> None:
    if record.kind == "handoff":
        return
    own = _of_alert(connection, record) if isinstance(record, AlertRecord) else _of_request(record)
    this = ITEMS.c.id == record.id
    now = datetime.now(UTC)
    if stored := connection.execute(select(ITEMS).where(this)).first():
        if isinstance(record, AlertRecord):
            # Who has claimed it, whom it is about and how long it has waited do not change.
            own = {
                "title": own["title"],
                "evidence": own["evidence"],
                "version": stored.version + 1,
            }
        else:
            own |= _corrected(connection, own, stored._asdict())
        connection.execute(update(ITEMS).where(this).values(changed_at=now, **own))
    else:
        common = record.model_dump(include={"id", "call_id", "kind", "raised_at"})
        enqueue(connection, own | common)


def close_item(connection: Connection, item: str, by: str, resolution: str) -> None:
    now = datetime.now(UTC)
    this = update(ITEMS).where((ITEMS.c.id == item) & ITEMS.c.closed_at.is_(None))
    connection.execute(
        this.values(closed_at=now, changed_at=now, closed_by=by, resolution=resolution)
    )
