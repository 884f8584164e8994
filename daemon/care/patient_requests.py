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
from clinicline.daemon.store.waitlist import end_contact

_STOPPED = "Automated calls have stopped. Ask whether they want calls from a person instead."
_NOT_FOUND = "No consent is on file for this number. Find out which number we have been calling."


def honour_opt_out(
    store: Store, call: Row, parts: Sequence[Episode], stops: Callable[[str], bool], today: date
) -> None:
    """Withdraw consent if the caller opted out.

    The transcript is read too, because triage may have taken that turn, or the assistant may not
    have been on the call.
    """
    lines = [
        line for part in parts for said in part.said if stops(said.text) for line in said.lines
    ]
    if not (lines or any(event["type"] == OPTED_OUT for event in call["events"])):
        return
    verified = [part.patient for part in parts if part.patient]
    patient_ids = {patient.id for patient in verified}
    if care_call := store.care.get(call["id"]):
        patient_ids.add(care_call["patient_id"])
        number = care_call["number"]
    else:
        number = number_of(call["caller"]) if call["caller"] else ""
    item = {
        "id": item_id(call["id"], OPTED_OUT),
        "call_id": call["id"],
        "caller": call["caller"],
        "kind": "task",
        "reason": OPTED_OUT,
        "title": "Asked not to be called",
        "evidence": lines,
        "urgency": Urgency.routine,
        "for_nurse": True,
    }
    if verified:
        item |= {"patient_id": verified[-1].id, "patient": verified[-1].name}
    # A call that is read again must not end a wait-list entry that has been made since.
    is_news = not store.queue.item(item["id"])
    with store.engine.begin() as connection:
        entries = end_contact(connection, patient_ids, number) if is_news else 0
        consents = consents_of(connection, patient_ids, number)
        withdraw(connection, consents, "their own request", today, call["id"])
        whose = ", ".join(sorted({consent["patient_id"] for consent in consents}))
        fields = {"next_step": _STOPPED if consents or entries else _NOT_FOUND, "patients": whose}
        enqueue(connection, item | {"details": {"fields": fields}})


def caregiver_notices(
    store: Store, call: Row, parts: Sequence[Episode], caution: str | None, snapshot: Snapshot
) -> Iterator[OutboxAction]:
    """The notices that the patient asked for. One that cannot safely be sent becomes a task."""
    for part in parts:
        requests = [
            (said, event)
            for said in part.said
            for event in said.events
            if event["type"] == TELL_CAREGIVER
        ]
        if not (requests and (patient := part.patient)):
            continue
        text = planner.notice_text(snapshot, "asked", patient)
        caregivers = notify.caregivers(patient, caution, snapshot.settings)
        allowed = {caregiver.name: caregiver for caregiver in caregivers}
        for said, event in requests:
            named = set(event["names"])
            for name in allowed.keys() & named:
                yield planner.asked_notice(call["id"], patient, allowed[name], text)
            all_were_told = bool(named) and named <= allowed.keys()
            if call["outcome"] and not all_were_told:
                task = {
                    "id": item_id(call["id"], TELL_CAREGIVER),
                    "call_id": call["id"],
                    "kind": "task",
                    "reason": TELL_CAREGIVER,
                    "title": "Asked for a caregiver to be told, and no notice went",
                    "urgency": Urgency.today,
                    "for_nurse": True,
                    "evidence": list(said.lines),
                    "patient_id": patient.id,
                    "patient": patient.name,
                }
                store.queue.add(task)
