"""Reads a care call's result from its record, and words the tasks that a nurse may get. No I/O."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from clinicline.daemon.care import pickup_stats
from clinicline.daemon.practice.interface import Patient
from clinicline.daemon.settings.content.care import NAMED, CareScript
from clinicline.daemon.store.care_calls import CarePurpose, CareResult
from clinicline.daemon.store.items import Urgency, item_id
from clinicline.daemon.store.queries import Row


@dataclass(frozen=True)
class TaskText:
    title: str
    next_step: str


# The results after which a patient is not rung again until a nurse has looked into it.
STOPS_CALLS: dict[str, TaskText] = {
    CareResult.WRONG_NUMBER: TaskText(
        "A care call reached a wrong number", "Its consent is withdrawn. Find the right number."
    ),
    CareResult.AWAY: TaskText(
        "A patient may be in hospital or in care", "Check-ins are paused. Find out where they are."
    ),
    CareResult.DIED: TaskText(
        "A patient may have died", "All calls have stopped. Confirm it, and update the record."
    ),
}
_REMINDER_RESULT_BY_EVENT = {
    "visit_confirmed": CareResult.CONFIRMED,
    "rescheduled": CareResult.MOVED,
    "cancelled": CareResult.CANCELLED,
}
# In order of weight: a patient may decline the slot, and then book another.
_OPENING_RESULT_BY_EVENT = {
    "booked": CareResult.BOOKED,
    "rescheduled": CareResult.MOVED,
    "opening_declined": CareResult.DECLINED,
    "request": CareResult.ASKED_STAFF,
}
_SAYS_LITTLE = ("", CareResult.FINISHED, CareResult.UNFINISHED)
_CUT_SHORT_CALLS = 3


def result_of(call: Row, record: Row | None, script: CareScript, names: Sequence[str]) -> str:
    """`call` is the queued row, and `names` are the patient's given names."""
    if not record:
        return CareResult.INTERRUPTED
    outcome: str = record["outcome"]
    if outcome in (CareResult.INTERRUPTED, CareResult.NO_ANSWER):
        return outcome
    events = [event["type"] for event in record["events"]]
    is_verified = "verified" in events
    result: str = ((record["state"] or {}).get("care_call") or {}).get("result", "")
    if not is_verified:
        result = result or _stop_in_transcript(record["transcript"], script, names)
    elif call["purpose"] == CarePurpose.REMINDER and result in _SAYS_LITTLE:
        result = _reminder_result(events)
    elif call["purpose"] == CarePurpose.OPENING and result in _SAYS_LITTLE:
        result = _opening_result(events) or result
    if result:
        return result
    if outcome.endswith("_transfer"):
        return CareResult.TRANSFERRED
    return CareResult.UNFINISHED if is_verified else CareResult.HUNG_UP


def _stop_in_transcript(transcript: list[Row], script: CareScript, names: Sequence[str]) -> str:
    """A reason to stop calling that the dialogue missed, because triage took that turn."""
    heard = [script.cues(line["text"], names) for line in transcript if line["speaker"] == "caller"]
    about_the_patient = [cues for cues in heard if "of_kin" not in cues or NAMED in cues]
    for result in STOPS_CALLS:
        if any(result in cues for cues in about_the_patient):
            return result
    return ""


def _reminder_result(events: list[str]) -> str:
    for event in reversed(events):
        if event in _REMINDER_RESULT_BY_EVENT:
            return _REMINDER_RESULT_BY_EVENT[event]
    return CareResult.ASKED_STAFF if "request" in events else ""


def _opening_result(events: list[str]) -> str:
    return next((result for e, result in _OPENING_RESULT_BY_EVENT.items() if e in events), "")


def assistant_seconds(record: Row | None) -> int:
    """How long the patient spent with the assistant: from the answer until a person is rung."""
    if not record or not record["transcript"]:
        return 0
    events = record["events"]
    answered_at = next((event["at"] for event in events if event["type"] == "answered"), 0)
    transfers_at = [event["at"] for event in events if event["type"] in ("dial", "handoff")]
    last_at = max(entry["at"] for entry in [*events, *record["transcript"]])
    return round(max(0, min([*transfers_at, last_at]) - answered_at))


def keeps_hanging_up(call: Row, earlier: Sequence[Row]) -> bool:
    """True on every third unfinished check-in in a row. `earlier` is newest first."""
    if call["purpose"] != CarePurpose.CHECK_IN or call["result"] != CareResult.UNFINISHED:
        return False
    reached = (
        other["result"]
        for other in earlier
        if other["purpose"] == CarePurpose.CHECK_IN and other["result"] in pickup_stats.REACHED
    )
    in_a_row = 1 + len(list(takewhile(lambda result: result == CareResult.UNFINISHED, reached)))
    return in_a_row % _CUT_SHORT_CALLS == 0


def _nurse_task(call: Row, patient: Patient | None, text: TaskText, urgency: Urgency) -> Row:
    return {
        "id": item_id(call["id"], "care", text.title),
        "call_id": call["id"],
        "kind": "task",
        "reason": "care_call",
        "title": text.title,
        "urgency": urgency,
        "for_nurse": True,
        "patient_id": patient.id if patient else None,
        "patient": patient.name if patient else None,
        "details": {"fields": {"next_step": text.next_step, "called": call["number"]}},
    }


def not_placed_task(call: Row, patient: Patient | None, why: str) -> Row:
    text = TaskText("A care call could not be placed", why)
    return _nurse_task(call, patient, text, Urgency.routine)


def not_reached_task(call: Row, patient: Patient | None) -> Row:
    text = TaskText(
        f"Not reached on {call['attempt']} care calls running",
        f"The last ended as {call['result'].replace('_', ' ')}. Call them or their caregiver.",
    )
    return _nurse_task(call, patient, text, Urgency.today)


def calls_stopped_task(call: Row, patient: Patient | None) -> Row:
    return _nurse_task(call, patient, STOPS_CALLS[call["result"]], Urgency.today)


def cut_short_task(call: Row, patient: Patient | None) -> Row:
    text = TaskText(
        f"{_CUT_SHORT_CALLS} check-ins running were cut short",
        "Their questions are going unanswered. Call them, and ask why.",
    )
    return _nurse_task(call, patient, text, Urgency.routine)
