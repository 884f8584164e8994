"""The database's entry point.

Store saves and reads the calls, alerts and hand-offs that the line process reports. Its
attributes, such as `queue` and `outbox`, lead to the other tables.
"""

import re
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import ColumnElement, Engine, func, insert, select, update
from sqlalchemy.exc import DataError

from clinicline.daemon.records.spool import take_spooled
from clinicline.daemon.records.types import (
    RECORD,
    AlertRecord,
    CallRecord,
    Record,
    call_id_of,
    call_links,
    with_routing,
)
from clinicline.daemon.settings.schema import Settings
from clinicline.daemon.store.call_index import CallIndex, doubt_safety, index_call, mark_unread
from clinicline.daemon.store.care_calls import CareCalls
from clinicline.daemon.store.chart_writes import ChartWrites
from clinicline.daemon.store.consents import Consents
from clinicline.daemon.store.database import open_database
from clinicline.daemon.store.dials import Dials
from clinicline.daemon.store.engines import is_shared, writing
from clinicline.daemon.store.facts import Facts
from clinicline.daemon.store.items import close_item, enqueue_record
from clinicline.daemon.store.nodes import node_name
from clinicline.daemon.store.outbox import Outbox
from clinicline.daemon.store.queries import Queries, Row
from clinicline.daemon.store.queue import Queue
from clinicline.daemon.store.staff_time import StaffTime
from clinicline.daemon.store.tables import ALERTS, CALL_INDEX, CALLS, ERASED, HANDOFFS
from clinicline.daemon.store.timeline import Timeline
from clinicline.daemon.store.waitlist import Waitlist

_HANDLED = ("delivered_at", "acknowledged_at", "acknowledged_by")
_REVISED = ("revision", "words", "details")
_NUL = re.compile(r"(\\\\)|\\u0000")
_IS_OPEN = ALERTS.c.acknowledged_at.is_(None)


class Store(Queries):
    def __init__(self, state: Path, settings: Settings | None = None, engine: Engine | None = None):
        url = settings.store.url.get_secret_value() if settings else ""
        super().__init__(engine or open_database(state, url))
        self.node = node_name(state) if is_shared(self.engine) else None
        self._settings = settings
        self._state = state
        self.queue = Queue(self.engine)
        self.outbox = Outbox(self.engine)
        self.dials = Dials(self.engine)
        self.care = CareCalls(self.engine)
        self.consents = Consents(self.engine)
        self.waitlist = Waitlist(self.engine)
        self.time = StaffTime(self.engine)
        self.timeline = Timeline(self.engine)
        self.facts = Facts(self.engine)
        self.chart_writes = ChartWrites(self.engine)
        self.index = CallIndex(self.engine, self.node)

    def close(self) -> None:
        self.engine.dispose()

    def _links(self, call_id: str) -> dict[str, str | None] | None:
        if not (settings := self._settings):
            return None
        return call_links(settings.http.url, call_id, has_audio=settings.calls.record)

    def take_in_spool(self, most: int | None = None) -> None:
        take_spooled(self._state, self.save, (DataError,), most)

    def save(self, record: Record) -> None:
        """Saving a record again, or an older revision of it, changes nothing."""
        table = {"call": CALLS, "alert": ALERTS, "handoff": HANDOFFS}[record.record]
        # PostgreSQL cannot store a NUL.
        record = RECORD.validate_json(_NUL.sub(r"\1", record.model_dump_json()))
        values = record.model_dump(exclude={"record", "evidence"})
        if table is HANDOFFS:
            values["summary"]["links"] = self._links(values["call_id"])
        call_id = call_id_of(record)
        with writing(self.engine, call_id) as connection:
            if connection.scalar(select(ERASED).where(ERASED.c.call_id == call_id)):
                return
            if not connection.scalar(select(table.c.id).where(table.c.id == record.id)):
                connection.execute(insert(table).values(values))
            else:
                older = (table.c.id == record.id) & (table.c.revision < record.revision)
                if table is ALERTS:
                    # It is posted again, and keeps its clock and its acknowledgement.
                    values = {name: values[name] for name in _REVISED} | {"delivered_at": None}
                elif table is HANDOFFS:
                    # A corrected request is posted again, and is open again.
                    values |= dict.fromkeys(_HANDLED)
                if not connection.execute(update(table).where(older).values(values)).rowcount:
                    return
            if isinstance(record, CallRecord):
                index_call(connection, record, self.node)
            else:
                enqueue_record(connection, record)
                if record.kind == "emergency":
                    doubt_safety(connection, record.call_id)
                elif record.kind == "request" and record.summary.get("route"):
                    # Follow-up tells the route, and may have read the call's last revision.
                    mark_unread(connection, record.call_id)

    def close_interrupted(self, started_before: datetime, node: str | None = None) -> None:
        """Ends the calls that were up when a node died, and raises a call-back for each."""
        cut_off = CALLS.c.ended_at.is_(None) & (CALLS.c.started_at < started_before)
        if self.node:
            others = CALL_INDEX.c.node != (node or self.node)
            cut_off &= (
                ~select(CALL_INDEX).where(CALL_INDEX.c.call_id == CALLS.c.id, others).exists()
            )
        for call in self._rows(select(CALLS).where(cut_off, CALLS.c.direction != "out")):
            words = (line["text"] for line in call["transcript"] if line["speaker"] == "caller")
            self.save(
                AlertRecord(
                    id=call["id"],
                    call_id=call["id"],
                    kind="call_back",
                    reason="interrupted",
                    raised_at=datetime.now(UTC),
                    caller=call["caller"],
                    rule=call["rule"],
                    words=" ".join(words),
                )
            )
        with self.engine.begin() as connection:
            ended = {"ended_at": started_before, "outcome": "interrupted"}
            for call_id in connection.scalars(select(CALLS.c.id).where(cut_off)).all():
                mark_unread(connection, call_id)
            connection.execute(update(CALLS).where(cut_off).values(ended))

    def calls(self, limit: int | None) -> list[Row]:
        hidden = ("revision", "events", "transcript", "state")
        summary = (column for column in CALLS.c if column.name not in hidden)
        return self._rows(select(*summary).order_by(CALLS.c.started_at.desc()).limit(limit))

    def call(self, call_id: str) -> Row | None:
        shown = (column for column in CALLS.c if column.name != "revision")
        if not (call := self._row(select(*shown).where(CALLS.c.id == call_id))):
            return None
        alerts = select(ALERTS).where(ALERTS.c.call_id == call_id).order_by(ALERTS.c.raised_at)
        handoffs = self._handoffs(HANDOFFS.c.call_id == call_id)[::-1]
        return call | {"alerts": self._rows(alerts), "handoffs": handoffs}

    def _handoffs(self, condition: ColumnElement[bool]) -> list[Row]:
        rows = self._rows(select(HANDOFFS).where(condition).order_by(HANDOFFS.c.raised_at.desc()))
        summaries = [with_routing(row["kind"], row.pop("summary")) for row in rows]
        return [row | summary for row, summary in zip(rows, summaries, strict=True)]

    def requests(self, *, closed_too: bool = False) -> list[Row]:
        is_request = HANDOFFS.c.kind == "request"
        is_open = HANDOFFS.c.acknowledged_at.is_(None)
        return self._handoffs(is_request if closed_too else is_request & is_open)

    def open_request_count(self) -> int:
        is_open = (HANDOFFS.c.kind == "request") & HANDOFFS.c.acknowledged_at.is_(None)
        count: int = self._rows(select(func.count().label("open")).where(is_open))[0]["open"]
        return count

    def handoff(self, handoff_id: str) -> Row | None:
        return next(iter(self._handoffs(HANDOFFS.c.id == handoff_id)), None)

    def close_request(self, request_id: str, by: str) -> None:
        this = (HANDOFFS.c.id == request_id) & HANDOFFS.c.acknowledged_at.is_(None)
        closed = {"acknowledged_at": datetime.now(UTC), "acknowledged_by": by}
        with self.engine.begin() as connection:
            connection.execute(update(HANDOFFS).where(this).values(closed))
            close_item(connection, request_id, by, "done")

    def alerts(self, *, closed_too: bool = False) -> list[Row]:
        joined = ALERTS.outerjoin(CALL_INDEX, CALL_INDEX.c.call_id == ALERTS.c.call_id)
        every = select(ALERTS, CALL_INDEX.c.caution).select_from(joined)
        newest_first = every.order_by(ALERTS.c.raised_at.desc())
        return self._rows(newest_first if closed_too else newest_first.where(_IS_OPEN))

    def alert(self, alert_id: str) -> Row | None:
        return self._row(select(ALERTS).where(ALERTS.c.id == alert_id))

    def open_alert_counts(self) -> dict[str, int]:
        counts = select(ALERTS.c.kind, func.count().label("open")).group_by(ALERTS.c.kind)
        return {row["kind"]: row["open"] for row in self._rows(counts.where(_IS_OPEN))}

    def acknowledge(self, alert_id: str, by: str) -> None:
        """The first person to do so stays on record."""
        this = update(ALERTS).where((ALERTS.c.id == alert_id) & _IS_OPEN)
        with self.engine.begin() as connection:
            connection.execute(this.values(acknowledged_at=datetime.now(UTC), acknowledged_by=by))
            close_item(connection, alert_id, by, "done")
