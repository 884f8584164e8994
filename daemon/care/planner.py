"""Queues each enrolled patient's next check-in, and a reminder for each visit that is near."""

import logging
import math
from collections.abc import Iterator
from datetime import datetime, time, timedelta

from clinicline.daemon.care import timing
from clinicline.daemon.practice.interface import Practice, PracticeError
from clinicline.daemon.settings.hours import next_open
from clinicline.daemon.settings.schema import Settings
from clinicline.daemon.store.call_queue import QueueState
from clinicline.daemon.store.care_calls import CarePurpose
from clinicline.daemon.store.queries import Row
from clinicline.daemon.store.store import Store

log = logging.getLogger(__name__)

_PLAN_REMINDERS_EVERY_S = 300


class CarePlanner:
    def __init__(self, store: Store, practice: Practice, settings: Settings) -> None:
        self._store = store
        self._practice = practice
        self._settings = settings
        self._reminders_planned_at = -math.inf

    def plan(self, now: datetime) -> None:
        flows = self._settings.flows
        if flows.check_in:
            self._store.care.plan(self._check_ins(now))
        since_reminders_s = now.timestamp() - self._reminders_planned_at
        if flows.reminder and since_reminders_s >= _PLAN_REMINDERS_EVERY_S:
            self._reminders_planned_at = now.timestamp()
            try:
                self._store.care.plan(list(self._reminders(now)))
            except PracticeError as error:
                log.warning("No reminders are planned. %s", error)

    def _check_ins(self, now: datetime) -> Iterator[Row]:
        for enrolment in self._store.care.unplanned():
            yield {
                "patient_id": enrolment["patient_id"],
                "number": enrolment["number"],
                "purpose": CarePurpose.CHECK_IN,
                "due_at": self._check_in_due(enrolment, now),
            }

    def _check_in_due(self, enrolment: Row, now: datetime) -> datetime:
        clinic = self._settings.clinic
        for call in self._store.care.of(enrolment["patient_id"]):
            if call["purpose"] == CarePurpose.CHECK_IN and call["state"] == QueueState.DONE:
                last_day = clinic.local_time(datetime.fromisoformat(call["due_at"])).date()
                next_day = last_day + timedelta(days=enrolment["every_days"])
                return max(clinic.instant(datetime.combine(next_day, time.min)), now)
        return now

    def _reminders(self, now: datetime) -> Iterator[Row]:
        if not (numbers := self._store.consents.numbers()):
            return
        earliest = self._settings.clinic.local_time(now) + timing.TOO_LATE_TO_REMIND
        reminded = self._store.care.reminded(now - timedelta(days=30))
        for visit in self._practice.visits_between(earliest, self._latest_visit_to_remind(now)):
            start = visit.slot.start.isoformat()
            if visit.patient_id in numbers and (visit.patient_id, start) not in reminded:
                yield {
                    "patient_id": visit.patient_id,
                    "number": numbers[visit.patient_id],
                    "purpose": CarePurpose.REMINDER,
                    "visit": start,
                    "due_at": now,
                }

    def _latest_visit_to_remind(self, now: datetime) -> datetime:
        """It reaches at least the next calling day, so a Monday's reminder comes on Friday."""
        clinic = self._settings.clinic
        today = clinic.local_time(now).date()
        tomorrow = clinic.instant(datetime.combine(today + timedelta(days=1), time.min))
        reopens = next_open(tomorrow, timing.calling_hours(self._settings)) or tomorrow
        usual_day = today + timedelta(days=self._settings.care.reminder_days)
        return datetime.combine(max(usual_day, clinic.local_time(reopens).date()), time.max)
