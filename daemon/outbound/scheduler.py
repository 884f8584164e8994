"""The claim-and-retry scheduler for outbound tasks and care calls. It runs in the office process.

A row of a `CallQueue` goes through these steps:

1. When the row is due, its `Campaign` checks it, and says whether to dial now, later or never.
2. A row to dial is claimed, and its order goes to the line process, which places the call.
3. Once the call's record is stored, the campaign says what came of it. A claim that has no record
   after two minutes lapses, and is settled as a call that was interrupted.
4. The row is queued again, or it is finished and staff may get an item in their queue.

The scheduler keeps nothing in memory, so a crash at any step loses no call.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Generic, Protocol, TypeVar, assert_never

from sqlalchemy import Connection

from clinicline.daemon.runtime.tasks import log_fault
from clinicline.daemon.store.call_queue import CallQueue
from clinicline.daemon.store.items import enqueue
from clinicline.daemon.store.queries import Row

CLAIM_TIMEOUT = timedelta(minutes=2)

# What the line process needs in order to place one kind of call.
Order_co = TypeVar("Order_co", covariant=True)


@dataclass(frozen=True)
class DialNow(Generic[Order_co]):
    """Claim the row. `order_for` makes its order, given the id that the call must have."""

    order_for: Callable[[str], Order_co]
    changes: Row = field(default_factory=dict)
    # Runs in the claim's transaction, for a condition that another daemon could have just broken.
    is_still_allowed: Callable[[Connection], bool] = lambda _: True


@dataclass(frozen=True)
class Postpone:
    until: datetime
    changes: Row = field(default_factory=dict)


@dataclass(frozen=True)
class GiveUp:
    """End the row without a call. `changes` includes its final state."""

    changes: Row
    staff_item: Row | None = None


@dataclass(frozen=True)
class Discard:
    """Delete the row, because nobody wants the call any more."""


@dataclass(frozen=True)
class Skip:
    """Leave the row due, to be checked again at the next poll."""


Verdict = DialNow[Order_co] | Postpone | GiveUp | Discard | Skip


@dataclass(frozen=True)
class Settlement:
    """What follows from one attempt. All of it is written in one transaction, exactly once."""

    changes: Row
    retry_after: timedelta | None = None
    staff_item: Row | None = None  # queued only if there is no retry
    other_writes: Callable[[Connection], None] = lambda _: None


class Campaign(Protocol[Order_co]):
    """The rules of one kind of call: whom to ring and when, and what each outcome means."""

    @property
    def queue(self) -> CallQueue: ...

    def plan(self, now: datetime) -> None:
        """Queue the calls that the campaign starts by itself."""

    def check(self, row: Row, now: datetime, /) -> Verdict[Order_co]:
        """Decide about a row that is due. Consent, hours and lists may have changed meanwhile."""

    def settlement(self, row: Row, record: Row | None, now: datetime, /) -> Settlement:
        """Read a call's record. There is none if the claim lapsed or the record is unreadable."""


class CallScheduler(Generic[Order_co]):
    def __init__(self, campaign: Campaign[Order_co]) -> None:
        self._campaign = campaign
        self._queue = campaign.queue
        self._polling = threading.Lock()

    def claim_next(self, now: datetime) -> Order_co | None:
        """The order for the first due call that may be placed now, if there is one."""
        # The line process polls again after a timeout, so a slow EHR would make polls pile up.
        if not self._polling.acquire(blocking=False):
            return None
        try:
            self._campaign.plan(now)
            for row in self._queue.due(now):
                if order := self._try(row, now):
                    return order
            return None
        finally:
            self._polling.release()

    def _try(self, row: Row, now: datetime) -> Order_co | None:
        verdict = self._campaign.check(row, now)
        if isinstance(verdict, Skip):
            return None
        queue = self._queue
        with queue.engine.begin() as connection:
            match verdict:
                case DialNow():
                    return self._claim(connection, row, verdict, now)
                case Postpone(until, changes):
                    queue.change_waiting(connection, row["id"], changes | {"due_at": until})
                case GiveUp(changes, staff_item):
                    if queue.change_waiting(connection, row["id"], changes) and staff_item:
                        enqueue(connection, staff_item)
                case Discard():
                    queue.delete_waiting(connection, row["id"])
                case _:
                    assert_never(verdict)
        return None

    def _claim(
        self, connection: Connection, row: Row, verdict: DialNow[Order_co], now: datetime
    ) -> Order_co | None:
        if not verdict.is_still_allowed(connection):
            return None
        call_id = self._queue.claim(connection, row, now, verdict.changes)
        return verdict.order_for(call_id) if call_id else None

    def settle(self, now: datetime) -> None:
        """Retry or finish each row whose call has ended, or whose claim has lapsed."""
        for row, record in self._queue.ended(claimed_before=now - CLAIM_TIMEOUT):
            try:
                self._settle(row, record, now)
            except (ValueError, LookupError, TypeError) as error:
                # One unreadable record must not stop the office process at every start.
                log_fault(f"settling the queued call {row['id']}", error)
                self._settle(row, None, now)

    def _settle(self, row: Row, record: Row | None, now: datetime) -> None:
        settlement = self._campaign.settlement(row, record, now)
        with self._queue.engine.begin() as connection:
            if not self._queue.finish(connection, row, settlement.changes):
                return
            settlement.other_writes(connection)
            if settlement.retry_after:
                self._queue.requeue(connection, row, now + settlement.retry_after)
            elif settlement.staff_item:
                enqueue(connection, settlement.staff_item)
