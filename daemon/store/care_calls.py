"""Who is enrolled, and each call to a patient, from when it is planned until it has ended."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, delete, insert, select, update

from clinicline.daemon.records.types import new_id
from clinicline.daemon.store.bulk import in_turns
from clinicline.daemon.store.queries import Queries, Row
from clinicline.daemon.store.tables import CALLS, CARE_CALLS, ENROLMENTS, VOICE_CONSENTS

WAITING = "waiting"
CALLING = "calling"
DONE = "done"
ACTIVE = "active"
PAUSED = "paused"
ENDED = "ended"
CHECK_IN = "check_in"
REMINDER = "reminder"
_LOOKED_AT = 25
_PLANNED_AT_ONCE = 200
_PLANNED_A_TURN = 50
_HISTORY = 60
_IS_OPEN = CARE_CALLS.c.state.in_((WAITING, CALLING))
_HAS_CONSENT = (
    select(VOICE_CONSENTS)
    .where(VOICE_CONSENTS.c.patient_id == ENROLMENTS.c.patient_id)
    .where(VOICE_CONSENTS.c.number == ENROLMENTS.c.number, VOICE_CONSENTS.c.withdrawn_on.is_(None))
    .exists()
)


def plan_call(connection: Connection, call: Row) -> None:
    """Unless one for the same purpose is planned, by this node or another."""
    same = [CARE_CALLS.c[key] == call.get(key, "") for key in ("patient_id", "purpose", "visit")]
    if not connection.scalar(select(CARE_CALLS.c.id).where(_IS_OPEN, *same).limit(1)):
        fresh = {"id": new_id(), "state": WAITING, "attempt": 1}
        connection.execute(insert(CARE_CALLS).values(fresh | call))


def unplan(connection: Connection, patient_id: str, purpose: str) -> None:
    theirs = (CARE_CALLS.c.patient_id == patient_id) & (CARE_CALLS.c.purpose == purpose)
    # Asked for those that wait, SQLite may go through every patient's by the index on state.
    waits = CARE_CALLS.c.state.not_in((CALLING, DONE))
    connection.execute(delete(CARE_CALLS).where(theirs, waits))


def change_call(connection: Connection, call_id: str, was: str, **values: Any) -> bool:
    this = update(CARE_CALLS).where(CARE_CALLS.c.id == call_id, CARE_CALLS.c.state == was)
    return bool(connection.execute(this.values(**values)).rowcount)


def change_enrolment(connection: Connection, patient_id: str, **values: Any) -> bool:
    """The next check-in is planned afresh."""
    unplan(connection, patient_id, CHECK_IN)
    this = update(ENROLMENTS).where(ENROLMENTS.c.patient_id == patient_id)
    return bool(connection.execute(this.values(**values)).rowcount)


class CareCalls(Queries):
    def enrolment(self, patient_id: str) -> Row | None:
        return self._row(select(ENROLMENTS).where(ENROLMENTS.c.patient_id == patient_id))

    def planned(self, call_id: str) -> Row | None:
        return self._row(select(CARE_CALLS).where(CARE_CALLS.c.id == call_id))

    def enrolments(self, limit: int | None = None, skip: int = 0) -> list[Row]:
        every = select(ENROLMENTS, _HAS_CONSENT.label("may_call"))
        ordered = every.order_by(ENROLMENTS.c.status, ENROLMENTS.c.patient_id)
        return self._rows(ordered.limit(limit).offset(skip))

    def unplanned(self) -> list[Row]:
        """Those who may be rung, and have no check-in coming."""
        planned = select(CARE_CALLS.c.patient_id).where(_IS_OPEN, CARE_CALLS.c.purpose == CHECK_IN)
        may = ENROLMENTS.c.status == ACTIVE, ENROLMENTS.c.consent_on.is_not(None), _HAS_CONSENT
        found = select(ENROLMENTS).where(*may, ENROLMENTS.c.patient_id.not_in(planned))
        return self._rows(found.limit(_PLANNED_AT_ONCE))

    def reminded(self, since: datetime) -> set[tuple[str, str]]:
        """Each patient, and the start of a visit that has had a reminder planned."""
        calls = select(*CARE_CALLS.c["patient_id", "visit"]).where(CARE_CALLS.c.due_at > since)
        found = self._rows(calls.where(CARE_CALLS.c.purpose == REMINDER))
        return {(row["patient_id"], row["visit"]) for row in found}

    def plan(self, calls: Iterable[Row]) -> None:
        for some in in_turns(self.engine, calls, _PLANNED_A_TURN):
            with self.engine.begin() as connection:
                for call in some:
                    plan_call(connection, call)

    def due(self, now: datetime) -> list[Row]:
        """A reminder first, because it cannot wait for another day."""
        due = select(CARE_CALLS).where(CARE_CALLS.c.state == WAITING, CARE_CALLS.c.due_at <= now)
        order = CARE_CALLS.c.purpose != REMINDER, CARE_CALLS.c.due_at, CARE_CALLS.c.patient_id
        return self._rows(due.order_by(*order).limit(_LOOKED_AT))

    def of(self, patient_id: str) -> list[Row]:
        """The latest, newest first, with those that are planned."""
        theirs = select(CARE_CALLS).where(CARE_CALLS.c.patient_id == patient_id)
        return self._rows(theirs.order_by(CARE_CALLS.c.due_at.desc()).limit(_HISTORY))

    def placed(self, patient_id: str, number: str, since: datetime) -> list[Row]:
        """To that patient or that number."""
        either = (CARE_CALLS.c.patient_id == patient_id) | (CARE_CALLS.c.number == number)
        return self._rows(select(CARE_CALLS).where(either, CARE_CALLS.c.placed_at > since))

    def reminders(self, limit: int) -> list[Row]:
        latest = select(CARE_CALLS).where(
            CARE_CALLS.c.purpose == REMINDER, CARE_CALLS.c.state == DONE
        )
        return self._rows(latest.order_by(CARE_CALLS.c.placed_at.desc().nulls_last()).limit(limit))

    def change(self, call_id: str, was: str, **values: Any) -> bool:
        with self.engine.begin() as connection:
            return change_call(connection, call_id, was, **values)

    def drop(self, call_id: str) -> None:
        this = (CARE_CALLS.c.id == call_id) & (CARE_CALLS.c.state == WAITING)
        with self.engine.begin() as connection:
            connection.execute(delete(CARE_CALLS).where(this))

    def ended(self, placed_before: datetime) -> list[tuple[Row, Row | None]]:
        """Each that has ended, with its record, or that never began."""
        both = CARE_CALLS.outerjoin(CALLS, CALLS.c.id == CARE_CALLS.c.id)
        lapsed = CALLS.c.id.is_(None) & (CARE_CALLS.c.placed_at < placed_before)
        over = select(CARE_CALLS).select_from(both).where(CARE_CALLS.c.state == CALLING)
        calls = self._rows(over.where(CALLS.c.ended_at.is_not(None) | lapsed).limit(_LOOKED_AT))
        return [(call, self._row(select(CALLS).where(CALLS.c.id == call["id"]))) for call in calls]
