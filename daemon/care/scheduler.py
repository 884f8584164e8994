"""Which patient is rung next. It works from the store alone, and checks everything at the dial."""

import logging
import math
import threading
from collections.abc import Iterator
from datetime import datetime, time, timedelta

from sqlalchemy import select

from clinicline.daemon.care import pickup_stats, timing
from clinicline.daemon.care.enrolment import Enroller, not_to_be_rung, target_of
from clinicline.daemon.care.results import nurse_task
from clinicline.daemon.dialogue.care_order import CareOrder
from clinicline.daemon.practice.interface import Appointment, PracticeError
from clinicline.daemon.settings.hours import next_open
from clinicline.daemon.settings.outbound import DialError
from clinicline.daemon.store.care_calls import (
    ACTIVE,
    CALLING,
    CHECK_IN,
    DONE,
    REMINDER,
    WAITING,
    change_call,
)
from clinicline.daemon.store.queries import Row
from clinicline.daemon.store.store import Store
from clinicline.daemon.store.tables import CARE_CALLS

_PLANS_REMINDERS_EVERY_S = 300
log = logging.getLogger(__name__)

_WAITS_FOR_THE_EHR = timedelta(minutes=10)
_TOO_LATE_TO_REMIND = timedelta(hours=2)


class CareScheduler:
    def __init__(self, store: Store, enroller: Enroller) -> None:
        self._store = store
        self._enroller = enroller
        self._settings = enroller.settings
        self._calls = store.care
        self._practice = enroller.practice
        self._reminders_planned_at = -math.inf
        self._busy = threading.Lock()

    def _check_ins(self, now: datetime) -> Iterator[Row]:
        clinic = self._settings.clinic
        for enrolment in self._calls.unplanned():
            call = {key: enrolment[key] for key in ("patient_id", "number")}
            due = now
            earlier = (c for c in self._calls.of(call["patient_id"]) if c["purpose"] == CHECK_IN)
            if last := next((each for each in earlier if each["state"] == DONE), None):
                day = clinic.local_time(datetime.fromisoformat(last["due_at"])).date()
                due = clinic.instant(
                    datetime.combine(day + timedelta(enrolment["every_days"]), time.min)
                )
            yield call | {"purpose": CHECK_IN, "due_at": max(due, now)}

    def _reminders(self, now: datetime) -> Iterator[Row]:
        clinic = self._settings.clinic
        ahead = self._settings.care.reminder_days
        if not (numbers := self._store.consents.numbers()):
            return
        local = clinic.local_time(now)
        # A Monday's visit is told of before the weekend.
        ours, _ = timing.places(self._settings, "")
        tomorrow = clinic.instant(datetime.combine(local.date() + timedelta(1), time.min))
        reopens = clinic.local_time(next_open(tomorrow, ours) or tomorrow).date()
        last = datetime.combine(max(local.date() + timedelta(ahead), reopens), time.max)
        known = self._calls.reminded(now - timedelta(30))
        for visit in self._practice.visits_between(local + _TOO_LATE_TO_REMIND, last):
            patient = visit.patient_id
            start = visit.slot.start.isoformat()
            if patient in numbers and (patient, start) not in known:
                call = {"patient_id": patient, "number": numbers[patient], "visit": start}
                yield call | {"purpose": REMINDER, "due_at": now}

    def plan(self, now: datetime) -> None:
        flows = self._settings.flows
        if flows.check_in:
            self._calls.plan(self._check_ins(now))
        if (
            flows.reminder
            and now.timestamp() - self._reminders_planned_at >= _PLANS_REMINDERS_EVERY_S
        ):
            self._reminders_planned_at = now.timestamp()
            try:
                self._calls.plan(list(self._reminders(now)))
            except PracticeError as error:
                log.warning("No reminders are planned. %s", error)

    def next_call(self, now: datetime) -> CareOrder | None:
        if not self._busy.acquire(blocking=False):
            return None
        try:
            self.plan(now)
            return next(filter(None, (self._try(call, now) for call in self._calls.due(now))), None)
        finally:
            self._busy.release()

    def soonest(self, patient_id: str, now: datetime) -> datetime | None:
        """At which the hours and the caps allow a check-in."""
        number = (self._calls.enrolment(patient_id) or {})["number"]
        zone = (self._store.consents.standing(patient_id, number) or {}).get("timezone", "")
        recent = self._calls.placed(patient_id, number, now - timing.WEEK)
        return timing.next_moment(now, None, recent, zone, [], self._settings)

    def _visit(self, call: Row, now: datetime) -> Appointment | None:
        after = self._settings.clinic.local_time(now) + _TOO_LATE_TO_REMIND
        visits = self._practice.appointments(call["patient_id"], after)
        return next((v for v in visits if v.slot.start.isoformat() == call["visit"]), None)

    def _give_up(self, call: Row, now: datetime, why: str = "") -> None:
        self._calls.change(call["id"], WAITING, state=DONE, result="not_placed", due_at=now)
        if why:
            title = "A care call could not be placed"
            self._store.queue.add(
                nurse_task(call, self._practice.patient(call["patient_id"]), title, why)
            )

    def _try(self, call: Row, now: datetime) -> CareOrder | None:
        settings = self._settings
        patient_id = call["patient_id"]
        number = call["number"]
        consent = self._store.consents.standing(patient_id, number)
        enrolment = self._calls.enrolment(patient_id)
        is_enrolled = enrolment and enrolment["status"] == ACTIVE and enrolment["consent_on"]
        is_wanted = getattr(settings.flows, call["purpose"]) and (is_enrolled or call["visit"])
        if not (consent and is_wanted):
            self._calls.drop(call["id"])
            return None
        history = self._calls.of(patient_id)
        theirs = timing.places(settings, consent["timezone"])[1]
        # Their best hour is waited for only once, so that a busy line cannot put it off for ever.
        times = (
            [] if call["asked_by"] or call["opening"] else pickup_stats.best_times(history, theirs)
        )
        opening = pickup_stats.best_openings(history, self._enroller.script.care.source.opening)[
            0
        ].name
        until = (
            call["visit"]
            and settings.clinic.instant(datetime.fromisoformat(call["visit"])) - _TOO_LATE_TO_REMIND
        )
        recent = self._calls.placed(patient_id, number, now - timing.WEEK)
        moment = timing.next_moment(
            now, until or None, recent, consent["timezone"], times, settings
        )
        if not moment:
            self._give_up(call, now, "" if until else "No hour is allowed. Check care.hours.")
        elif moment > now:
            self._calls.change(call["id"], WAITING, due_at=moment, opening=opening)
        elif not any(each["state"] == CALLING for each in recent):
            template = enrolment["template"] if enrolment else ""
            return self._dial(
                call | {"opening": opening, "template": template}, consent, len(recent), now
            )
        return None

    def _dial(self, call: Row, consent: Row, calls_before: int, now: datetime) -> CareOrder | None:
        try:
            patient = self._practice.look_up(call["patient_id"])
            visit = self._visit(call, now) if call["visit"] else None
        except PracticeError:
            self._calls.change(call["id"], WAITING, due_at=now + _WAITS_FOR_THE_EHR)
            return None
        try:
            if not patient or (why := not_to_be_rung(patient, self._enroller.today)):
                raise DialError(
                    f"They are not rung, because {why if patient else 'they have no record'}."
                )
            if by := self._store.dials.number(call["number"])["blocked_by"]:
                raise DialError(f"The number is on the do-not-call list, put there by {by}.")
            target = target_of(consent, self._settings)
        except DialError as error:
            self._give_up(call, now, str(error))
            return None
        if call["visit"] and not visit:
            self._give_up(call, now)
            return None
        either = (CARE_CALLS.c.patient_id == patient.id) | (CARE_CALLS.c.number == call["number"])
        recent = select(CARE_CALLS.c.id).where(either, CARE_CALLS.c.placed_at > now - timing.WEEK)
        claim = {"state": CALLING, "placed_at": now, "due_at": now, "opening": call["opening"]}
        with self._calls.engine.begin() as connection:
            # Another node may have rung them since the caps were counted.
            is_unchanged = len(connection.scalars(recent).all()) == calls_before
            if not (is_unchanged and change_call(connection, call["id"], WAITING, **claim)):
                return None
        details = call["opening"], call["template"], visit, call["id"], call["number"], target
        return CareOrder(call["purpose"], patient, *details)
