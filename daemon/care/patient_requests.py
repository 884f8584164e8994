"""What a patient has asked of us on any call: to stop ringing them, or to tell a caregiver."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date

from clinicline.daemon.actions import notify, planner
from clinicline.daemon.dialogue.flows.care_call import TELL_CAREGIVER
from clinicline.daemon.dialogue.flows.right_party import OPTED_OUT
from clinicline.daemon.listeners.transcript import Episode
from clinicline.daemon.settings.outbound import number_of
from clinicline.daemon.settings.snapshot import Snapshot
from clinicline.daemon.store.consents import consents_of, withdraw
from clinicline.daemon.store.items import Urgency, enqueue, item_id
from clinicline.daemon.store.outbox import OutboxAction
from clinicline.daemon.store.queries import Row
from clinicline.daemon.store.store import Store

_STOPPED = "Automated calls have stopped. Ask whether they want calls from a person instead."
_NOT_FOUND = "No consent is on file for this number. Find out which number we have been calling."


def honour_a_stop(
    store: Store, call: Row, parts: Sequence[Episode], stops: Callable[[str], bool], today: date
) -> None:
    """From their words too, because triage may have taken the turn, or there may be no desk."""
    lines = [
        line for part in parts for said in part.said if stops(said.text) for line in said.lines
    ]
    if not (lines or any(event["type"] == OPTED_OUT for event in call["events"])):
        return
    verified = [part.patient for part in parts if part.patient]
    rung = store.care.planned(call["id"])
    patients = {patient.id for patient in verified} | ({rung["patient_id"]} if rung else set())
    number = rung["number"] if rung else number_of(call["caller"]) if call["caller"] else ""
    item = {"id": item_id(call["id"], OPTED_OUT), "call_id": call["id"], "caller": call["caller"]}
    item |= {
        "kind": "task",
        "reason": OPTED_OUT,
        "title": "Asked not to be called",
        "evidence": lines,
    }
    item |= {"urgency": Urgency.routine, "for_nurse": True}
    item |= {"patient_id": verified[-1].id, "patient": verified[-1].name} if verified else {}
    with store.engine.begin() as connection:
        consents = consents_of(connection, patients, number)
        withdraw(connection, consents, "their own request", today, call["id"])
        whose = ", ".join(sorted({consent["patient_id"] for consent in consents}))
        fields = {"next_step": _STOPPED if consents else _NOT_FOUND, "patients": whose}
        enqueue(connection, item | {"details": {"fields": fields}})


def caregiver_notices(
    store: Store, call: Row, parts: Sequence[Episode], caution: str | None, snapshot: Snapshot
) -> Iterator[OutboxAction]:
    """One that cannot be sent, or may be unsafe, is left to the nurse."""
    for part in parts:
        asks = [(said, e) for said in part.said for e in said.events if e["type"] == TELL_CAREGIVER]
        if not (asks and (patient := part.patient)):
            continue
        text = planner.notice_text(snapshot, "asked", patient)
        allowed = {c.name: c for c in notify.caregivers(patient, caution, snapshot.settings)}
        for said, event in asks:
            for name in allowed.keys() & event["names"]:
                yield planner.asked_notice(call["id"], patient, allowed[name], text)
            if call["outcome"] and not (event["names"] and allowed.keys() >= {*event["names"]}):
                task: Row = {
                    "id": item_id(call["id"], TELL_CAREGIVER),
                    "call_id": call["id"],
                    "kind": "task",
                }
                task |= {
                    "reason": TELL_CAREGIVER,
                    "title": "Asked for a caregiver to be told, and no notice went",
                }
                task |= {"urgency": Urgency.today, "for_nurse": True, "evidence": list(said.lines)}
                store.queue.add(task | {"patient_id": patient.id, "patient": patient.name})
