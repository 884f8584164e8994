"""The queries shared by the two tables of calls to place: outbound tasks and care calls.

Each change names the state that it expects the row to be in, and fails if the row has left that
state. That is why daemons that share a database never claim or settle the same row.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum, auto
from typing import Any, ClassVar

from sqlalchemy import Column, ColumnElement, Connection, Table, delete, select, update

from clinicline.daemon.store.queries import Queries, Row
from clinicline.daemon.store.tables import CALLS


class QueueState(StrEnum):
    WAITING = auto()
    CALLING = auto()  # claimed by a daemon. The row's `due_at` is then the time of the claim
    DONE = auto()
    CANCELLED = auto()


UNFINISHED = (QueueState.WAITING, QueueState.CALLING)


class CallQueue(Queries, ABC):
    """A table with `id`, `state` and `due_at` columns, whose rows are calls to place."""

    _table: ClassVar[Table]
    _call_id: ClassVar[Column[str]]  # names the record of a claimed row's call
    _priority: ClassVar[Sequence[ColumnElement[Any]]]  # the order in which due rows are tried
    _batch_size: ClassVar[int]

    @abstractmethod
    def _claim_values(self, now: datetime) -> Row:
        """What a claim sets, besides `state` and `due_at`."""

    @abstractmethod
    def requeue(self, connection: Connection, row: Row, due_at: datetime) -> None:
        """Queue another attempt at a row that has just been finished."""

    def _update(self, connection: Connection, condition: ColumnElement[bool], values: Row) -> bool:
        changed = connection.execute(update(self._table).where(condition).values(values))
        return bool(changed.rowcount)

    def _is(self, row_id: str, state: QueueState) -> ColumnElement[bool]:
        return (self._table.c.id == row_id) & (self._table.c.state == state)

    def get(self, row_id: str) -> Row | None:
        return self._row(select(self._table).where(self._table.c.id == row_id))

    def due(self, now: datetime) -> list[Row]:
        table = self._table
        due = select(table).where(table.c.state == QueueState.WAITING, table.c.due_at <= now)
        return self._rows(due.order_by(*self._priority).limit(self._batch_size))

    def change_waiting(self, connection: Connection, row_id: str, changes: Row) -> bool:
        """False if the row is no longer waiting."""
        return self._update(connection, self._is(row_id, QueueState.WAITING), changes)

    def delete_waiting(self, connection: Connection, row_id: str) -> None:
        connection.execute(delete(self._table).where(self._is(row_id, QueueState.WAITING)))

    def claim(self, connection: Connection, row: Row, now: datetime, changes: Row) -> str | None:
        """The id that the row's call must have, or None if the row is no longer waiting."""
        values = changes | self._claim_values(now) | {"state": QueueState.CALLING, "due_at": now}
        if not self.change_waiting(connection, row["id"], values):
            return None
        return str((row | values)[self._call_id.name])

    def ended(self, claimed_before: datetime) -> list[tuple[Row, Row | None]]:
        """Each claimed row whose call has ended, with the call's record.

        A row that was claimed before that time and still has no record comes with None.
        """
        table = self._table
        with_calls = table.outerjoin(CALLS, CALLS.c.id == self._call_id)
        claimed = select(table).select_from(with_calls).where(table.c.state == QueueState.CALLING)
        has_lapsed = CALLS.c.id.is_(None) & (table.c.due_at < claimed_before)
        ended = claimed.where(CALLS.c.ended_at.is_not(None) | has_lapsed)
        return [(row, self._record(row)) for row in self._rows(ended.limit(self._batch_size))]

    def _record(self, row: Row) -> Row | None:
        return self._row(select(CALLS).where(CALLS.c.id == row[self._call_id.name]))

    def finish(self, connection: Connection, row: Row, changes: Row) -> bool:
        """End the claim that the row was read with. False if another daemon has ended it."""
        same_call = self._call_id == row[self._call_id.name]
        same_claim = self._is(row["id"], QueueState.CALLING) & same_call
        return self._update(connection, same_claim, changes | {"state": QueueState.DONE})
