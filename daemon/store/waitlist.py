"""The wait-list: who wants a time that comes free, and which times each has been offered."""

from collections import defaultdict
from collections.abc import Collection
from datetime import UTC, date, datetime
from enum import StrEnum, auto

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, update

from clinicline.daemon.store import audit
from clinicline.daemon.store.call_queue import QueueState
from clinicline.daemon.store.items import close_item
from clinicline.daemon.store.queries import Queries, Row, rows
from clinicline.daemon.store.tables import CARE_CALLS, ITEMS, WAITLIST, WAITLIST_OFFERS

MAX_ENTRIES = 500
# An offer's result is its call's, or its entry's ending, or one of these.
LAPSED = "lapsed"
HANDLED = "handled"  # staff have closed its item
_IS_LIVE = WAITLIST.c.ended_at.is_(None)
_IS_OPEN = WAITLIST_OFFERS.c.result.is_(None)


class Way(StrEnum):
    """How an offer is made."""

    CALL = auto()
    TEXT = auto()
    STAFF = auto()


class Ending(StrEnum):
    """Why an entry has left the list."""

    BOOKED = auto()
    DAYS_PASSED = auto()
    VISIT_GONE = auto()  # the one that it would replace
    OFFERS_USED = auto()
    REPLACED = auto()  # by a later entry
    REMOVED = auto()  # by staff
    NO_CONTACT = auto()  # the patient, or the number, must not be rung or texted


def close_offer(connection: Connection, offer_id: str, result: str) -> str | None:
    """Returns the id of its entry, if the offer was open."""
    this = (WAITLIST_OFFERS.c.id == offer_id) & _IS_OPEN
    entry_id: str | None = connection.scalar(select(WAITLIST_OFFERS.c.entry_id).where(this))
    connection.execute(update(WAITLIST_OFFERS).where(this).values(result=result))
    return entry_id


def _withdraw_offer(connection: Connection, offer: Row, result: str) -> None:
    if offer["way"] != Way.CALL:
        close_offer(connection, offer["id"], result)
        return
    its_call = CARE_CALLS.c.id == offer["id"]
    state = connection.scalar(select(CARE_CALLS.c.state).where(its_call))
    if state in (None, QueueState.WAITING):
        # The patient never heard of it, so it does not count as one of their offers.
        connection.execute(delete(CARE_CALLS).where(its_call))
        connection.execute(delete(WAITLIST_OFFERS).where(WAITLIST_OFFERS.c.id == offer["id"]))
    elif state != QueueState.CALLING:
        close_offer(connection, offer["id"], result)


def _end(connection: Connection, which: ColumnElement[bool], why: Ending) -> int:
    ids = connection.scalars(select(WAITLIST.c.id).where(_IS_LIVE, which)).all()
    ended = {"ended_at": datetime.now(UTC), "ended_because": why}
    connection.execute(update(WAITLIST).where(WAITLIST.c.id.in_(ids)).values(ended))
    theirs = select(WAITLIST_OFFERS).where(WAITLIST_OFFERS.c.entry_id.in_(ids))
    for offer in rows(connection, theirs):
        if not offer["result"]:
            _withdraw_offer(connection, offer, why)
        # Staff still owe the last offer's call, though the entry has had all that it may.
        if offer["way"] == Way.STAFF and why is not Ending.OFFERS_USED:
            close_item(connection, offer["id"], "clinicline", "dismissed")
    return len(ids)


def end_entry(connection: Connection, entry_id: str, why: Ending) -> bool:
    return bool(_end(connection, WAITLIST.c.id == entry_id, why))


def end_contact(connection: Connection, patients: Collection[str], number: str) -> int:
    """Ends the entries of those patients, and of everyone at that number."""
    either = WAITLIST.c.patient_id.in_(patients) | (WAITLIST.c.number == number)
    return _end(connection, either, Ending.NO_CONTACT)


def is_live(connection: Connection, entry_id: str) -> bool:
    return bool(connection.scalar(select(WAITLIST.c.id).where(WAITLIST.c.id == entry_id, _IS_LIVE)))


def open_offers(connection: Connection) -> list[Row]:
    return rows(connection, select(WAITLIST_OFFERS).where(_IS_OPEN))


def add_offer(connection: Connection, offer: Row) -> None:
    connection.execute(insert(WAITLIST_OFFERS).values(offer))


class Waitlist(Queries):
    def add(self, entry: Row) -> bool:
        """False if the list is full. An id that is known already changes nothing."""
        same = [WAITLIST.c[key] == entry[key] for key in ("patient_id", "visit_type")]
        with self.engine.begin() as connection:
            if connection.scalar(select(WAITLIST.c.id).where(WAITLIST.c.id == entry["id"])):
                return True
            _end(connection, same[0] & same[1], Ending.REPLACED)
            if (connection.scalar(select(func.count()).where(_IS_LIVE)) or 0) >= MAX_ENTRIES:
                return False
            connection.execute(insert(WAITLIST).values(joined_at=datetime.now(UTC), **entry))
        return True

    def _entries(self, which: ColumnElement[bool]) -> list[Row]:
        theirs = select(WAITLIST_OFFERS).join(WAITLIST, WAITLIST.c.id == WAITLIST_OFFERS.c.entry_id)
        offers = defaultdict(list)
        for offer in self._rows(theirs.where(which).order_by(WAITLIST_OFFERS.c.offered_at)):
            offers[offer["entry_id"]].append(offer)
        found = select(WAITLIST).where(which).order_by(WAITLIST.c.joined_at, WAITLIST.c.id)
        return [entry | {"offers": offers[entry["id"]]} for entry in self._rows(found)]

    def live(self) -> list[Row]:
        """Oldest first, each with its `offers`."""
        return self._entries(_IS_LIVE)

    def every(self) -> list[Row]:
        return self._entries(WAITLIST.c.id.is_not(None))

    def entry(self, entry_id: str) -> Row | None:
        return next(iter(self._entries(WAITLIST.c.id == entry_id)), None)

    def open_offers(self) -> list[Row]:
        return self._rows(select(WAITLIST_OFFERS).where(_IS_OPEN))

    def open_offer(self, offer_id: str) -> Row | None:
        return self._row(select(WAITLIST_OFFERS).where(WAITLIST_OFFERS.c.id == offer_id, _IS_OPEN))

    def note_look(self, entry_id: str, now: datetime) -> None:
        with self.engine.begin() as connection:
            this = update(WAITLIST).where(WAITLIST.c.id == entry_id)
            connection.execute(this.values(looked_at=now))

    def end(self, entry_id: str, why: Ending) -> None:
        with self.engine.begin() as connection:
            end_entry(connection, entry_id, why)

    def withdraw_offer(self, offer_id: str) -> None:
        with self.engine.begin() as connection:
            this = select(WAITLIST_OFFERS).where(WAITLIST_OFFERS.c.id == offer_id, _IS_OPEN)
            for offer in rows(connection, this):
                _withdraw_offer(connection, offer, LAPSED)

    def expire(self, now: datetime, today: date) -> None:
        """Closes the offers that are over, and ends the entries whose days have passed."""
        overdue = select(WAITLIST_OFFERS.c.id).where(_IS_OPEN, WAITLIST_OFFERS.c.open_until <= now)
        for offer in self._rows(overdue):
            self.withdraw_offer(offer["id"])
        closed = select(ITEMS).where(
            ITEMS.c.id == WAITLIST_OFFERS.c.id, ITEMS.c.closed_at.is_not(None)
        )
        for offer in self._rows(select(WAITLIST_OFFERS.c.id).where(_IS_OPEN, closed.exists())):
            with self.engine.begin() as connection:
                close_offer(connection, offer["id"], HANDLED)
        for entry in self._rows(select(WAITLIST.c.id).where(_IS_LIVE, WAITLIST.c.last_day < today)):
            self.end(entry["id"], Ending.DAYS_PASSED)

    def remove(self, entry_id: str, by: str) -> bool:
        """False if no such entry is on the list."""
        with self.engine.begin() as connection:
            if not end_entry(connection, entry_id, Ending.REMOVED):
                return False
            audit.record(connection, by, "removed from the wait-list", entry_id)
        return True
