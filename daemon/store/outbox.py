"""The transactional outbox: actions that must happen once, and each channel's delivery state."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Final, Literal

from sqlalchemy import Connection, insert, select, update

from clinicline.daemon.store.call_index import mark_unread, touch_items
from clinicline.daemon.store.engines import writing
from clinicline.daemon.store.items import enqueue
from clinicline.daemon.store.queries import Queries, Row, rows
from clinicline.daemon.store.tables import ACTIONS, DELIVERIES

ActionKind = Literal[
    "book", "cancel", "note", "chart", "notify", "escalate", "pharmacy", "text", "route"
]
ActionState = Literal["pending", "done", "failed", "dropped"]
AttemptResult = tuple[ActionState, Row]  # the action's new state, and the result to store with it

PENDING: Final = "pending"
DONE: Final = "done"
FAILED: Final = "failed"
DROPPED: Final = "dropped"
# The state of a delivery that has begun.
SENDING: Final = "sending"


@dataclass(frozen=True)
class OutboxAction:
    key: str  # its idempotency key
    call_id: str
    kind: ActionKind
    arguments: Any
    after: str | None = None  # the key of an action that must have succeeded


def add_action(connection: Connection, action: OutboxAction) -> bool:
    """False if its key is known already."""
    if connection.scalar(select(ACTIONS.c.key).where(ACTIONS.c.key == action.key)):
        return False
    new = {"state": PENDING, "created_at": datetime.now(UTC), "result": {}}
    connection.execute(insert(ACTIONS).values(vars(action) | new))
    return True


class Outbox(Queries):
    def add(self, action: OutboxAction) -> None:
        with writing(self.engine, action.call_id) as connection:
            add_action(connection, action)

    def action(self, key: str) -> Row | None:
        return self._row(select(ACTIONS).where(ACTIONS.c.key == key))

    def of_call(self, call_id: str) -> list[Row]:
        theirs = select(ACTIONS).where(ACTIONS.c.call_id == call_id).order_by(ACTIONS.c.created_at)
        return [row | {"deliveries": self.deliveries(row["key"])} for row in self._rows(theirs)]

    def ready(self, call_id: str | None = None) -> list[str]:
        """The keys of the pending actions that wait for no other, oldest first."""
        earlier = ACTIONS.alias()
        waits = select(earlier).where(earlier.c.key == ACTIONS.c.after, earlier.c.state == PENDING)
        ready = select(ACTIONS.c.key).where(ACTIONS.c.state == PENDING, ~waits.exists())
        if call_id:
            ready = ready.where(ACTIONS.c.call_id == call_id)
        return [row["key"] for row in self._rows(ready.order_by(ACTIONS.c.created_at))]

    def writes(self, start: datetime, end: datetime, limit: int) -> list[Row]:
        """The bookings and cancellations that were made in that time."""
        made = ACTIONS.c.kind.in_(("book", "cancel")) & ACTIONS.c.created_at.between(start, end)
        done = select(ACTIONS).where(made, ACTIONS.c.state == DONE)
        return self._rows(done.order_by(ACTIONS.c.created_at).limit(limit))

    def finish(self, action: Row, state: ActionState, result: Row, item: Row | None = None) -> None:
        """Stores an attempt's result, and queues `item` for staff. PENDING leaves it open."""
        this = update(ACTIONS).where(ACTIONS.c.key == action["key"], ACTIONS.c.state == PENDING)
        ended = None if state == PENDING else datetime.now(UTC)
        with writing(self.engine, action["call_id"]) as connection:
            changed = connection.execute(this.values(state=state, result=result, finished_at=ended))
            if changed.rowcount:
                mark_unread(connection, action["call_id"])
                touch_items(connection, action["call_id"])
                if item:
                    enqueue(connection, item)

    def deliveries(self, key: str) -> list[Row]:
        columns = DELIVERIES.c["channel", "state", "at", "answered_at"]
        return self._rows(select(*columns).where(DELIVERIES.c.key == key).order_by(DELIVERIES.c.at))

    def begin_sending(self, key: str, channel: str, again_after: tuple[str, ...]) -> Row | None:
        """Marks the channel as sending and returns None, or returns the delivery that forbids it.

        `again_after` lists the states of an earlier delivery that allow a retry.
        """
        this = (DELIVERIES.c.key == key) & (DELIVERIES.c.channel == channel)
        values = {"state": SENDING, "at": datetime.now(UTC)}
        with writing(self.engine, key) as connection:
            earlier = next(iter(rows(connection, select(DELIVERIES).where(this))), None)
            if not earlier:
                connection.execute(insert(DELIVERIES).values(key=key, channel=channel, **values))
            elif earlier["state"] in again_after:
                connection.execute(update(DELIVERIES).where(this).values(values))
            else:
                return earlier
        return None

    def note_delivery(self, key: str, channel: str, **values: object) -> bool:
        this = update(DELIVERIES).where(DELIVERIES.c.key == key, DELIVERIES.c.channel == channel)
        with writing(self.engine, key) as connection:
            return bool(connection.execute(this.values(values)).rowcount)
