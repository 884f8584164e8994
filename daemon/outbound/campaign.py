"""The scheduler's rules for outbound tasks: when an office may be rung, and when to try again."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection

from clinicline.daemon.outbound import results
from clinicline.daemon.outbound.actions import EndReason
from clinicline.daemon.outbound.assignment import Assignment, NumberHistory, OutboundReport
from clinicline.daemon.outbound.orders import Orders, order_of
from clinicline.daemon.outbound.scheduler import DialNow, GiveUp, Postpone, Settlement, Verdict
from clinicline.daemon.records.types import OutboundOutcome
from clinicline.daemon.settings.content.outbound import RIGHT_OFFICE
from clinicline.daemon.settings.hours import ClinicSettings, next_open
from clinicline.daemon.settings.outbound import DialError
from clinicline.daemon.store import audit
from clinicline.daemon.store.call_queue import QueueState
from clinicline.daemon.store.dials import change_number
from clinicline.daemon.store.queries import Row

# A call that a restart or a changed IVR menu cut short does not count as an attempt. It is retried
# almost at once, but only a few such calls are allowed beyond `outbound.attempts`.
_UNCOUNTED_RETRY_AFTER = timedelta(seconds=15)
_EXTRA_CALLS = 3
_HOLD_TIMES_KEPT = 5
_NEVER_RETRIED = (
    EndReason.FAX,
    EndReason.OUT_OF_SERVICE,
    EndReason.NOT_TOLD,
    EndReason.NO_PROGRESS,
    EndReason.TOLD_BY_THE_TREE,
)
_RETRIED = (
    OutboundOutcome.NO_ANSWER,
    OutboundOutcome.VOICEMAIL,
    OutboundOutcome.PHONE_TREE_ONLY,
    OutboundOutcome.INCOMPLETE,
)


def _read_record(dial: Row, record: Row | None) -> tuple[OutboundOutcome, OutboundReport]:
    report = OutboundReport(dial_id=dial["id"], task=dial["task"], stage="")
    if record and "outbound" in (record["state"] or {}):
        report = OutboundReport(**record["state"]["outbound"])
    if record and record["outcome"] != EndReason.INTERRUPTED:
        return OutboundOutcome(record["outcome"]), report
    return OutboundOutcome.INCOMPLETE, report.model_copy(update={"reason": EndReason.INTERRUPTED})


class OutboundCampaign:
    def __init__(self, orders: Orders) -> None:
        self.queue = orders.dials
        self._orders = orders
        self._settings = orders.settings

    def plan(self, now: datetime) -> None:
        """There is nothing to plan: tasks are queued by staff, or by a patient's call."""

    def check(self, dial: Row, now: datetime) -> Verdict[Assignment]:
        order = order_of(dial)
        try:
            cleared = self._orders.clear(order)
        except DialError as error:
            result = results.not_dialled(str(error), dial["result"])
            changes = {"state": QueueState.CANCELLED, "result": result}
            return GiveUp(changes, self._staff_item(dial | changes))
        history = self._history(dial)
        if (opens := self.may_call_from(now, history)) > now:
            return Postpone(opens)
        confirmed = (dial["result"] or {}).get("confirmed", {})

        def assignment(call_id: str) -> Assignment:
            return Assignment(
                call_id=call_id,
                dial_id=dial["id"],
                task=cleared.task,
                target=cleared.target,
                number=dial["number"],
                office=order.office,
                desk=order.desk,
                staff=cleared.staff,
                patient_id=dial["patient_id"],
                patient=cleared.patient.name if cleared.patient else None,
                facts=cleared.facts,
                history=history,
                confirmed={name: told for name, told in confirmed.items() if name != RIGHT_OFFICE},
                leaves_message=not any(call["left_message"] for call in dial["calls"]),
            )

        return DialNow(assignment)

    def may_call_from(self, now: datetime, history: NumberHistory) -> datetime:
        """The next time within our calling hours, and within theirs too if the two ever overlap."""
        ours = self._calendar(self._settings.outbound.hours)
        both = next_open(now, ours, self._calendar(history.hours))
        return both or next_open(now, ours) or now + timedelta(days=1)

    def _calendar(self, hours: Mapping[Any, str]) -> ClinicSettings:
        """Those opening hours, in the clinic's time zone and with its holidays."""
        return self._settings.clinic.model_copy(update={"hours": hours})

    def _history(self, dial: Row) -> NumberHistory:
        return NumberHistory(**self.queue.number(dial["number"])["memory"])

    def settlement(self, dial: Row, record: Row | None, now: datetime) -> Settlement:
        outcome, report = _read_record(dial, record)
        history = self._history(dial)
        route_was_stale = report.route == [] and dial["task"] in history.routes
        price = self._settings.outbound.price_per_minute
        entry = results.call_entry(record["id"] if record else None, outcome, report, price)
        entry["counts"] = not (route_was_stale or report.reason == EndReason.INTERRUPTED)
        calls = [*dial["calls"], entry]
        task = self._orders.script.tasks.task.get(dial["task"])
        result = results.result(outcome, report, calls, dial["result"], task)
        changes: Row = {"calls": calls, "result": result}
        if record:
            self._learn(history, report, datetime.fromisoformat(record["started_at"]))

        def update_number(connection: Connection) -> None:
            change_number(connection, dial["number"], memory=history.model_dump(mode="json"))
            if report.reason == EndReason.DO_NOT_CALL:
                change_number(connection, dial["number"], blocked_by="their own request")
                audit.record(connection, "clinicline", "blocked a number for", dial["id"])

        staff_took_the_call = report.reason == EndReason.REACHED_A_PERSON
        return Settlement(
            changes,
            retry_after=self._retry_after(calls, route_was_stale=route_was_stale),
            staff_item=None if staff_took_the_call else self._staff_item(dial | changes),
            other_writes=update_number,
        )

    def _retry_after(self, calls: list[Row], *, route_was_stale: bool) -> timedelta | None:
        limits = self._settings.outbound
        last = calls[-1]
        attempts = sum(call["counts"] for call in calls)
        if attempts >= limits.attempts or len(calls) >= limits.attempts + _EXTRA_CALLS:
            return None
        is_retried = last["outcome"] in _RETRIED and last["reason"] not in _NEVER_RETRIED
        was_misrouted = route_was_stale and last["outcome"] == OutboundOutcome.WRONG_OFFICE
        if not (is_retried or was_misrouted):
            return None
        if not last["counts"]:
            return _UNCOUNTED_RETRY_AFTER
        return timedelta(minutes=limits.retry_minutes * attempts)

    def _learn(self, history: NumberHistory, report: OutboundReport, called_at: datetime) -> None:
        items = self._orders.script.tasks.item
        if report.route:
            history.routes[report.task] = report.route
        elif report.route is not None:
            history.routes.pop(report.task, None)
        for name, value in report.confirmed.items():
            if name in items and items[name].remember:
                history.answers[name] = value
        if report.hours:
            history.hours = report.hours
        if report.waited_s is not None:
            history.hold_s = [*history.hold_s, report.waited_s][-_HOLD_TIMES_KEPT:]
            # Someone answered, so hours that say otherwise were misheard, or are in another zone.
            if not self._calendar(history.hours).is_open(called_at):
                history.hours = {}
        if report.in_band is not None:
            history.in_band = report.in_band

    def _staff_item(self, dial: Row) -> Row:
        patient = self._orders.practice.patient(dial["patient_id"]) if dial["patient_id"] else None
        task = self._orders.script.tasks.task.get(dial["task"])
        item = results.queue_item(dial, task.about if task else dial["task"])
        return item | {"patient": patient.name if patient else None}
