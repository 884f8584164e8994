"""Deletes calls and patients, for retention or on request, so that nothing of them is left."""

import contextlib
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import CompoundSelect, Connection, Select, delete, insert, select, union

from clinicline.daemon.store import audit, bulk, tables
from clinicline.daemon.store.call_queue import QueueState
from clinicline.daemon.store.engines import is_shared, reading
from clinicline.daemon.store.outbox import PENDING
from clinicline.daemon.store.queries import Queries
from clinicline.daemon.store.tables import (
    ACTIONS,
    APPOINTMENTS,
    CALLS,
    DIALS,
    ERASED,
    ITEMS,
    WAITLIST,
    WAITLIST_OFFERS,
)

# Found by their columns, so that a new table cannot be overlooked.
_EVERY = tables.METADATA.sorted_tables
OF_A_CALL = [table for table in _EVERY if "call_id" in table.c and table is not ERASED]
OF_A_PATIENT = [table for table in _EVERY if "patient_id" in table.c and table not in OF_A_CALL]
# A call has rows in a dozen tables, and some of them are large.
CALLS_PER_BATCH = 50
ROWS_PER_BATCH = 500
_SCRUB_TRIES = 5


def delete_calls(connection: Connection, ids: Collection[str]) -> None:
    keys = select(ACTIONS.c.key).where(ACTIONS.c.call_id.in_(ids))
    connection.execute(delete(tables.DELIVERIES).where(tables.DELIVERIES.c.key.in_(keys)))
    for table in OF_A_CALL:
        connection.execute(delete(table).where(table.c.call_id.in_(ids)))
    connection.execute(delete(CALLS).where(CALLS.c.id.in_(ids)))
    known = set(connection.scalars(select(ERASED).where(ERASED.c.call_id.in_(ids))))
    if new := [{"call_id": call_id} for call_id in set(ids) - known]:
        connection.execute(insert(ERASED), new)


def delete_patient(connection: Connection, patient_id: str) -> None:
    for table in OF_A_PATIENT:
        connection.execute(delete(table).where(table.c.patient_id == patient_id))
    connection.execute(delete(tables.PATIENTS).where(tables.PATIENTS.c.id == patient_id))


def _with_open_items(connection: Connection, ids: Collection[str]) -> set[str]:
    items = select(*ITEMS.c["call_id", "closed_at"]).where(ITEMS.c.call_id.in_(ids))
    return {item.call_id for item in connection.execute(items) if not item.closed_at}


def _finished_with(connection: Connection, ids: Collection[str]) -> set[str]:
    actions = select(*ACTIONS.c["call_id", "state"]).where(ACTIONS.c.call_id.in_(ids))
    unsent = {action.call_id for action in connection.execute(actions) if action.state == PENDING}
    # A wait-list entry's texts and items are filed under the call in which it was made.
    live = select(WAITLIST.c.joined_in).where(WAITLIST.c.ended_at.is_(None))
    waiting = set(connection.scalars(live.where(WAITLIST.c.joined_in.in_(ids))))
    return set(ids) - unsent - waiting - _with_open_items(connection, ids)


class Erasure(Queries):
    """Finds what is due with no lock held. Each step of a generator is one short transaction."""

    def _batches(self, ids: Select[Any] | CompoundSelect[Any], most: int) -> Iterator[list[str]]:
        with reading(self.engine) as connection:
            return bulk.batches(connection.scalars(ids).all(), most)

    def expire(self, before: datetime) -> Iterator[int]:
        """Yields how many calls each step deleted. One that somebody must still act on stays."""
        for ids in self._batches(
            select(CALLS.c.id).where(CALLS.c.ended_at < before), CALLS_PER_BATCH
        ):
            with self.engine.begin() as connection:
                gone = _finished_with(connection, ids)
                delete_calls(connection, gone)
            yield len(gone)
        past = APPOINTMENTS.c.ends_at < before.replace(tzinfo=None)
        for ids in self._batches(select(APPOINTMENTS.c.id).where(past), ROWS_PER_BATCH):
            with self.engine.begin() as connection:
                connection.execute(delete(APPOINTMENTS).where(APPOINTMENTS.c.id.in_(ids), past))
            yield 0
        over = select(DIALS.c.id).where(
            DIALS.c.state.in_((QueueState.DONE, QueueState.CANCELLED)), DIALS.c.changed_at < before
        )
        for ids in self._batches(over, ROWS_PER_BATCH):
            with self.engine.begin() as connection:
                # A task that was never dialled has its id in place of a call's.
                gone = set(ids) - _with_open_items(connection, ids)
                connection.execute(delete(ITEMS).where(ITEMS.c.call_id.in_(gone)))
                connection.execute(delete(DIALS).where(DIALS.c.id.in_(gone)))
            yield 0
        ended = select(WAITLIST.c.id).where(WAITLIST.c.ended_at < before)
        for ids in self._batches(ended, ROWS_PER_BATCH):
            with self.engine.begin() as connection:
                theirs = WAITLIST_OFFERS.c.entry_id.in_(ids)
                connection.execute(delete(WAITLIST_OFFERS).where(theirs))
                connection.execute(delete(WAITLIST).where(WAITLIST.c.id.in_(ids)))
            yield 0

    def erase_again(self) -> Iterator[None]:
        """A listener that was still reading a call may have written after it was erased."""
        left = union(
            *(select(t.c.call_id).where(t.c.call_id.in_(select(ERASED))) for t in OF_A_CALL)
        )
        for ids in self._batches(left, CALLS_PER_BATCH):
            with self.engine.begin() as connection:
                delete_calls(connection, ids)
            yield

    def erase(self, patient_id: str, calls: Sequence[str], by: str) -> Iterator[list[str]]:
        """Yields the calls that each step deleted. The patient goes last, so it can be rerun."""
        *earlier, last = list(bulk.batches(calls, CALLS_PER_BATCH)) or [[]]
        for ids in earlier:
            with self.engine.begin() as connection:
                delete_calls(connection, ids)
                audit.record(connection, by, "erased calls of", patient_id, " ".join(ids))
            yield ids
            bulk.give_way(self.engine)
        with self.engine.begin() as connection:
            delete_calls(connection, last)
            delete_patient(connection, patient_id)
            audit.record(connection, by, "erased a patient", patient_id, " ".join(calls))
        yield last

    def erased(self, ids: list[str]) -> set[str]:
        found = self._rows(select(ERASED).where(ERASED.c.call_id.in_(ids)))
        return {row["call_id"] for row in found}

    def awaited(self) -> set[str]:
        """The calls whose evidence a nurse may yet want to hear."""
        found = self._rows(select(ITEMS.c.call_id).where(ITEMS.c.closed_at.is_(None)))
        return {row["call_id"] for row in found}

    def scrub(self) -> bool:
        """Empties SQLite's write-ahead log, which keeps deleted pages. False if it is in use."""
        if is_shared(self.engine):
            return True
        with contextlib.closing(self.engine.raw_connection()) as connection:
            connection.detach()
            cursor = connection.cursor()
            cursor.execute("PRAGMA busy_timeout = 50")
            for _ in range(_SCRUB_TRIES):
                # Emptying the log shuts writers out. Copying it first, which is slow, does not.
                cursor.execute("PRAGMA wal_checkpoint(PASSIVE)")
                is_busy, pages, copied = cursor.fetchall()[0]
                if not is_busy and copied == pages:
                    cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
                    if not cursor.fetchall()[0][0]:
                        return True
                bulk.give_way(self.engine)
        return False
