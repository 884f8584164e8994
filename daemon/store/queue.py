"""Reads the staff's work queue, and locks an item so that two people cannot both change it."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, case, func, select, true, update

from clinicline.daemon.store.engines import writing
from clinicline.daemon.store.items import Urgency, close_item, enqueue
from clinicline.daemon.store.queries import Queries, Row, rows
from clinicline.daemon.store.tables import ALERTS, CALL_INDEX, HANDOFFS, ITEMS

_IS_OPEN = ITEMS.c.closed_at.is_(None)
_QUEUE = case((ITEMS.c.queue != "", ITEMS.c.queue), (ITEMS.c.for_nurse, "nurse"), else_="staff")
_COLUMNS = [_QUEUE.label("queue") if column is ITEMS.c.queue else column for column in ITEMS.c]
_WITH_CAUTION = select(*_COLUMNS, CALL_INDEX.c.caution).select_from(
    ITEMS.outerjoin(CALL_INDEX, CALL_INDEX.c.call_id == ITEMS.c.call_id)
)


@dataclass
class Held:
    """A queue item that is held under the write lock."""

    connection: Connection
    item: Row

    def change(self, **values: Any) -> None:
        this = update(ITEMS).where(ITEMS.c.id == self.item["id"])
        self.connection.execute(this.values(changed_at=datetime.now(UTC), **values))
        self.item = self.item | values

    def acknowledge(self, by: str) -> None:
        """Acknowledges the alert or request that the item stands for."""
        table = HANDOFFS if self.item["kind"] == "request" else ALERTS
        values = {"acknowledged_at": datetime.now(UTC), "acknowledged_by": by}
        this = (table.c.id == self.item["id"]) & table.c.acknowledged_at.is_(None)
        self.connection.execute(update(table).where(this).values(values))

    def close(self, by: str, resolution: str) -> None:
        close_item(self.connection, self.item["id"], by, resolution)
        self.acknowledge(by)


def _visible(clinical: bool) -> ColumnElement[bool]:
    return true() if clinical else ~ITEMS.c.for_nurse


class Queue(Queries):
    def add(self, item: Row) -> None:
        with writing(self.engine, item["call_id"]) as connection:
            enqueue(connection, item)

    @contextlib.contextmanager
    def holding(self, item_id: str) -> Iterator[Held | None]:
        with self.engine.begin() as connection:
            found = rows(connection, _WITH_CAUTION.where(ITEMS.c.id == item_id))
            yield Held(connection, found[0]) if found else None

    def item(self, item_id: str) -> Row | None:
        return self._row(_WITH_CAUTION.where(ITEMS.c.id == item_id))

    def of_call(self, call_id: str, *, clinical: bool = True) -> list[Row]:
        theirs = _WITH_CAUTION.where(ITEMS.c.call_id == call_id, _visible(clinical))
        return self._rows(theirs.order_by(ITEMS.c.urgency, ITEMS.c.raised_at))

    def open(
        self,
        *,
        clinical: bool,
        limit: int,
        skip: int = 0,
        queue: str = "",
        alarms_too: bool = False,
    ) -> list[Row]:
        """By urgency, and then by patient, beginning with the one who has waited longest.

        With `alarms_too`, a choice of `queue` hides no emergency or urgent item.
        """
        whose = func.coalesce(ITEMS.c.patient_id, ITEMS.c.call_id)
        since = func.min(ITEMS.c.waiting_since).over(partition_by=(ITEMS.c.urgency, whose))
        order = (ITEMS.c.urgency, since, whose, ITEMS.c.raised_at, ITEMS.c.id)
        page = select(ITEMS.c.id).where(_IS_OPEN, _visible(clinical)).order_by(*order)
        if queue and alarms_too:
            page = page.where(_QUEUE.in_([queue]) | (ITEMS.c.urgency <= Urgency.urgent))
        elif queue:
            page = page.where(_QUEUE.in_([queue]))
        ids = [row["id"] for row in self._rows(page.limit(limit).offset(skip))]
        items = self._rows(_WITH_CAUTION.where(ITEMS.c.id.in_(ids)))
        return sorted(items, key=lambda item: ids.index(item["id"]))

    def names(self, *, clinical: bool) -> dict[str, int]:
        """Each queue that has open items, and how many."""
        named = select(_QUEUE.label("name")).where(_IS_OPEN, _visible(clinical)).subquery()
        counts = select(named.c.name, func.count().label("open")).group_by(named.c.name)
        return {row["name"]: row["open"] for row in self._rows(counts.order_by(named.c.name))}

    def of_patient(self, patient_id: str) -> list[Row]:
        theirs = _WITH_CAUTION.where(ITEMS.c.patient_id == patient_id, _IS_OPEN)
        return self._rows(theirs.order_by(ITEMS.c.urgency, ITEMS.c.raised_at))

    def trends(self, patient_id: str) -> list[Row]:
        """Open or not, newest first."""
        theirs = select(ITEMS).where(ITEMS.c.patient_id == patient_id, ITEMS.c.kind == "flag")
        found = self._rows(theirs.order_by(ITEMS.c.raised_at.desc()))
        return [item for item in found if item["details"].get("trend")]

    def counts(self, *, clinical: bool) -> Row:
        sounds = (ITEMS.c.urgency <= Urgency.urgent) & ITEMS.c.claimed_by.is_(None)
        counts = select(func.count().label("open"), func.count().filter(sounds).label("sounding"))
        return self._rows(counts.where(_IS_OPEN, _visible(clinical)))[0]

    def version(self) -> object:
        """A value that changes when the open queue does.

        The time alone would not do: nodes' clocks differ, and commits land out of order.
        """
        latest = select(func.max(ITEMS.c.changed_at)).scalar_subquery().correlate(None)
        parts = latest, func.count(), func.count(ITEMS.c.claimed_by), func.sum(ITEMS.c.version)
        labelled = (part.label(f"part{number}") for number, part in enumerate(parts))
        return list(self._rows(select(*labelled).where(_IS_OPEN))[0].values())

    def unacknowledged(self, most_escalations: int) -> list[Row]:
        waiting = _IS_OPEN & ITEMS.c.claimed_by.is_(None) & (ITEMS.c.urgency <= Urgency.urgent)
        columns = ITEMS.c["id", "urgency", "waiting_since", "escalated_at"]
        return self._rows(select(*columns).where(waiting, ITEMS.c.escalations < most_escalations))

    def _listed(self, query: Select[Any], clinical: bool, limit: int) -> list[Row]:
        return self._rows(query.where(_visible(clinical)).order_by(ITEMS.c.raised_at).limit(limit))

    def requests(self, start: datetime, end: datetime, *, clinical: bool, limit: int) -> list[Row]:
        made = (ITEMS.c.kind == "request") & ITEMS.c.raised_at.between(start, end)
        return self._listed(_WITH_CAUTION.where(made), clinical, limit)

    def call_backs(self, *, clinical: bool, limit: int) -> list[Row]:
        owed = _IS_OPEN & ITEMS.c.kind.in_(("urgent", "call_back"))
        return self._listed(_WITH_CAUTION.where(owed), clinical, limit)
