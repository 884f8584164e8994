"""Offers a freed slot to one wait-list entry: by a text, by a care call, or through staff."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import Connection

from clinicline.daemon.actions import planner, texts
from clinicline.daemon.care import timing
from clinicline.daemon.care.enrolment import target_of, why_not_callable
from clinicline.daemon.care.waitlist_search import SLOT, overlap, slot_of
from clinicline.daemon.dialogue.nlg import spoken_forms
from clinicline.daemon.practice.interface import Patient, Slot
from clinicline.daemon.records.types import action_key, new_id
from clinicline.daemon.settings.outbound import DialError
from clinicline.daemon.settings.snapshot import Snapshot
from clinicline.daemon.store import waitlist
from clinicline.daemon.store.care_calls import CarePurpose, plan_call
from clinicline.daemon.store.items import Urgency, enqueue
from clinicline.daemon.store.outbox import add_action
from clinicline.daemon.store.queries import Row
from clinicline.daemon.store.store import Store
from clinicline.daemon.store.waitlist import Way


@dataclass(frozen=True)
class Approach:
    patient: Patient
    way: Way
    why_staff: str = ""


class Offers:
    def __init__(self, store: Store, snapshot: Snapshot) -> None:
        self._store = store
        self._snapshot = snapshot
        self._settings = snapshot.settings

    def why_staff(self, entry: Row, patient: Patient, now: datetime) -> str:
        """Why the way that the patient chose cannot be used, or "" if it can."""
        settings = self._settings
        caution = (self._store.index.entry(entry["joined_in"]) or {}).get("caution")
        if caution and caution != "minor":
            return "A message may be unsafe."
        if entry["by"] == Way.TEXT:
            return "" if texts.can_text(settings, entry["number"]) else "No text can be sent."
        if why := why_not_callable(patient, settings.clinic.local_time(now).date()):
            return f"The assistant does not ring them, because {why}."
        if not settings.care.concurrency:
            return "care.concurrency allows no calls."
        try:
            target_of({"to": entry["number"]}, settings)
        except DialError as error:
            return str(error)
        return ""

    def call_time(self, entry: Row, now: datetime, deadline: datetime) -> datetime | None:
        """The first time at which the calling hours and the caps allow a call."""
        recent = self._store.care.placed(entry["patient_id"], entry["number"], now - timing.WEEK)
        zone = self._store.consents.timezone(entry["patient_id"])
        return timing.next_call_time(now, deadline, recent, zone, [], self._settings)

    def approach(self, entry: Row, patient: Patient, now: datetime) -> Approach | None:
        """None if the patient must not be disturbed just now."""
        why_staff = self.why_staff(entry, patient, now)
        way = Way.STAFF if why_staff else Way(entry["by"])
        if way is Way.CALL:
            is_allowed = bool(self.call_time(entry, now, now + timedelta(seconds=1)))
        else:
            zones = ("", self._store.consents.timezone(patient.id))
            is_allowed = all(timing.calling_hours(self._settings, z).is_open(now) for z in zones)
        return Approach(patient, way, why_staff) if is_allowed else None

    def make(self, entry: Row, approach: Approach, slot: Slot, now: datetime) -> None:
        """Does nothing if an offer has been made meanwhile to this entry, or of this slot."""
        offer = {
            "id": new_id(),
            "entry_id": entry["id"],
            "patient_id": entry["patient_id"],
            "way": approach.way,
            "slot": SLOT.dump_python(slot, mode="json"),
            "offered_at": now,
            "open_until": now + timedelta(minutes=self._settings.care.offer_minutes),
        }
        with self._store.engine.begin() as connection:
            if not waitlist.is_live(connection, entry["id"]):
                return
            for other in waitlist.open_offers(connection):
                if other["entry_id"] == entry["id"] or overlap(slot_of(other), slot):
                    return
            waitlist.add_offer(connection, offer)
            self._deliver(connection, entry, offer, approach)

    def _deliver(self, connection: Connection, entry: Row, offer: Row, approach: Approach) -> None:
        patient = approach.patient
        call_id = entry["joined_in"]
        start = slot_of(offer).start
        if approach.way is Way.TEXT:
            text = planner.notice_text(self._snapshot, "opening", patient, start)
            key = action_key(call_id, "text", offer["id"])
            action = texts.text_action(key, call_id, patient, entry["number"], text, offer["id"])
            add_action(connection, action)
        elif approach.way is Way.CALL:
            call = {"id": offer["id"], "patient_id": patient.id, "number": entry["number"]}
            call |= {"purpose": CarePurpose.OPENING, "visit": start.isoformat()}
            plan_call(connection, call | {"due_at": offer["offered_at"]})
        else:
            enqueue(connection, self._staff_item(entry, offer, approach))

    def _staff_item(self, entry: Row, offer: Row, approach: Approach) -> Row:
        next_step = "Ring them, and book it if they want it and it is still free."
        fields = {
            "opening": spoken_forms.visit(slot_of(offer), self._snapshot.script.schedule),
            "phone": entry["number"],
            "next_step": next_step,
            "why": approach.why_staff,
        }
        if entry["search"]["replaces"]:
            fields["next_step"] = f"{next_step} It replaces a later visit of theirs."
        return {
            "id": offer["id"],
            "call_id": entry["joined_in"],
            "kind": "task",
            "reason": "waitlist_offer",
            "title": "Offer a time that has come free",
            "urgency": Urgency.today,
            "for_nurse": False,
            "patient_id": approach.patient.id,
            "patient": approach.patient.name,
            "details": {"fields": fields},
        }
