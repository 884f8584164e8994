"""Enrolments in care management, and the queue of care calls to patients."""

from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum, auto
from typing import Any

from sqlalchemy import Connection, Select, delete, insert, select, update

from clinicline.daemon.records.types import new_id
from clinicline.daemon.store.bulk import write_batches
from clinicline.daemon.store.call_queue import UNFINISHED, CallQueue, QueueState
from clinicline.daemon.store.queries import Row, rows
from clinicline.daemon.store.tables import CARE_CALLS, ENROLMENTS, VOICE_CONSENTS


class EnrolmentStatus(StrEnum):
    ACTIVE = auto()
    PAUSED = auto()
    ENDED = auto()


class CarePurpose(StrEnum):
    CHECK_IN = auto()
    REMINDER = auto()
    OPENING = auto()  # offers a freed slot to a patient on the wait-list


class CareResult(StrEnum):
    """The values of a call's `result` that something depends on. The dialogue may give others."""

    FINISHED = auto()
    UNFINISHED = auto()
    CONFIRMED = auto()
    BOOKED = auto()
    DECLINED = auto()
    MOVED = auto()
    CANCELLED = auto()
    ASKED_STAFF = auto()
    TRANSFERRED = auto()
    OPTED_OUT = auto()
    HUNG_UP = auto()
    NOT_VERIFIED = auto()
    WRONG_NUMBER = auto()
    AWAY = auto()  # in hospital or in care
    DIED = auto()
    VOICEMAIL = auto()
    NO_ANSWER = auto()
    INTERRUPTED = auto()
    NOT_PLACED = auto()


_MOST_PLANNED_AT_ONCE = 200
_PLANNED_PER_TRANSACTION = 50
_HISTORY_LENGTH = 60
_IS_UNFINISHED = CARE_CALLS.c.state.in_(UNFINISHED)
_HAS_CONSENT = (
    select(VOICE_CONSENTS)
    .where(VOICE_CONSENTS.c.patient_id == ENROLMENTS.c.patient_id)
    .where(VOICE_CONSENTS.c.number == ENROLMENTS.c.number, VOICE_CONSENTS.c.withdrawn_on.is_(None))
    .exists()
)


def plan_call(connection: Connection, call: Row) -> None:
    """Queue a call, unless this node or another has already queued one for the same purpose."""
    same = [CARE_CALLS.c[key] == call.get(key, "") for key in ("patient_id", "purpose", "visit")]
    if not connection.scalar(select(CARE_CALLS.c.id).where(_IS_UNFINISHED, *same).limit(1)):
        defaults = {"id": new_id(), "state": QueueState.WAITING, "attempt": 1}
        connection.execute(insert(CARE_CALLS).values(defaults | call))


def unplan(connection: Connection, patient_id: str, purpose: CarePurpose) -> None:
    theirs = (CARE_CALLS.c.patient_id == patient_id) & (CARE_CALLS.c.purpose == purpose)
    # Given `state = 'waiting'`, SQLite may use the index on state and scan every patient's calls.
    is_waiting = CARE_CALLS.c.state.not_in((QueueState.CALLING, QueueState.DONE))
    connection.execute(delete(CARE_CALLS).where(theirs, is_waiting))


def change_enrolment(connection: Connection, patient_id: str, **values: Any) -> bool:
    """Also drops the waiting check-in, so that it is planned again on the new terms."""
    unplan(connection, patient_id, CarePurpose.CHECK_IN)
    this = update(ENROLMENTS).where(ENROLMENTS.c.patient_id == patient_id)
    return bool(connection.execute(this.values(**values)).rowcount)


def _placed(patient_id: str, number: str, since: datetime) -> Select[Any]:
    either = (CARE_CALLS.c.patient_id == patient_id) | (CARE_CALLS.c.number == number)
    return select(CARE_CALLS).where(either, CARE_CALLS.c.placed_at > since)


def count_placed(connection: Connection, patient_id: str, number: str, since: datetime) -> int:
    """How many calls `CareCalls.placed` finds, counted within a transaction."""
    return len(rows(connection, _placed(patient_id, number, since)))


class CareCalls(CallQueue):
    """Each attempt has a row of its own, whose id is also the id of its call."""

    _table = CARE_CALLS
    _call_id = CARE_CALLS.c.id
    # A check-in comes last, because only it can wait for another day.
    _priority = (
        CARE_CALLS.c.purpose == CarePurpose.CHECK_IN,
        CARE_CALLS.c.due_at,
        CARE_CALLS.c.patient_id,
    )
    _batch_size = 25

    def _claim_values(self, now: datetime) -> Row:
        return {"placed_at": now}

    def requeue(self, connection: Connection, row: Row, due_at: datetime) -> None:
        call = {key: row[key] for key in ("patient_id", "purpose", "visit", "number")}
        plan_call(connection, call | {"attempt": row["attempt"] + 1, "due_at": due_at})

    def enrolment(self, patient_id: str) -> Row | None:
        return self._row(select(ENROLMENTS).where(ENROLMENTS.c.patient_id == patient_id))

    def enrolments(self, limit: int | None = None, skip: int = 0) -> list[Row]:
        every = select(ENROLMENTS, _HAS_CONSENT.label("may_call"))
        ordered = every.order_by(ENROLMENTS.c.status, ENROLMENTS.c.patient_id)
        return self._rows(ordered.limit(limit).offset(skip))

    def unplanned(self) -> list[Row]:
        """The enrolments of patients who may be rung and have no check-in queued."""
        planned = select(CARE_CALLS.c.patient_id).where(
            _IS_UNFINISHED, CARE_CALLS.c.purpose == CarePurpose.CHECK_IN
        )
        found = select(ENROLMENTS).where(
            ENROLMENTS.c.status == EnrolmentStatus.ACTIVE,
            ENROLMENTS.c.consent_on.is_not(None),
            _HAS_CONSENT,
            ENROLMENTS.c.patient_id.not_in(planned),
        )
        return self._rows(found.limit(_MOST_PLANNED_AT_ONCE))

    def reminded(self, since: datetime) -> set[tuple[str, str]]:
        """The patient and the start time of each visit that has had a reminder planned."""
        found = select(CARE_CALLS.c.patient_id, CARE_CALLS.c.visit).where(
            CARE_CALLS.c.due_at > since, CARE_CALLS.c.purpose == CarePurpose.REMINDER
        )
        return {(row["patient_id"], row["visit"]) for row in self._rows(found)}

    def plan(self, calls: Iterable[Row]) -> None:
        for batch in write_batches(self.engine, calls, _PLANNED_PER_TRANSACTION):
            with self.engine.begin() as connection:
                for call in batch:
                    plan_call(connection, call)

    def of(self, patient_id: str) -> list[Row]:
        """A patient's planned and latest calls, newest first."""
        theirs = select(CARE_CALLS).where(CARE_CALLS.c.patient_id == patient_id)
        return self._rows(theirs.order_by(CARE_CALLS.c.due_at.desc()).limit(_HISTORY_LENGTH))

    def placed(self, patient_id: str, number: str, since: datetime) -> list[Row]:
        """The calls placed since then to that patient or to that number."""
        return self._rows(_placed(patient_id, number, since))

    def reminders(self, limit: int) -> list[Row]:
        latest = select(CARE_CALLS).where(
            CARE_CALLS.c.purpose == CarePurpose.REMINDER, CARE_CALLS.c.state == QueueState.DONE
        )
        return self._rows(latest.order_by(CARE_CALLS.c.placed_at.desc().nulls_last()).limit(limit))
