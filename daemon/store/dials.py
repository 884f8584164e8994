"""The queue of outbound tasks (a row is a "dial"), and what is known of each number they call."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, func, insert, select, update

from clinicline.daemon.records.types import new_id
from clinicline.daemon.store.call_queue import UNFINISHED, CallQueue, QueueState
from clinicline.daemon.store.queries import Row
from clinicline.daemon.store.tables import DIALS, NUMBERS

_NEWEST_FIRST = select(DIALS).order_by(DIALS.c.created_at.desc(), DIALS.c.id)


def change_number(connection: Connection, number: str, **values: Any) -> None:
    this = update(NUMBERS).where(NUMBERS.c.number == number)
    if not connection.execute(this.values(**values)).rowcount:
        connection.execute(insert(NUMBERS).values({"number": number, "memory": {}} | values))


class Dials(CallQueue):
    """One row holds all the attempts at a task, and each attempt has a new call id."""

    _table = DIALS
    _call_id = DIALS.c.current_call
    # A task that a patient on the line may be waiting for comes first.
    _priority = (DIALS.c.for_call.is_(None), DIALS.c.due_at, DIALS.c.id)
    _batch_size = 50

    def _update(self, connection: Connection, condition: ColumnElement[bool], values: Row) -> bool:
        return super()._update(connection, condition, values | {"changed_at": datetime.now(UTC)})

    def _claim_values(self, now: datetime) -> Row:
        return {"current_call": new_id()}

    def finish(self, connection: Connection, row: Row, changes: Row) -> bool:
        return super().finish(connection, row, changes | {"current_call": None})

    def requeue(self, connection: Connection, row: Row, due_at: datetime) -> None:
        waiting = {"state": QueueState.WAITING, "due_at": due_at}
        self._update(connection, self._is(row["id"], QueueState.DONE), waiting)

    def add(self, dials: Sequence[Row]) -> None:
        """Add all of them or none. A task whose id is already taken is left as it is.

        If only part of a sheet were queued, importing it again would ring those offices twice.
        A sheet's length is limited, so the transaction is short.
        """
        now = datetime.now(UTC)
        defaults = {
            "state": QueueState.WAITING,
            "created_at": now,
            "changed_at": now,
            "due_at": now,
            "calls": [],
        }
        known = select(DIALS.c.id).where(DIALS.c.id.in_([dial["id"] for dial in dials]))
        with self.engine.begin() as connection:
            taken = set(connection.scalars(known))
            if new := [defaults | dial for dial in dials if dial["id"] not in taken]:
                connection.execute(insert(DIALS), new)

    def cancel(self, dial_id: str) -> bool:
        """False if the task is not waiting."""
        with self.engine.begin() as connection:
            return self.change_waiting(connection, dial_id, {"state": QueueState.CANCELLED})

    def latest(self, limit: int | None, skip: int = 0, since: datetime | None = None) -> list[Row]:
        latest = _NEWEST_FIRST
        if since:
            latest = latest.where(DIALS.c.created_at >= since)
        return self._rows(latest.limit(limit).offset(skip))

    def unfinished(self) -> list[Row]:
        return self._rows(_NEWEST_FIRST.where(DIALS.c.state.in_(UNFINISHED)))

    def for_call(self, call_id: str) -> list[Row]:
        """The tasks that a patient's call gave rise to."""
        return self._rows(_NEWEST_FIRST.where(DIALS.c.for_call == call_id))

    def waiting(self) -> int:
        count = select(func.count().label("all")).where(DIALS.c.state == QueueState.WAITING)
        return int(self._rows(count)[0]["all"])

    def version(self) -> object:
        """A value that changes whenever a task does."""
        return self._rows(select(func.max(DIALS.c.changed_at).label("at")))[0]["at"]

    def number(self, number: str) -> Row:
        unknown: Row = {"number": number, "memory": {}, "blocked_by": None}
        return self._row(select(NUMBERS).where(NUMBERS.c.number == number)) or unknown

    def numbers(self) -> list[Row]:
        return self._rows(select(NUMBERS).order_by(NUMBERS.c.number))

    def set_number(self, number: str, **values: Any) -> None:
        with self.engine.begin() as connection:
            change_number(connection, number, **values)
