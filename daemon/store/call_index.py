"""The call index: finds live calls, calls to follow up, and calls that match a search.

It also stores the listeners' observations. A call is "unread" until follow-up has seen its latest
change, and its "caution" is the reason why a notice or voicemail about it may be unsafe.
"""

import re
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Engine, func, insert, select, update

from clinicline.daemon.records.types import ALERT_KINDS, CallRecord
from clinicline.daemon.store.engines import writing
from clinicline.daemon.store.queries import Queries, Row
from clinicline.daemon.store.tables import CALL_INDEX, CALLS, ITEMS, NODES, OBSERVATIONS

_MAX_WORDS = 8
_LISTED = (
    *CALLS.c["id", "caller", "started_at", "ended_at", "outcome", "transfer", "rule", "direction"],
    *CALL_INDEX.c["patient_id", "patient", "caution"],
)
_CAME_IN = CALLS.c.direction == "in"
_WITH_A_PATIENT = CALLS.c.direction != "out"
_INDEX_AND_CALLS = CALL_INDEX.join(CALLS, CALLS.c.id == CALL_INDEX.c.call_id)


def claimed_name(state: Row | None) -> str | None:
    """Whatever name an unverified caller has given."""
    if not state or (who := state.get("identity", {})).get("patient_id"):
        return None
    parts = (who, *state.get("open", ()), *state.get("finished", ()))
    fields = {
        name: stored["value"] for part in parts for name, stored in part.get("fields", {}).items()
    }
    return fields.get("name") or fields.get("full_name") or fields.get("caller_name")


def index_call(connection: Connection, call: CallRecord, node: str | None) -> None:
    who = (call.state or {}).get("identity", {})
    name = who.get("patient") or claimed_name(call.state)
    said = (line.text for line in call.transcript if line.speaker == "caller")
    patient = {"patient_id": who.get("patient_id"), "patient": name}
    known = filter(None, (call.id, call.caller, call.outcome, call.rule, *patient.values()))
    values = patient | {"words": " ".join((*known, *said)).lower(), "node": node}
    this = update(CALL_INDEX).where(CALL_INDEX.c.call_id == call.id)
    if not connection.execute(this.values(unread=CALL_INDEX.c.unread + 1, **values)).rowcount:
        new = {"call_id": call.id, "started_at": call.started_at, "unread": 1}
        connection.execute(insert(CALL_INDEX).values(new | values))
    if name:
        # An alert knows only the caller's number.
        alerts = (ITEMS.c.call_id == call.id) & ITEMS.c.kind.in_(ALERT_KINDS)
        stale = ITEMS.c.patient_id.is_(None) & (
            ITEMS.c.patient.is_distinct_from(name) | bool(patient["patient_id"])
        )
        unasked = ITEMS.c.details["identified_by"].as_string().is_(None)
        named = update(ITEMS).where(alerts & stale & unasked)
        connection.execute(named.values(changed_at=datetime.now(UTC), **patient))


def mark_unread(connection: Connection, call_id: str) -> None:
    this = update(CALL_INDEX).where(CALL_INDEX.c.call_id == call_id)
    connection.execute(this.values(unread=CALL_INDEX.c.unread + 1))


def doubt_safety(connection: Connection, call_id: str) -> None:
    """An emergency's words may be a reason for caution, and no listener has read them yet."""
    this = (CALL_INDEX.c.call_id == call_id) & (CALL_INDEX.c.caution == "")
    connection.execute(update(CALL_INDEX).where(this).values(caution=None))
    mark_unread(connection, call_id)


def touch_items(connection: Connection, call_id: str) -> None:
    """Marks the call's queue items as changed, so that the console refreshes them."""
    shown = update(ITEMS).where(ITEMS.c.call_id == call_id)
    connection.execute(shown.values(changed_at=datetime.now(UTC)))


class CallIndex(Queries):
    def __init__(self, engine: Engine, node: str | None) -> None:
        super().__init__(engine)
        self._node = node

    def _calls(self, *conditions: ColumnElement[bool], limit: int, skip: int = 0) -> list[Row]:
        newest = (
            select(*_LISTED).select_from(_INDEX_AND_CALLS).order_by(CALL_INDEX.c.started_at.desc())
        )
        return self._rows(newest.where(*conditions).limit(limit).offset(skip))

    def entry(self, call_id: str) -> Row | None:
        columns = CALL_INDEX.c["patient_id", "patient", "caution", "unread", "node"]
        return self._row(select(*columns).where(CALL_INDEX.c.call_id == call_id))

    def search(self, words: str, limit: int, skip: int = 0) -> list[Row]:
        """Each word must be in the caller's lines, number or name, or the call's id or outcome."""
        if re.fullmatch(r"[\d ()+.-]{7,}", words):
            words = re.sub(r"\D", "", words)[-10:]
        wanted = words.lower().split()[:_MAX_WORDS]
        found = (CALL_INDEX.c.words.contains(word, autoescape=True) for word in wanted)
        return self._calls(*found, limit=limit, skip=skip)

    def abandoned(self, start: datetime, end: datetime, limit: int) -> list[Row]:
        left = CALLS.c.outcome.in_(("caller_hung_up", "interrupted"))
        return self._calls(CALL_INDEX.c.started_at.between(start, end), left, _CAME_IN, limit=limit)

    def live(self) -> list[str]:
        calls = select(CALLS.c.id, CALLS.c.started_at).where(
            CALLS.c.ended_at.is_(None), _WITH_A_PATIENT
        )
        return [row["id"] for row in sorted(self._rows(calls), key=lambda row: row["started_at"])]

    def live_version(self) -> list[Any]:
        totals = select(func.count().label("calls"), func.sum(CALLS.c.revision).label("revisions"))
        return list(self._rows(totals.where(CALLS.c.ended_at.is_(None)))[0].values())

    def unread(self, limit: int) -> list[str]:
        """Leaves out other living nodes' calls, since only a call's node can reach it."""
        waiting = select(CALL_INDEX.c.call_id).where(CALL_INDEX.c.unread > 0)
        if self._node:
            theirs = (NODES.c.name == CALL_INDEX.c.node) & (NODES.c.name != self._node)
            waiting = waiting.where(~select(NODES).where(theirs).exists())
        return [row["call_id"] for row in self._rows(waiting.limit(limit))]

    def mark_read(self, call_id: str, changes: int) -> None:
        """A change that came in the meantime leaves it unread."""
        unchanged = (CALL_INDEX.c.call_id == call_id) & (CALL_INDEX.c.unread == changes)
        with writing(self.engine, call_id) as connection:
            connection.execute(update(CALL_INDEX).where(unchanged).values(unread=0))

    def note_caution(self, call_id: str, caution: str | None) -> str | None:
        """Returns the caution that now applies, since a caution is never lifted."""
        before: str | None = (self.entry(call_id) or {}).get("caution")
        if caution == before or (before and not caution):
            return before
        with writing(self.engine, call_id) as connection:
            this = update(CALL_INDEX).where(CALL_INDEX.c.call_id == call_id)
            connection.execute(this.values(caution=caution))
            touch_items(connection, call_id)
        return caution

    def observe(self, observation: Row) -> None:
        """A second reading replaces the first, unless a nurse has reviewed that."""
        this = OBSERVATIONS.c.id == observation["id"]
        with writing(self.engine, observation["call_id"]) as connection:
            if not (
                stored := connection.execute(select(OBSERVATIONS.c.review).where(this)).first()
            ):
                connection.execute(insert(OBSERVATIONS).values(observation))
            elif not stored.review:
                connection.execute(update(OBSERVATIONS).where(this).values(observation))

    def observations(self, call_id: str) -> list[Row]:
        theirs = select(OBSERVATIONS).where(OBSERVATIONS.c.call_id == call_id)
        return self._rows(theirs.order_by(OBSERVATIONS.c.time))
