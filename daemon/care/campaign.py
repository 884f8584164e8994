"""The scheduler's rules for care calls: whether a patient may be rung now, and when to try again.

Consent, the calling hours, the caps on calls and the do-not-call list are checked at every attempt.
"""

from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from sqlalchemy import Connection

from clinicline.daemon.care import pickup_stats, results, timing
from clinicline.daemon.care.enrolment import target_of, why_not_callable
from clinicline.daemon.care.opening_calls import OpeningCalls, settle_offer
from clinicline.daemon.care.planner import CarePlanner
from clinicline.daemon.dialogue.care_order import CareOrder
from clinicline.daemon.outbound.scheduler import (
    DialNow,
    Discard,
    GiveUp,
    Postpone,
    Settlement,
    Skip,
    Verdict,
)
from clinicline.daemon.practice.interface import Appointment, Patient, Practice, PracticeError
from clinicline.daemon.settings.outbound import DialError
from clinicline.daemon.settings.snapshot import Snapshot
from clinicline.daemon.store import care_calls, waitlist
from clinicline.daemon.store.call_queue import QueueState
from clinicline.daemon.store.care_calls import CarePurpose, CareResult, EnrolmentStatus
from clinicline.daemon.store.consents import consents_of, withdraw, withdrawer
from clinicline.daemon.store.queries import Row
from clinicline.daemon.store.store import Store

_WAIT_FOR_THE_EHR = timedelta(minutes=10)
_RETRY_AFTER = timedelta(hours=2)
_REMINDER_ATTEMPTS = 2


class CareCampaign:
    def __init__(self, store: Store, practice: Practice, snapshot: Snapshot) -> None:
        self.queue = store.care
        self._store = store
        self._practice = practice
        self._settings = snapshot.settings
        self._script = snapshot.script.care
        self._planner = CarePlanner(store, practice, snapshot.settings)
        self._opening_calls = OpeningCalls(store, practice, snapshot)

    def plan(self, now: datetime) -> None:
        self._planner.plan(now)

    def soonest(self, patient_id: str, now: datetime) -> datetime | None:
        """The first time at which the calling hours and the caps allow a check-in."""
        number = (self.queue.enrolment(patient_id) or {})["number"]
        timezone = (self._store.consents.standing(patient_id, number) or {}).get("timezone", "")
        recent = self.queue.placed(patient_id, number, now - timing.WEEK)
        return timing.next_call_time(now, None, recent, timezone, [], self._settings)

    def check(self, call: Row, now: datetime) -> Verdict[CareOrder]:
        if call["purpose"] == CarePurpose.OPENING:
            opening = self._best_opening(self.queue.of(call["patient_id"]))
            return self._opening_calls.check(call, opening, now)
        consent = self._store.consents.standing(call["patient_id"], call["number"])
        enrolment = self.queue.enrolment(call["patient_id"])
        if not (consent and self._is_wanted(call, enrolment)):
            return Discard()
        history = self.queue.of(call["patient_id"])
        recent = self.queue.placed(call["patient_id"], call["number"], now - timing.WEEK)
        call_time = self._call_time(call, history, recent, consent["timezone"], now)
        if not call_time:
            # A reminder that has run out of time needs no nurse.
            why = "" if call["visit"] else "No hour is allowed. Check care.hours."
            return self._give_up(call, now, why)
        opening = self._best_opening(history)
        if call_time > now:
            return Postpone(call_time, {"opening": opening})
        if any(other["state"] == QueueState.CALLING for other in recent):
            return Skip()
        try:
            order = self._order(call, consent, now)
        except PracticeError:
            return Postpone(now + _WAIT_FOR_THE_EHR)
        except DialError as error:
            return self._give_up(call, now, str(error))
        if call["visit"] and not order.visit:
            return self._give_up(call, now)
        template = enrolment["template"] if enrolment else ""

        def order_for(call_id: str) -> CareOrder:
            return replace(order, call_id=call_id, opening=opening, template=template)

        def has_not_been_rung_since(connection: Connection) -> bool:
            placed = care_calls.count_placed(
                connection, order.patient.id, order.number, now - timing.WEEK
            )
            return placed == len(recent)

        return DialNow(order_for, {"opening": opening}, is_still_allowed=has_not_been_rung_since)

    def _best_opening(self, history: list[Row]) -> str:
        return pickup_stats.best_openings(history, self._script.source.opening)[0].name

    def _is_wanted(self, call: Row, enrolment: Row | None) -> bool:
        if call["purpose"] == CarePurpose.REMINDER:
            return self._settings.flows.reminder
        if not enrolment or enrolment["status"] != EnrolmentStatus.ACTIVE:
            return False
        return self._settings.flows.check_in and bool(enrolment["consent_on"])

    def _call_time(
        self, call: Row, history: list[Row], recent: list[Row], timezone: str, now: datetime
    ) -> datetime | None:
        settings = self._settings
        deadline = None
        if call["visit"]:
            visit_at = settings.clinic.instant(datetime.fromisoformat(call["visit"]))
            deadline = visit_at - timing.TOO_LATE_TO_REMIND
        # A postponed call has its opening. It does not wait for the patient's best time of day
        # again, or a busy line could put it off for ever. Nor does a call that staff asked for.
        best_times = []
        if not (call["asked_by"] or call["opening"]):
            best_times = pickup_stats.best_times(history, timing.calling_hours(settings, timezone))
        return timing.next_call_time(now, deadline, recent, timezone, best_times, settings)

    def _order(self, call: Row, consent: Row, now: datetime) -> CareOrder:
        """Raises DialError if the patient must not be rung, or PracticeError if the EHR is down."""
        patient = self._practice.look_up(call["patient_id"])
        visit = self._visit(call, now) if call["visit"] else None
        if not patient:
            raise DialError("They are not rung, because they have no record.")
        if why := why_not_callable(patient, self._settings.clinic.local_time().date()):
            raise DialError(f"They are not rung, because {why}.")
        if by := self._store.dials.number(call["number"])["blocked_by"]:
            raise DialError(f"The number is on the do-not-call list, put there by {by}.")
        target = target_of(consent, self._settings)
        return CareOrder(
            call["purpose"], patient, visit=visit, number=call["number"], target=target
        )

    def _visit(self, call: Row, now: datetime) -> Appointment | None:
        """None if it has been cancelled or moved, or is now too close."""
        after = self._settings.clinic.local_time(now) + timing.TOO_LATE_TO_REMIND
        for visit in self._practice.appointments(call["patient_id"], after):
            if visit.slot.start.isoformat() == call["visit"]:
                return visit
        return None

    def _give_up(self, call: Row, now: datetime, why: str = "") -> GiveUp:
        changes = {"state": QueueState.DONE, "result": CareResult.NOT_PLACED, "due_at": now}
        if not why:
            return GiveUp(changes)
        patient = self._practice.patient(call["patient_id"])
        return GiveUp(changes, results.not_placed_task(call, patient, why))

    def settlement(self, call: Row, record: Row | None, now: datetime) -> Settlement:
        patient = self._practice.patient(call["patient_id"])
        names = patient.given_names if patient else ()
        result = results.result_of(call, record, self._script, names)
        changes = {"result": result, "seconds": results.assistant_seconds(record)}
        ended = call | changes
        if result in results.STOPS_CALLS:
            return Settlement(
                changes,
                staff_item=results.calls_stopped_task(ended, patient),
                other_writes=partial(self._stop_calls, call=ended, now=now),
            )
        if call["purpose"] == CarePurpose.OPENING:
            return Settlement(changes, other_writes=partial(settle_offer, call=ended))
        if result in pickup_stats.REACHED:
            return Settlement(changes, staff_item=self._cut_short_task(ended, patient))
        if call["purpose"] == CarePurpose.REMINDER:
            is_retried = result != CareResult.VOICEMAIL and call["attempt"] < _REMINDER_ATTEMPTS
            return Settlement(changes, retry_after=_RETRY_AFTER if is_retried else None)
        if call["attempt"] < self._settings.care.tries:
            return Settlement(changes, retry_after=_RETRY_AFTER)
        return Settlement(changes, staff_item=results.not_reached_task(ended, patient))

    def _cut_short_task(self, call: Row, patient: Patient | None) -> Row | None:
        history = self.queue.of(call["patient_id"])
        earlier = [other for other in history if other["state"] == QueueState.DONE]
        if results.keeps_hanging_up(call, earlier):
            return results.cut_short_task(call, patient)
        return None

    def _stop_calls(self, connection: Connection, call: Row, now: datetime) -> None:
        result = call["result"]
        if call["purpose"] == CarePurpose.OPENING:
            settle_offer(connection, call)
        if result == CareResult.WRONG_NUMBER:
            waitlist.end_contact(connection, [], call["number"])
        else:
            waitlist.end_contact(connection, [call["patient_id"]], "")
        consents = []
        if result == CareResult.WRONG_NUMBER:
            consents = consents_of(connection, [], call["number"])
        elif result == CareResult.DIED:
            consents = consents_of(connection, [call["patient_id"]], "")
        today = self._settings.clinic.local_time(now).date()
        withdraw(connection, consents, withdrawer(result), today, call["id"])
        if result != CareResult.WRONG_NUMBER:
            care_calls.change_enrolment(
                connection,
                call["patient_id"],
                status=EnrolmentStatus.PAUSED,
                why=results.STOPS_CALLS[result].title.lower(),
                changed_by="clinicline",
            )
