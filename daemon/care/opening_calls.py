"""The scheduler's rules for the call that offers a freed slot. It is tried once."""

from dataclasses import replace
from datetime import datetime, timedelta

from sqlalchemy import Connection

from clinicline.daemon.actions.texts import why_no_contact
from clinicline.daemon.care import timing, waitlist_search
from clinicline.daemon.care.enrolment import target_of
from clinicline.daemon.care.waitlist_offers import Offers
from clinicline.daemon.dialogue.care_order import CareOrder, FreedSlot
from clinicline.daemon.outbound.scheduler import DialNow, Discard, Postpone, Skip, Verdict
from clinicline.daemon.practice.interface import Practice, PracticeError
from clinicline.daemon.settings.snapshot import Snapshot
from clinicline.daemon.store import care_calls, waitlist
from clinicline.daemon.store.call_queue import QueueState
from clinicline.daemon.store.care_calls import CareResult
from clinicline.daemon.store.queries import Row
from clinicline.daemon.store.store import Store

_WAIT_FOR_THE_EHR = timedelta(minutes=5)


class OpeningCalls:
    """A queued call has the id of its offer."""

    def __init__(self, store: Store, practice: Practice, snapshot: Snapshot) -> None:
        self._store = store
        self._practice = practice
        self._settings = snapshot.settings
        self._offers = Offers(store, snapshot)

    def check(self, call: Row, opening: str, now: datetime) -> Verdict[CareOrder]:
        offer = self._store.waitlist.open_offer(call["id"])
        entry = self._store.waitlist.entry(offer["entry_id"]) if offer else None
        if not (offer and entry and self._settings.flows.waitlist):
            return self._withdrawn(call)
        recent = self._store.care.placed(call["patient_id"], call["number"], now - timing.WEEK)
        call_time = self._offers.call_time(entry, now, datetime.fromisoformat(offer["open_until"]))
        if not call_time:
            return self._withdrawn(call)
        if call_time > now:
            return Postpone(call_time)
        if any(other["state"] == QueueState.CALLING for other in recent):
            return Skip()
        try:
            order = self._order(entry, offer, now)
        except PracticeError:
            return Postpone(now + _WAIT_FOR_THE_EHR)
        if not order:
            return self._withdrawn(call)

        def has_not_been_rung_since(connection: Connection) -> bool:
            since = now - timing.WEEK
            placed = care_calls.count_placed(connection, call["patient_id"], call["number"], since)
            return placed == len(recent)

        return DialNow(
            lambda call_id: replace(order, call_id=call_id, opening=opening),
            {"opening": opening},
            is_still_allowed=has_not_been_rung_since,
        )

    def _withdrawn(self, call: Row) -> Discard:
        self._store.waitlist.withdraw_offer(call["id"])
        return Discard()

    def _order(self, entry: Row, offer: Row, now: datetime) -> CareOrder | None:
        """None if the patient must not be rung after all, or the slot has gone."""
        settings = self._settings
        number = entry["number"]
        patient = self._practice.look_up(entry["patient_id"])
        if not patient or why_no_contact(self._store, settings, patient, number):
            return None
        local = settings.clinic.local_time(now)
        visits = self._practice.appointments(patient.id, local)
        if self._offers.why_staff(entry, patient, now) or waitlist_search.why_ended(entry, visits):
            return None
        search = waitlist_search.wanted(entry, local, visits)
        slot = self._practice.opening(waitlist_search.only(search, waitlist_search.slot_of(offer)))
        if not slot:
            return None
        return CareOrder(
            "opening",
            patient,
            number=number,
            target=target_of({"to": number}, settings),
            freed=FreedSlot(search, slot, entry["reason"]),
        )


def settle_offer(connection: Connection, call: Row) -> None:
    """Whatever the result, the slot may now go to the next patient."""
    entry_id = waitlist.close_offer(connection, call["id"], call["result"])
    if entry_id and call["result"] in (CareResult.BOOKED, CareResult.MOVED):
        waitlist.end_entry(connection, entry_id, waitlist.Ending.BOOKED)
