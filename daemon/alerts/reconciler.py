"""Brings the database and a line process's ledger of alerts into agreement."""

import contextlib
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from sqlalchemy import ColumnElement, Table, false, select, update
from sqlalchemy.exc import DataError, SQLAlchemyError

from clinicline.daemon.alerts.ledger import (
    RESERVE,
    STALE_AFTER,
    Ledger,
    LedgerEntry,
    LedgerReply,
    LedgerReport,
    Taken,
    is_accepted,
)
from clinicline.daemon.records.types import AlertRecord, HandoffRecord
from clinicline.daemon.runtime.reserve import Reserve
from clinicline.daemon.store import audit
from clinicline.daemon.store.engines import writing
from clinicline.daemon.store.nodes import SILENT_S, Nodes
from clinicline.daemon.store.queries import Queries, Row
from clinicline.daemon.store.store import Store
from clinicline.daemon.store.tables import ALERTS, CALL_INDEX, CALLS, HANDOFFS

_EMERGENCIES_AT_ONCE = 50


@dataclass(frozen=True)
class _OpenRow:
    """A row that some line must post or ring about."""

    table: Table
    id: str
    revision: int
    is_emergency: bool
    is_unposted: bool
    age: timedelta
    node: str | None  # that took its call


class Reconciler(Queries):
    def __init__(self, store: Store, *, posts: bool) -> None:
        super().__init__(store.engine)
        self.unposted_alerts: set[str] = set()  # in the store, as last read
        self._store = store
        self._posts = posts

    def reconcile(self, report: LedgerReport, *, trusts_silence: bool = False) -> LedgerReply:
        """`trusts_silence` is whether a node that has not been heard from may be taken for dead."""
        stored = set()
        # What is acknowledged can still be read while the database cannot be written.
        with contextlib.suppress(SQLAlchemyError):
            for entry in report.changed:
                try:
                    self._save(entry)
                except DataError:
                    continue
                stored.add(entry.record.id)
        open_rows = self._open_rows()
        self.unposted_alerts = {
            row.id for row in open_rows if row.table is ALERTS and row.is_unposted
        }
        own = self._store.node
        alive = set(Nodes(self.engine).alive()) if own else set()
        ours = [open_row for open_row in open_rows if open_row.node not in alive - {own}]
        finished = report.held.keys() - {open_row.id for open_row in ours}
        if own:
            # One node takes over from a dead one. A new alert may be stored before its call.
            takes_over = trusts_silence and own == min(alive, default=None)
            ours = [
                open_row
                for open_row in ours
                if open_row.node == own or (takes_over and open_row.age.total_seconds() > SILENT_S)
            ]
        return LedgerReply(stored, finished, self._offers(ours, report))

    def _save(self, entry: LedgerEntry) -> None:
        """Takes the write lock only for what the store lacks."""
        record = entry.record
        table = ALERTS if isinstance(record, AlertRecord) else HANDOFFS
        state = select(*table.c["revision", "delivered_at", "acknowledged_at"])
        row = self._row(state.where(table.c.id == record.id)) or {}
        if row.get("revision", -1) < record.revision:
            self._store.save(record)
            row.pop("delivered_at", None)
        if entry.delivered_at and not row.get("delivered_at"):
            this = update(table).where(table.c.id == record.id, table.c.revision == record.revision)
            with writing(self.engine, record.call_id) as connection:
                connection.execute(this.values(delivered_at=entry.delivered_at))
        if entry.taken and not row.get("acknowledged_at"):
            self._acknowledge(record.id, entry.taken)

    def _acknowledge(self, alert_id: str, taken: Taken) -> None:
        """The item stays in the queue, because whoever took it has yet to read it."""
        this = update(ALERTS).where(ALERTS.c.id == alert_id, ALERTS.c.acknowledged_at.is_(None))
        with self._store.queue.holding(alert_id) as held:
            if not held:
                return
            acknowledged = this.values(acknowledged_at=taken.at, acknowledged_by=taken.by)
            if held.connection.execute(acknowledged).rowcount:
                details = held.item["details"] | {"taken_by_phone": taken.by}
                held.change(claimed_by=taken.by, details=details)
                audit.record(held.connection, taken.by, "acknowledged by phone", alert_id)

    def _open_rows(self) -> list[_OpenRow]:
        """Alerts first."""
        now = datetime.now(UTC)
        wanted: dict[Table, ColumnElement[bool]] = {
            ALERTS: (ALERTS.c.kind == "emergency") | self._is_unposted(ALERTS),
            HANDOFFS: (HANDOFFS.c.raised_at > now - STALE_AFTER) & self._is_unposted(HANDOFFS),
        }
        open_rows = []
        for table, condition in wanted.items():
            columns = table.c["id", "revision", "kind", "raised_at", "delivered_at"]
            joined = table.outerjoin(CALL_INDEX, CALL_INDEX.c.call_id == table.c.call_id)
            found = select(*columns, CALL_INDEX.c.node).select_from(joined)
            found = found.where(condition, table.c.acknowledged_at.is_(None))
            open_rows += [
                _OpenRow(
                    table,
                    row["id"],
                    row["revision"],
                    is_emergency=row["kind"] == "emergency",
                    is_unposted=self._posts and not row["delivered_at"],
                    age=now - datetime.fromisoformat(row["raised_at"]),
                    node=row["node"],
                )
                for row in self._rows(found.order_by(table.c.raised_at.desc()))
            ]
        return open_rows

    def _is_unposted(self, table: Table) -> ColumnElement[bool]:
        return table.c.delivered_at.is_(None) if self._posts else false()

    def _offers(self, open_rows: Collection[_OpenRow], report: LedgerReport) -> list[LedgerEntry]:
        """The entries that the line lacks, such as those of a typed call, an interrupted call,
        a dead node or an older release."""
        lacking = [
            open_row
            for open_row in open_rows
            if report.held.get(open_row.id, -1) < open_row.revision
            and (open_row.is_unposted or open_row.age < STALE_AFTER)
        ]
        emergencies = [open_row for open_row in lacking if open_row.is_emergency][
            :_EMERGENCIES_AT_ONCE
        ]
        others = [open_row for open_row in lacking if not open_row.is_emergency][: report.room]
        return [
            self._entry(open_row, row)
            for open_row in (*emergencies, *others)
            if (row := self._row(select(open_row.table).where(open_row.table.c.id == open_row.id)))
        ]

    def _entry(self, open_row: _OpenRow, row: Row) -> LedgerEntry:
        if open_row.table is HANDOFFS:
            return LedgerEntry(HandoffRecord.model_validate(row))
        delivered_at = datetime.fromisoformat(row["delivered_at"]) if row["delivered_at"] else None
        # Nobody is rung about what was left open long before this line knew of it.
        rings = open_row.is_emergency and open_row.age < STALE_AFTER
        if rings and (
            call := self._row(select(CALLS.c.events).where(CALLS.c.id == row["call_id"]))
        ):
            rings = not is_accepted(call["events"])
        return LedgerEntry(AlertRecord.model_validate(row), delivered_at=delivered_at, rings=rings)


def reconcile_reserve(store: Store, state: Path, *, posts: bool) -> None:
    """Stores the ledger that the last daemon left on disk. For commands, while none runs."""
    with contextlib.closing(Reserve(state / RESERVE)) as reserve:
        if not (lines := reserve.borrow()):
            return
        ledger = Ledger(lines, posts=posts)
        reconciler = Reconciler(store, posts=posts)
        version = ledger.version
        while (report := ledger.report()).changed:
            reply = reconciler.reconcile(report)
            ledger.apply(report, LedgerReply(reply.stored, reply.finished))
            if not reply.stored:
                break
        if ledger.version != version:
            reserve.write(entry.line for entry in ledger.entries)
