"""The office's side of outbound calls: which is next, and what follows from one that has ended.

It works from the store alone, so a crash loses no task.
"""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from clinicline.daemon.outbound import results
from clinicline.daemon.outbound.actions import INTERRUPTED
from clinicline.daemon.outbound.assignment import Assignment, NumberHistory, OutboundReport
from clinicline.daemon.outbound.orders import Orders, order_of
from clinicline.daemon.records.types import OutboundOutcome
from clinicline.daemon.runtime.tasks import log_fault
from clinicline.daemon.settings.content.outbound import RIGHT_OFFICE
from clinicline.daemon.settings.hours import ClinicSettings, next_open
from clinicline.daemon.settings.outbound import DialError
from clinicline.daemon.store import audit
from clinicline.daemon.store.dials import (
    CALLING,
    CANCELLED,
    DONE,
    WAITING,
    change_dial,
    change_number,
)
from clinicline.daemon.store.items import enqueue
from clinicline.daemon.store.queries import Row

_CLAIM_LAPSES = timedelta(minutes=2)
_SOON = timedelta(seconds=15)
_SPARE_CALLS = 3  # for those that a restart or a moved option cut short
_HOLDS_KEPT = 5
_NEVER_RETRIED = ("fax", "out_of_service", "not_told", "no_progress", "told_by_the_tree")
_RETRIED = (
    OutboundOutcome.NO_ANSWER,
    OutboundOutcome.VOICEMAIL,
    OutboundOutcome.PHONE_TREE_ONLY,
    OutboundOutcome.INCOMPLETE,
)


def _reported(dial: Row, call: Row | None) -> tuple[OutboundOutcome, OutboundReport]:
    nothing = {"dial_id": dial["id"], "task": dial["task"], "stage": ""}
    report = OutboundReport(**((call and call["state"]) or {}).get("outbound", nothing))
    if call and call["outcome"] != INTERRUPTED:
        return OutboundOutcome(call["outcome"]), report
    return OutboundOutcome.INCOMPLETE, report.model_copy(update={"reason": INTERRUPTED})


class Dispatcher:
    def __init__(self, orders: Orders) -> None:
        self._orders = orders
        self._dials = orders.dials
        self._settings = orders.settings

    def next_dial(self, now: datetime) -> Assignment | None:
        for dial in self._dials.due(now):
            order = order_of(dial)
            try:
                cleared = self._orders.clear(order)
            except DialError as error:
                self._drop(dial, str(error))
                continue
            memory = NumberHistory(**self._dials.number(dial["number"])["memory"])
            if (opens := self.may_call_from(now, memory)) > now:
                self._dials.change(dial["id"], WAITING, due_at=opens)
            elif call_id := self._dials.claim(dial["id"], now):
                known = (dial["result"] or {}).get("confirmed", {})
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
                    memory=memory,
                    confirmed={
                        name: value for name, value in known.items() if name != RIGHT_OFFICE
                    },
                    leaves_message=not any(call["left_message"] for call in dial["calls"]),
                )
        return None

    def _within(self, hours: Mapping[Any, str]) -> ClinicSettings:
        return self._settings.clinic.model_copy(update={"hours": hours})

    def may_call_from(self, now: datetime, memory: NumberHistory) -> datetime:
        """Within the calling hours, and those of the far office unless the two never meet."""
        ours = self._within(self._settings.outbound.hours)
        both = next_open(now, ours, self._within(memory.hours))
        return both or next_open(now, ours) or now + timedelta(1)

    def _drop(self, dial: Row, why: str) -> None:
        result = results.not_dialled(why, dial["result"])
        item = self._for_staff(dial | {"result": result})
        with self._dials.engine.begin() as connection:
            if change_dial(connection, dial["id"], WAITING, state=CANCELLED, result=result):
                enqueue(connection, item)

    def settle(self, now: datetime) -> None:
        for dial, call in self._dials.ended(now - _CLAIM_LAPSES):
            try:
                self._settle(dial, call, now)
            except (ValueError, LookupError, TypeError) as error:
                # One record that cannot be read must not stop the office at every start.
                log_fault(f"settling outbound task {dial['id']}", error)
                self._settle(dial, None, now)

    def _settle(self, dial: Row, call: Row | None, now: datetime) -> None:
        outcome, report = _reported(dial, call)
        memory = NumberHistory(**self._dials.number(dial["number"])["memory"])
        was_misled = report.route == [] and dial["task"] in memory.routes
        price = self._settings.outbound.price_per_minute
        entry = results.call_entry(call["id"] if call else None, outcome, report, price)
        entry["counts"] = not (was_misled or report.reason == INTERRUPTED)
        calls = [*dial["calls"], entry]
        task = self._orders.script.tasks.task.get(dial["task"])
        result = results.result(outcome, report, calls, dial["result"], task)
        changes: Row = {"calls": calls, "result": result, "current_call": None, "state": DONE}
        if wait := self._retry_after(calls, was_misled=was_misled):
            changes |= {"state": WAITING, "due_at": now + wait}
        item = self._for_staff(dial | changes)
        if call:
            self._learn(memory, report, datetime.fromisoformat(call["started_at"]))
        with self._dials.engine.begin() as connection:
            if not change_dial(connection, dial["id"], CALLING, dial["current_call"], **changes):
                return
            change_number(connection, dial["number"], memory=memory.model_dump(mode="json"))
            if report.reason == "do_not_call":
                change_number(connection, dial["number"], blocked_by="their own request")
                audit.record(connection, "clinicline", "blocked a number for", dial["id"])
            if not wait and report.reason != "reached_a_person":
                enqueue(connection, item)

    def _retry_after(self, calls: list[Row], *, was_misled: bool) -> timedelta | None:
        limits = self._settings.outbound
        last = calls[-1]
        tries = sum(call["counts"] for call in calls)
        is_worth_it = last["outcome"] in _RETRIED and last["reason"] not in _NEVER_RETRIED
        is_worth_it |= was_misled and last["outcome"] == OutboundOutcome.WRONG_OFFICE
        if (
            not is_worth_it
            or tries >= limits.attempts
            or len(calls) >= limits.attempts + _SPARE_CALLS
        ):
            return None
        return timedelta(minutes=limits.retry_minutes * tries) if last["counts"] else _SOON

    def _learn(self, memory: NumberHistory, report: OutboundReport, called_at: datetime) -> None:
        items = self._orders.script.tasks.item
        if report.route:
            memory.routes[report.task] = report.route
        elif report.route is not None:
            memory.routes.pop(report.task, None)
        memory.answers |= {
            n: v for n, v in report.confirmed.items() if n in items and items[n].remember
        }
        memory.hours = report.hours or memory.hours
        if report.waited_s is not None:
            memory.hold_s = [*memory.hold_s, report.waited_s][-_HOLDS_KEPT:]
            # Someone answered, so hours that say otherwise were misheard, or are in another zone.
            memory.hours = memory.hours if self._within(memory.hours).is_open(called_at) else {}
        memory.in_band = memory.in_band if report.in_band is None else report.in_band

    def _for_staff(self, dial: Row) -> Row:
        patient = self._orders.practice.patient(dial["patient_id"]) if dial["patient_id"] else None
        task = self._orders.script.tasks.task.get(dial["task"])
        item = results.queue_item(dial, task.about if task else dial["task"])
        return item | {"patient": patient and patient.name}
