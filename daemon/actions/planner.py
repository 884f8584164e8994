"""Plans the actions that follow from a call, and what the caller is told of their results."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import Literal

from clinicline.daemon.actions import notify
from clinicline.daemon.actions.executor import BOOKING, CANCELLING, WRITES
from clinicline.daemon.dialogue.listener_events import EventPriority, ListenerEvent
from clinicline.daemon.dialogue.nlg import spoken_forms
from clinicline.daemon.lang.templates import fill
from clinicline.daemon.practice.interface import Contact, Patient, Practice, Slot
from clinicline.daemon.records.types import action_key
from clinicline.daemon.settings.snapshot import Snapshot
from clinicline.daemon.store.items import item_id
from clinicline.daemon.store.outbox import DONE, FAILED, PENDING, OutboxAction
from clinicline.daemon.store.queries import Row

NoticeName = Literal["booked", "cancelled", "emergency", "asked", "confirmation", "opening"]
# Ends the key of a notice that the patient asked for.
_ASKED = "-asked"


def visit_of(write: Row) -> tuple[str, Slot]:
    """The patient's id and the slot, of a booking or a cancellation."""
    if write["kind"] == "book":
        search, slot, _ = BOOKING.validate_python(write["arguments"])
        return search.patient_id, slot
    (visit,) = CANCELLING.validate_python(write["arguments"])
    return visit.patient_id, visit.slot


def notice_text(
    snapshot: Snapshot, name: NoticeName, patient: Patient, start: datetime | None = None
) -> str:
    notices = snapshot.notices
    templates: dict[NoticeName, str] = {
        "booked": notices.booked,
        "cancelled": notices.cancelled,
        "emergency": notices.emergency,
        "asked": notices.asked,
        "confirmation": notices.confirmation,
        "opening": notices.opening,
    }
    when = ""
    if start:
        day = spoken_forms.month_and_day(start)
        when = f"{start:%A}, {day}, at {spoken_forms.clock(start.time())}"
    clinic = snapshot.settings.clinic.name
    return fill(templates[name], clinic=clinic, first_name=patient.given_name, when=when)


def notice(
    call_id: str, patient: Patient, to: Contact, text: str, after: str | None
) -> OutboxAction:
    key = action_key(call_id, "notify", item_id("to", patient.id, to.name, after))
    arguments = {"patient_id": patient.id, "to": to.name, "text": text}
    return OutboxAction(key, call_id, "notify", arguments, after)


def asked_notice(call_id: str, patient: Patient, to: Contact, text: str) -> OutboxAction:
    action = notice(call_id, patient, to, text, None)
    return replace(action, key=action.key + _ASKED)


def emergency_notice(
    call_id: str, patient: Patient, to: Contact, text: str, actions: list[Row]
) -> tuple[OutboxAction, str]:
    """The notice and its state. One that surely failed is "ready" again, under a new key."""
    action = notice(call_id, patient, to, text, None)
    known = {a["key"]: a for a in actions}
    while earlier := known.get(action.key):
        if earlier["state"] in (PENDING, DONE) or earlier["result"].get("sent") == "unknown":
            return action, earlier["state"]
        action = replace(action, key=f"{action.key}-again")
    return action, "ready"


def unsettled_writes(call: Row) -> Iterator[OutboxAction]:
    """The bookings and cancellations that were asked for while the office process was down."""
    for key, write in (call["state"] or {}).get("unsettled", {}).items():
        yield OutboxAction(key, call["id"], write["kind"], write["arguments"])


def visit_notices(
    actions: list[Row], caution: str | None, practice: Practice, snapshot: Snapshot
) -> Iterator[OutboxAction]:
    """Notices to caregivers. Each is sent only once its booking or cancellation has succeeded."""
    for write in (action for action in actions if action["kind"] in WRITES):
        patient_id, slot = visit_of(write)
        if write["state"] != FAILED and (patient := practice.patient(patient_id)):
            name: NoticeName = "booked" if write["kind"] == "book" else "cancelled"
            text = notice_text(snapshot, name, patient, slot.start)
            for contact in notify.caregivers(patient, caution, snapshot.settings):
                yield notice(write["call_id"], patient, contact, text, write["key"])


def results(call: Row, actions: list[Row], snapshot: Snapshot) -> Iterator[ListenerEvent]:
    """What to tell the caller about actions that have finished since they were asked for."""
    say = snapshot.script.flows.say
    unsettled = (call["state"] or {}).get("unsettled", {})
    for action in (action for action in actions if action["state"] in (DONE, FAILED)):
        worked = action["state"] == DONE
        if action["key"] in unsettled:
            done = "booked_after_all" if action["kind"] == "book" else "cancelled_after_all"
            visit = spoken_forms.visit(visit_of(action)[1], snapshot.script.schedule)
            words = fill(say[done if worked else "not_done_after_all"], visit=visit)
        elif action["kind"] == "notify" and (action["after"] or action["key"].endswith(_ASKED)):
            phrases = say if action["after"] else snapshot.script.care.source.say
            name = action["arguments"]["to"].partition(" ")[0]
            words = fill(phrases["caregiver_told" if worked else "caregiver_not_told"], name=name)
        else:
            continue
        yield ListenerEvent(
            action["key"], EventPriority.QUEUED, action["kind"], action["state"], words
        )
