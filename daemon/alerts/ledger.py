"""The ledger: the alerts and hand-offs that still need a webhook post or a call to staff.

The line process holds it in memory, so that alerts go out even while the database is down.
This module does no I/O.
"""

import logging
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from enum import IntEnum
from functools import cached_property
from typing import Any

from pydantic import TypeAdapter, ValidationError

from clinicline.daemon.records.types import AlertRecord, CallRecord, HandoffRecord, Record

log = logging.getLogger(__name__)

RESERVE = "alerts.reserve"
# Every call has a hand-off, so a dead webhook must not collect them for ever.
STALE_AFTER = timedelta(days=1)
MAX_ENTRIES = 2000
_AT_ONCE = 50

Posted = AlertRecord | HandoffRecord


class Rank(IntEnum):
    emergency = 0
    urgent = 1
    call_back = 2
    routine = 3


def is_accepted(events: Iterable[Mapping[str, Any]]) -> bool:
    """A person pressed 1 to take the call, and nobody had to be rung for it after that."""
    steps = [event["type"] for event in events if event["type"] in ("dial", "refer", "accepted")]
    return steps[-1:] == ["accepted"]


@dataclass(frozen=True)
class Taken:
    by: str  # the target at which someone pressed 1
    at: datetime


@dataclass(frozen=True)
class LedgerEntry:
    """This shape is on disk in the reserve: only add to it."""

    record: Posted
    first: AlertRecord | None = None  # as it was before its revision, until that has been posted
    delivered_at: datetime | None = None
    rings: bool = False  # an emergency that no person accepted during the call
    taken: Taken | None = None

    @cached_property
    def rank(self) -> Rank:
        if isinstance(self.record, AlertRecord):
            return Rank[self.record.kind]
        is_emergency = self.record.summary.get("reason") == "emergency"
        return Rank.emergency if is_emergency else Rank.routine

    @property
    def is_emergency(self) -> bool:
        return self.record.kind == "emergency"

    @property
    def to_post(self) -> Posted | None:
        if self.delivered_at or self.taken:
            return None
        return self.first or self.record

    @cached_property
    def line(self) -> bytes:
        return _ENTRY.dump_json(self)


_ENTRY = TypeAdapter(LedgerEntry)


@dataclass(frozen=True)
class LedgerReport:
    """What the line process tells the office process about its ledger."""

    changed: list[LedgerEntry]
    held: dict[str, int]  # each entry's revision, by its id
    unposted_alerts: set[str]
    room: int


@dataclass(frozen=True)
class LedgerReply:
    stored: set[str] = field(default_factory=set)  # of the report's changed entries
    finished: set[str] = field(default_factory=set)  # of those held: such as the acknowledged
    # Entries that the line should hold, and does not.
    offered: list[LedgerEntry] = field(default_factory=list)


class Ledger:
    """An entry stays until the database has all of it, and says that it needs nothing more."""

    def __init__(self, lines: Iterable[bytes], *, posts: bool) -> None:
        self.version = 0  # rises with each change
        self._posts = posts
        self._entries: dict[str, LedgerEntry] = {}
        self._stored: set[str] = set()
        self._sorted: list[LedgerEntry] | None = None
        for line in lines:
            try:
                self._set(_ENTRY.validate_json(line))
            except ValidationError:
                log.error("An entry in %s cannot be read.", RESERVE)

    @property
    def entries(self) -> list[LedgerEntry]:
        """The most urgent first, and then the oldest."""
        if self._sorted is None:
            self._sorted = sorted(
                self._entries.values(), key=lambda entry: (entry.rank, entry.record.raised_at)
            )
        return self._sorted

    @property
    def unanswered(self) -> list[AlertRecord]:
        """The emergencies that nobody is known to have."""
        waiting = (entry.record for entry in self.entries if entry.rings and not entry.taken)
        return [record for record in waiting if isinstance(record, AlertRecord)]

    def _set(self, entry: LedgerEntry) -> None:
        self._entries[entry.record.id] = entry
        self._stored.discard(entry.record.id)
        self._note_change()
        # The store, or the spool, has it too, and it is offered again when there is room.
        if len(self._entries) > MAX_ENTRIES:
            self._drop([self.entries[-1].record.id])

    def _drop(self, ids: Iterable[str]) -> None:
        for each in list(ids):
            del self._entries[each]
            self._stored.discard(each)
            self._note_change()

    def _note_change(self) -> None:
        self.version += 1
        self._sorted = None

    def put(self, record: Record) -> None:
        if isinstance(record, CallRecord):
            self._follow(record)
        elif self._posts or record.kind == "emergency":
            self._add(LedgerEntry(record.model_copy(deep=True), rings=record.kind == "emergency"))

    def _add(self, new: LedgerEntry) -> None:
        if not (old := self._entries.get(new.record.id)):
            self._set(new)
        elif old.record.revision < new.record.revision:
            unposted = old.to_post
            record = new.record
            first = None
            if isinstance(unposted, AlertRecord) and not unposted.revision:
                first = unposted
            if isinstance(record, AlertRecord):
                record = record.model_copy(update={"raised_at": old.record.raised_at})
            self._set(replace(old, record=record, first=first, delivered_at=None))

    def _follow(self, call: CallRecord) -> None:
        for entry in self.entries:
            if entry.record.call_id == call.id and entry.is_emergency:
                rings = not is_accepted(call.events)
                if rings != entry.rings:
                    self._set(replace(entry, rings=rings))

    def note_posted(self, record: Posted, at: datetime) -> None:
        if not (entry := self._entries.get(record.id)):
            return
        if record.revision == entry.record.revision:
            self._set(replace(entry, first=None, delivered_at=at))
        elif entry.first:
            self._set(replace(entry, first=None))

    def note_taken(self, alert_id: str, taken: Taken) -> None:
        if (entry := self._entries.get(alert_id)) and not entry.taken:
            self._set(replace(entry, taken=taken))

    def forget(self, call_ids: Collection[str]) -> None:
        self._drop(entry.record.id for entry in self.entries if entry.record.call_id in call_ids)

    def prune(self, now: datetime, *, ringing_is_on: bool) -> None:
        """An emergency that needs neither a post nor a ring is held only while it is fresh."""
        self._drop(
            entry.record.id
            for entry in self.entries
            if entry.record.id in self._stored
            and entry.record.raised_at < now - STALE_AFTER
            and not (self._posts and entry.to_post)
            and not (ringing_is_on and entry.rings)
        )

    def report(self) -> LedgerReport:
        changed = [entry for entry in self.entries if entry.record.id not in self._stored]
        unposted = (entry.record for entry in self.entries if entry.to_post)
        return LedgerReport(
            changed[:_AT_ONCE],
            {key: entry.record.revision for key, entry in self._entries.items()},
            {record.id for record in unposted if isinstance(record, AlertRecord)},
            room=min(_AT_ONCE, max(0, MAX_ENTRIES // 2 - len(self._entries))),
        )

    def apply(self, report: LedgerReport, reply: LedgerReply) -> None:
        for entry in report.changed:
            is_as_reported = self._entries.get(entry.record.id) is entry
            if is_as_reported and entry.record.id in reply.stored:
                self._stored.add(entry.record.id)
        self._drop(reply.finished & self._stored)
        for entry in reply.offered:
            self._add(entry)
