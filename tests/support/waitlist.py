"""A demo clinic whose Thursday morning with Dr. Miller is full, and a wait-list for it."""

from dataclasses import replace
from datetime import time, timedelta

from clinicline.daemon.dialogue.jobs import JoinWaitlist
from clinicline.daemon.practice.interface import Search, Write
from clinicline.daemon.records.types import CallRecord, new_id
from tests.support.care import NINE
from tests.support.chat import MONDAY

THURSDAY = MONDAY.date() + timedelta(3)
NUMBERS = {"james": "202-555-0111", "ruth": "202-555-0110"}


def at(minutes=0, days=0):
    return NINE + timedelta(days, minutes=minutes)


class FullMorning:
    def __init__(self, practice):
        self.practice = practice
        self.store = practice.store
        self.office = practice.back_office
        self.schedule = practice.job_runner.practice
        self.taken = []
        while visit := self.book("thomas"):
            self.taken.append(visit)

    def search(self, who, **changes):
        usual = self.office.snapshot.script.schedule.usual_visit
        search = Search(f"demo-{who}", ("miller",), usual, MONDAY, THURSDAY, THURSDAY)
        return replace(search, **{"latest": time(12)} | changes)

    def book(self, who, **changes):
        search = self.search(who, **changes)
        if not (slot := self.schedule.opening(search)):
            return None
        key = new_id()
        assert self.schedule.book(key, search, slot, "") is Write.DONE
        visits = self.schedule.appointments(search.patient_id, MONDAY)
        return next(visit for visit in visits if visit.id == key)

    def book_on(self, who, day):
        return self.book(who, first_day=day, last_day=day)

    def free(self, index):
        """Cancels a visit as staff would, with no word to the wait-list."""
        self.schedule.cancel(new_id(), self.taken[index])
        return self.taken[index].slot

    def join(self, who, by="text", number=None, key=None, **changes):
        key = key or f"{new_id()}-waitlist-1"
        number = number or NUMBERS.get(who, "202-555-0142")
        self.office.do(JoinWaitlist(key, self.search(who, **changes), "my rash", by, number))

    def round(self, minutes=0, days=0, *, sends=True):
        self.office.waitlist.round(at(minutes, days))
        if sends:
            self.send()

    def send(self):
        for key in self.store.outbox.ready():
            self.office.executor.attempt(key)

    def claim(self, minutes=0, days=0):
        return self.office.care_scheduler.claim_next(at(minutes, days))

    def ends_call(self, order, *events, result="", outcome="completed", minutes=0):
        record = CallRecord(
            id=order.call_id,
            revision=1,
            caller="",
            config_digest="",
            events=[{"type": event, "at": 60.0} for event in events],
            transcript=[{"at": 1.0, "speaker": "agent", "text": "Hello."}],
            state={"care_call": {"result": result}},
            started_at=at(minutes),
            ended_at=at(minutes),
            outcome=outcome,
            direction="care",
        )
        self.store.save(record)
        self.office.care_scheduler.settle(at(minutes))

    @property
    def endings(self):
        return [entry["ended_because"] for entry in self.store.waitlist.every()]

    @property
    def tasks(self):
        return [item for item in self.practice.queue if item["kind"] == "task"]
