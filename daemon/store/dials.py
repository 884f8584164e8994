"""The queue of calls to place, and what is known of each number."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, func, insert, select, update

from clinicline.daemon.records.types import new_id
from clinicline.daemon.store.queries import Queries, Row
from clinicline.daemon.store.tables import CALLS, DIALS, NUMBERS

WAITING = "waiting"
CALLING = "calling"
DONE = "done"
CANCELLED = "cancelled"
_LOOKED_AT = 50


def change_dial(
    connection: Connection, dial_id: str, was: str, on_call: str | None = None, **values: Any
) -> bool:
    """False if it is no longer in the state that it was, or on that call."""
    this = update(DIALS).where(DIALS.c.id == dial_id, DIALS.c.state == was)
    this = this.where(DIALS.c.current_call.is_not_distinct_from(on_call))
    return bool(connection.execute(this.values(changed_at=datetime.now(UTC), **values)).rowcount)


def change_number(connection: Connection, number: str, **values: Any) -> None:
    this = update(NUMBERS).where(NUMBERS.c.number == number)
    if not connection.execute(this.values(**values)).rowcount:
        connection.execute(insert(NUMBERS).values({"number": number, "memory": {}} | values))


class Dials(Queries):
    def add(self, dials: Sequence[Row]) -> None:
        """All or none. One whose id is taken is left as it is.

        A sheet's length is limited so that this is brief. If part of one were queued, and done,
        running it again would ring those offices twice.
        """
        now = datetime.now(UTC)
        fresh = {"state": WAITING, "created_at": now, "changed_at": now, "due_at": now, "calls": []}
        known = select(DIALS.c.id).where(DIALS.c.id.in_([dial["id"] for dial in dials]))
        with self.engine.begin() as connection:
            taken = set(connection.scalars(known))
            if new := [fresh | dial for dial in dials if dial["id"] not in taken]:
                connection.execute(insert(DIALS), new)

    def _where(
        self, *conditions: ColumnElement[bool], limit: int | None, skip: int = 0
    ) -> list[Row]:
        newest = select(DIALS).order_by(DIALS.c.created_at.desc(), DIALS.c.id)
        return self._rows(newest.where(*conditions).limit(limit).offset(skip))

    def get(self, dial_id: str) -> Row | None:
        return self._row(select(DIALS).where(DIALS.c.id == dial_id))

    def latest(self, limit: int | None, skip: int = 0, since: datetime | None = None) -> list[Row]:
        return self._where(*[DIALS.c.created_at >= since] if since else [], limit=limit, skip=skip)

    def unfinished(self) -> list[Row]:
        return self._where(DIALS.c.state.in_((WAITING, CALLING)), limit=None)

    def for_call(self, call_id: str) -> list[Row]:
        return self._where(DIALS.c.for_call == call_id, limit=None)

    def waiting(self) -> int:
        count = select(func.count().label("all")).where(DIALS.c.state == WAITING)
        return int(self._rows(count)[0]["all"])

    def version(self) -> object:
        return self._rows(select(func.max(DIALS.c.changed_at).label("at")))[0]["at"]

    def due(self, now: datetime) -> list[Row]:
        """One that a patient on the line may be waiting for comes first."""
        due = select(DIALS).where(DIALS.c.state == WAITING, DIALS.c.due_at <= now)
        order = DIALS.c.for_call.is_(None), DIALS.c.due_at, DIALS.c.id
        return self._rows(due.order_by(*order).limit(_LOOKED_AT))

    def change(self, dial_id: str, was: str, **values: Any) -> bool:
        with self.engine.begin() as connection:
            return change_dial(connection, dial_id, was, **values)

    def claim(self, dial_id: str, now: datetime) -> str | None:
        """The id for its call. None if another node has it."""
        call_id = new_id()
        taken = self.change(dial_id, WAITING, state=CALLING, current_call=call_id, due_at=now)
        return call_id if taken else None

    def ended(self, claimed_before: datetime) -> list[tuple[Row, Row | None]]:
        """Each task whose call has ended, with that call, or whose call never began."""
        both = DIALS.outerjoin(CALLS, CALLS.c.id == DIALS.c.current_call)
        lapsed = CALLS.c.id.is_(None) & (DIALS.c.due_at < claimed_before)
        over = select(DIALS).select_from(both).where(DIALS.c.state == CALLING)
        dials = self._rows(over.where(CALLS.c.ended_at.is_not(None) | lapsed).limit(_LOOKED_AT))
        return [(d, self._row(select(CALLS).where(CALLS.c.id == d["current_call"]))) for d in dials]

    def number(self, number: str) -> Row:
        unknown: Row = {"number": number, "memory": {}, "blocked_by": None}
        return self._row(select(NUMBERS).where(NUMBERS.c.number == number)) or unknown

    def numbers(self) -> list[Row]:
        return self._rows(select(NUMBERS).order_by(NUMBERS.c.number))

    def set_number(self, number: str, **values: Any) -> None:
        with self.engine.begin() as connection:
            change_number(connection, number, **values)
