"""Applies a user's decision on a queue item, such as claiming, editing or approving it.

A decision, its effects and its audit entry are written in one transaction.
"""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Annotated, Literal

from fastapi import HTTPException
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import select

from clinicline.daemon.actions import notify, planner
from clinicline.daemon.actions.escalation import escalate
from clinicline.daemon.console import refills
from clinicline.daemon.console.access import Visitor
from clinicline.daemon.console.views import field_text, patient_of
from clinicline.daemon.ehr.chart_writer import filings
from clinicline.daemon.practice.interface import find_patient
from clinicline.daemon.records.types import ALERT_KINDS, action_key
from clinicline.daemon.store import audit
from clinicline.daemon.store.items import Urgency
from clinicline.daemon.store.outbox import OutboxAction, add_action
from clinicline.daemon.store.queries import Row, rows
from clinicline.daemon.store.queue import Held
from clinicline.daemon.store.tables import ACTIONS
from clinicline.daemon.store.timeline import confirm_if_theirs

Verb = Literal["claim", "release", "approve", "edit", "dismiss", "escalate", "identify", "notify"]
# These are refused if the item has changed since the user saw it.
_CHECKS_VERSION: tuple[Verb, ...] = ("approve", "edit", "dismiss")
_AUDIT_WORDS: dict[Verb, str] = {
    "claim": "claimed",
    "release": "released",
    "approve": "approved",
    "edit": "edited",
    "dismiss": "dismissed",
    "escalate": "escalated",
    "identify": "identified",
    "notify": "sent a notice for",
}
_ALWAYS_EDITABLE = {"refill": ("delivery", "pharmacy", "supply")}


class Decision(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    version: int | None = None
    fields: dict[str, Annotated[str, Field(max_length=10_000)]] = Field(default_factory=dict)
    patient_id: Annotated[str, Field(max_length=500)] = ""
    to: Annotated[str, Field(max_length=500)] = ""


def editable(item: Row) -> list[str]:
    fields = item["details"].get("fields", {})
    return list(dict.fromkeys([*fields, *_ALWAYS_EDITABLE.get(item["reason"], ()), "comment"]))


def _claim(held: Held, visitor: Visitor, _: Decision) -> None:
    held.change(claimed_by=visitor.user.name)
    if held.item["kind"] in ALERT_KINDS:
        held.acknowledge(visitor.user.name)


def _release(held: Held, *_: object) -> None:
    held.change(claimed_by=None, escalations=0, escalated_at=datetime.now(UTC))


def _edit(held: Held, visitor: Visitor, decision: Decision) -> None:
    item = held.item
    if unknown := decision.fields.keys() - editable(item):
        raise HTTPException(422, f"{min(unknown)} is not one of: {', '.join(editable(item))}.")
    if decision.fields.get("delivery", "") not in ("", "deliver", "pick_up"):
        raise HTTPException(422, "delivery is deliver, pick_up or empty.")
    before = item["details"].get("fields", {})
    changes = {
        name: text for name, text in decision.fields.items() if text != field_text(before.get(name))
    }
    edits = item["details"].get("edits", {}) | changes
    _claim(held, visitor, decision)
    held.change(
        details=item["details"] | {"fields": before | changes, "edits": edits},
        version=item["version"] + 1,
    )


def _approve(held: Held, visitor: Visitor, _: Decision) -> None:
    item = held.item
    held.close(visitor.user.name, "approved")
    confirm_if_theirs(held.connection, item["id"], visitor.user.name)
    for filing in filings(item, visitor.user.name, visitor.back_office.snapshot):
        visitor.require_role("nurse")
        add_action(held.connection, filing)
        if item["reason"] == "refill":
            held.change(details=item["details"] | {"order": filing.key})
    if item["reason"] != "refill" or not visitor.site.settings.pharmacy.webhook_url:
        return
    patient = patient_of(visitor, item)
    fields = item["details"].get("fields", {})
    if not (patient and fields.get("medication")):
        raise HTTPException(409, "A refill needs a verified patient and a medication.")
    order = refills.order_of(item, patient, visitor.user.name)
    key = action_key(
        item["call_id"], "pharmacy", f"{item['id'].rpartition('-')[2]}.{item['version']}"
    )
    add_action(held.connection, OutboxAction(key, item["call_id"], "pharmacy", order))
    held.change(details=item["details"] | {"order": key})


def _dismiss(held: Held, visitor: Visitor, _: Decision) -> None:
    held.close(visitor.user.name, "dismissed")


def _escalate(held: Held, visitor: Visitor, _: Decision) -> None:
    """Makes the item urgent and returns it to the nurses' queue, where it sounds the alarm."""
    now = datetime.now(UTC)
    urgency = min(held.item["urgency"], Urgency.urgent)
    _release(held)
    held.change(urgency=urgency, for_nurse=True, waiting_since=now)
    escalate(held, visitor.back_office.snapshot, now)


def _identify(held: Held, visitor: Visitor, decision: Decision) -> None:
    visitor.require_role("nurse")
    patient = visitor.back_office.job_runner.practice.patient(decision.patient_id)
    if (decision.patient_id and not patient) or held.item["kind"] not in ALERT_KINDS:
        raise HTTPException(422, "Name a patient's id, for an emergency or a call-back.")
    details = held.item["details"] | {"identified_by": visitor.user.name}
    if patient:
        held.change(details=details, patient_id=patient.id, patient=patient.name)
    else:
        held.change(details=details, patient_id=None, patient=None)


def _notify(held: Held, visitor: Visitor, decision: Decision) -> None:
    item = held.item
    patient = patient_of(visitor, held.item)
    allowed = notify.caregivers(patient, item["caution"], visitor.site.settings)
    contact = next((contact for contact in allowed if contact.name == decision.to), None)
    if not (patient and contact and item["kind"] == "emergency"):
        raise HTTPException(409, "No notice to that person is offered for this item.")
    text = planner.notice_text(visitor.back_office.snapshot, "emergency", patient)
    actions = rows(held.connection, select(ACTIONS).where(ACTIONS.c.call_id == item["call_id"]))
    action, state = planner.emergency_notice(item["call_id"], patient, contact, text, actions)
    if state != "ready":
        raise HTTPException(409, "That notice has been sent already.")
    add_action(held.connection, action)
    held.change()


_HANDLERS: dict[Verb, Callable[[Held, Visitor, Decision], None]] = {
    "claim": _claim,
    "release": _release,
    "approve": _approve,
    "edit": _edit,
    "dismiss": _dismiss,
    "escalate": _escalate,
    "identify": _identify,
    "notify": _notify,
}


def decide(visitor: Visitor, item_id: str, verb: Verb, decision: Decision) -> None:
    user = visitor.user
    if verb == "identify" and decision.patient_id and user.is_clinical:
        # Fetched before the item is held, because an EHR may be slow.
        find_patient(visitor.back_office.job_runner.practice, decision.patient_id)
    with visitor.store.queue.holding(item_id) as held:
        if not held or (held.item["for_nurse"] and not user.is_clinical):
            raise HTTPException(404, "No such item is in your queue.")
        item = held.item
        if item["closed_at"]:
            raise HTTPException(409, f"{item['closed_by']} has closed this already.")
        by_phone = item["details"].get("taken_by_phone")
        if item["claimed_by"] not in (None, user.name, by_phone) and verb != "release":
            raise HTTPException(409, f"{item['claimed_by']} has taken this.")
        if verb == "approve" and decision.version is None:
            raise HTTPException(422, "Send the version of the item that you are approving.")
        if verb in _CHECKS_VERSION and decision.version not in (None, item["version"]):
            raise HTTPException(409, "This has changed. Read it again.")
        _HANDLERS[verb](held, visitor, decision)
        detail = ""
        if verb == "edit":
            detail = " ".join(decision.fields)
        elif verb == "identify":
            detail = decision.patient_id
        audit.record(held.connection, user.name, _AUDIT_WORDS[verb], item_id, detail)
