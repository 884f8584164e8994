"""Keeps the wait-list: takes an entry, and looks for an opening for each.

It asks the schedule, rather than waiting for a cancellation, so a slot that staff or an EHR
have freed counts too.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import islice

from sqlalchemy.exc import SQLAlchemyError

from clinicline.daemon.actions.texts import why_no_contact
from clinicline.daemon.care import waitlist_search
from clinicline.daemon.care.waitlist_offers import Approach, Offers
from clinicline.daemon.dialogue.jobs import JobFailed, JoinWaitlist
from clinicline.daemon.practice.interface import Practice, PracticeError, Slot
from clinicline.daemon.runtime.tasks import log_fault
from clinicline.daemon.settings.outbound import number_of
from clinicline.daemon.settings.snapshot import Snapshot
from clinicline.daemon.store.queries import Row
from clinicline.daemon.store.store import Store
from clinicline.daemon.store.waitlist import Ending

# A look is two questions to the schedule, which may be an EHR.
LOOKS_PER_ROUND = 10
MAX_RIVALS = 5
_BETWEEN_LOOKS = timedelta(minutes=2)
_LONGEST_WAIT = timedelta(days=180)


def _is_due(entry: Row, now: datetime) -> bool:
    looked_at = entry["looked_at"]
    return not looked_at or now - datetime.fromisoformat(looked_at) >= _BETWEEN_LOOKS


def _has_open_offer(entry: Row) -> bool:
    return any(not offer["result"] for offer in entry["offers"])


class WaitlistKeeper:
    def __init__(self, store: Store, practice: Practice, snapshot: Snapshot) -> None:
        self._store = store
        self._practice = practice
        self._settings = snapshot.settings
        self._schedule = snapshot.script.schedule
        self._offers = Offers(store, snapshot)

    @property
    def _is_on(self) -> bool:
        # In a schedule that staff do not book in, every slot seems free.
        return self._settings.flows.waitlist and self._settings.knows_every_visit

    def join(self, job: JoinWaitlist) -> None:
        """Raises JobFailed for an entry that could never get an offer, so that none is promised."""
        entry_id = hashlib.sha256(job.key.encode()).hexdigest()[:12]
        if self._store.waitlist.entry(entry_id):
            return
        if not self._is_on:
            raise JobFailed("no wait-list is kept")
        search = job.search
        patient = self._practice.patient(search.patient_id)
        if why := why_no_contact(self._store, self._settings, patient, job.number):
            raise JobFailed(why)
        horizon = max(search.now.date(), search.first_day) + _LONGEST_WAIT
        search = replace(search, last_day=min(search.last_day, horizon))
        visits = self._practice.appointments(search.patient_id, search.now)
        entry = {
            "id": entry_id,
            "patient_id": search.patient_id,
            "joined_in": job.key.partition("-")[0],
            "visit_type": search.visit_type,
            "reason": job.reason,
            "by": job.by,
            "number": number_of(job.number),
            "search": waitlist_search.SEARCH.dump_python(search, mode="json"),
            "last_day": search.last_day,
            "known_visits": [visit.id for visit in visits],
        }
        if not self._store.waitlist.add(entry):
            raise JobFailed("the wait-list is full")

    def round(self, now: datetime) -> None:
        """Looks for the entries whose turn it is. Raises PracticeError if the EHR is down."""
        waitlist = self._store.waitlist
        waitlist.expire(now, self._settings.clinic.local_time(now).date())
        if not self._is_on:
            return
        entries = waitlist.live()
        due = [entry for entry in entries if _is_due(entry, now)]
        seen: set[str] = set()
        for entry in sorted(due, key=lambda entry: entry["looked_at"] or ""):
            if len(seen) >= LOOKS_PER_ROUND:
                return
            if entry["id"] in seen:
                continue
            seen.add(entry["id"])
            if not (found := self._guarded_look(entry, now)):
                continue
            # Entries are looked for in turn, but a slot goes to whoever has waited longest.
            older = [each for each in entries[: entries.index(entry)] if each["id"] not in seen]
            for rival in islice(self._rivals(older, found[1], now), MAX_RIVALS):
                seen.add(rival["id"])
                if theirs := self._guarded_look(rival, now):
                    self._offers.make(rival, *theirs, now)
                    if waitlist_search.overlap(theirs[1], found[1]):
                        break
            self._offers.make(entry, *found, now)

    def _rivals(self, entries: list[Row], slot: Slot, now: datetime) -> Iterator[Row]:
        """Those who might be offered the slot now. It asks the schedule nothing."""
        for entry in entries:
            if _has_open_offer(entry) or not waitlist_search.may_suit(entry, slot):
                continue
            patient = self._practice.patient(entry["patient_id"])
            if patient and self._offers.approach(entry, patient, now):
                yield entry

    def _guarded_look(self, entry: Row, now: datetime) -> tuple[Approach, Slot] | None:
        """One entry that cannot be looked for must not hold up the others."""
        self._store.waitlist.note_look(entry["id"], now)
        try:
            return self._look(entry, now)
        except (SQLAlchemyError, PracticeError):
            raise
        except Exception as error:  # noqa: BLE001
            log_fault(f"looking for the wait-list entry {entry['id']}", error)
            return None

    def _look(self, entry: Row, now: datetime) -> tuple[Approach, Slot] | None:
        """Ends the entry if it is over. Otherwise finds a slot, if one may be offered now."""
        waitlist = self._store.waitlist
        patient = self._practice.patient(entry["patient_id"])
        if not patient or why_no_contact(self._store, self._settings, patient, entry["number"]):
            waitlist.end(entry["id"], Ending.NO_CONTACT)
            return None
        local = self._settings.clinic.local_time(now)
        visits = self._practice.appointments(patient.id, local)
        if ending := waitlist_search.why_ended(entry, visits):
            waitlist.end(entry["id"], ending)
            return None
        if _has_open_offer(entry):
            return None
        if len(entry["offers"]) >= self._settings.care.offers:
            waitlist.end(entry["id"], Ending.OFFERS_USED)
            return None
        if not (approach := self._offers.approach(entry, patient, now)):
            return None
        search = waitlist_search.not_yet_offered(
            waitlist_search.wanted(entry, local, visits),
            [*entry["offers"], *waitlist.open_offers()],
            timedelta(minutes=self._schedule.visit[entry["visit_type"]].minutes),
        )
        if not (slot := self._practice.opening(search)):
            return None
        # The EHR may have marked them confidential since the local copy was made.
        current = self._practice.look_up(patient.id)
        if why_no_contact(self._store, self._settings, current, entry["number"]):
            waitlist.end(entry["id"], Ending.NO_CONTACT)
            return None
        return approach, slot
