"""What came of a care call, and what follows from that."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import takewhile

from sqlalchemy import Connection

from clinicline.daemon.care import pickup_stats
from clinicline.daemon.practice.interface import Patient, Practice
from clinicline.daemon.settings.content.care import NAMED, CareScript
from clinicline.daemon.settings.snapshot import Snapshot
from clinicline.daemon.store import care_calls
from clinicline.daemon.store.care_calls import CALLING, DONE, PAUSED, REMINDER
from clinicline.daemon.store.consents import consents_of, withdraw, withdrawer
from clinicline.daemon.store.items import Urgency, enqueue, item_id
from clinicline.daemon.store.queries import Row
from clinicline.daemon.store.store import Store

_CLAIM_LAPSES = timedelta(minutes=2)
_RETRIES_AFTER = timedelta(hours=2)
_REMINDER_TRIES = 2
_OF_A_REMINDER = {"visit_confirmed": "confirmed", "rescheduled": "moved", "cancelled": "cancelled"}
# Each ends the tries: its title, and the next step.
_FOR_THE_NURSE = {
    "wrong_number": (
        "A care call reached a wrong number",
        "Its consent is withdrawn. Find the right number.",
    ),
    "away": (
        "A patient may be in hospital or in care",
        "Check-ins are paused. Find out where they are.",
    ),
    "died": (
        "A patient may have died",
        "All calls have stopped. Confirm it, and update the record.",
    ),
}
_CUT_SHORT_CALLS = 3
_CUT_SHORT = (
    f"{_CUT_SHORT_CALLS} check-ins running were cut short",
    "Their questions are going unanswered. Call them, and ask why.",
)


def _keeps_hanging_up(calls: Sequence[Row]) -> bool:
    """Newest first. True on every third one."""
    reached = (c for c in calls if c["purpose"] != REMINDER and c["result"] in pickup_stats.REACHED)
    run = list(takewhile(lambda call: call["result"] == "unfinished", reached))
    return bool(run) and run[0] is calls[0] and not len(run) % _CUT_SHORT_CALLS


def nurse_task(
    call: Row, patient: Patient | None, title: str, next_step: str, *, today: bool = False
) -> Row:
    return {
        "id": item_id(call["id"], "care", title),
        "call_id": call["id"],
        "kind": "task",
        "reason": "care_call",
        "title": title,
        "urgency": Urgency.today if today else Urgency.routine,
        "for_nurse": True,
        "patient_id": patient and patient.id,
        "patient": patient and patient.name,
        "details": {"fields": {"next_step": next_step, "called": call["number"]}},
    }


def result_of(planned: Row, record: Row | None, script: CareScript, names: Sequence[str]) -> str:
    if not record or record["outcome"] in ("interrupted", "no_answer"):
        return str(record["outcome"]) if record else "interrupted"
    events = [event["type"] for event in record["events"]]
    told: str = ((record["state"] or {}).get("care_call") or {}).get("result", "")
    if "verified" not in events:
        # Triage may have taken the turn in which that was said.
        heard = [
            script.cues(line["text"], names)
            for line in record["transcript"]
            if line["speaker"] == "caller"
        ]
        heard = [cues for cues in heard if "of_kin" not in cues or NAMED in cues]
        told = told or next((name for name in _FOR_THE_NURSE for cues in heard if name in cues), "")
        return told or ("transferred" if record["outcome"].endswith("_transfer") else "hung_up")
    if planned["purpose"] == REMINDER and told in ("", "finished", "unfinished"):
        changes = [_OF_A_REMINDER[kind] for kind in events if kind in _OF_A_REMINDER]
        told = changes[-1] if changes else "asked_staff" if "request" in events else ""
    return told or ("transferred" if record["outcome"].endswith("_transfer") else "unfinished")


def _seconds(record: Row | None) -> int:
    """With the agent: from the answer until a person is rung."""
    events, lines = (record["events"], record["transcript"]) if record else ([], [])
    began = next((event["at"] for event in events if event["type"] == "answered"), 0)
    rung = [event["at"] for event in events if event["type"] in ("dial", "handoff")]
    last = max((each["at"] for each in (*events, *lines)), default=0)
    return round(max(0, min([*rung, last]) - began)) if lines else 0


class CareResults:
    def __init__(self, store: Store, practice: Practice, snapshot: Snapshot) -> None:
        self._store = store
        self._practice = practice
        self._settings = snapshot.settings
        self._script = snapshot.script.care

    def settle(self, now: datetime) -> None:
        for call, record in self._store.care.ended(now - _CLAIM_LAPSES):
            patient = self._practice.patient(call["patient_id"])
            result = result_of(call, record, self._script, patient.given_names if patient else ())
            ended = {"state": DONE, "result": result, "seconds": _seconds(record)}
            earlier = [c for c in self._store.care.of(call["patient_id"]) if c["state"] == DONE]
            with self._store.engine.begin() as connection:
                if care_calls.change_call(connection, call["id"], CALLING, **ended):
                    self._follow(connection, call | ended, patient, now)
                    if _keeps_hanging_up([call | ended, *earlier]):
                        enqueue(connection, nurse_task(call, patient, *_CUT_SHORT))

    def _follow(
        self, connection: Connection, call: Row, patient: Patient | None, now: datetime
    ) -> None:
        result = call["result"]
        is_reminder = call["purpose"] == REMINDER
        if result in _FOR_THE_NURSE:
            self._stop(connection, call, now)
            enqueue(connection, nurse_task(call, patient, *_FOR_THE_NURSE[result], today=True))
        elif result in pickup_stats.REACHED or (is_reminder and result == "voicemail"):
            return
        elif call["attempt"] < (_REMINDER_TRIES if is_reminder else self._settings.care.tries):
            again = {key: call[key] for key in ("patient_id", "purpose", "visit", "number")}
            again |= {"attempt": call["attempt"] + 1, "due_at": now + _RETRIES_AFTER}
            care_calls.plan_call(connection, again)
        elif not is_reminder:
            title = f"Not reached on {call['attempt']} care calls running"
            step = f"The last ended as {result.replace('_', ' ')}. Call them or their caregiver."
            enqueue(connection, nurse_task(call, patient, title, step, today=True))

    def _stop(self, connection: Connection, call: Row, now: datetime) -> None:
        patient_id = call["patient_id"]
        result = call["result"]
        theirs = consents_of(connection, [patient_id], "")
        ended = {"died": theirs, "wrong_number": consents_of(connection, [], call["number"])}
        today = self._settings.clinic.local_time(now).date()
        withdraw(connection, ended.get(result, ()), withdrawer(result), today, call["id"])
        if result != "wrong_number":
            why = _FOR_THE_NURSE[result][0].lower()
            care_calls.change_enrolment(
                connection, patient_id, status=PAUSED, why=why, changed_by="clinicline"
            )
