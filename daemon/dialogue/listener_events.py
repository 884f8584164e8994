"""What the listeners and the actions tell a call that is going on."""

from dataclasses import dataclass
from enum import StrEnum, auto

_MAX_EVENTS = 200


class EventPriority(StrEnum):
    BACKGROUND = auto()  # kept as context
    QUEUED = auto()  # spoken of when the task is done
    CRITICAL = auto()  # acted on at the next turn
    INTERRUPT = auto()  # in mid-word. It is triage's alone, and does not pass through here


@dataclass(frozen=True)
class ListenerEvent:
    key: str
    priority: EventPriority
    signal: str
    value: str = ""
    say: str = ""
    patient: int | None = None  # which of the call's patients, from 0, if it matters
    is_flag: bool = False
    is_urgent: bool = False
    is_private: bool = False  # not to be told once the call is about someone else


class EventInbox:
    """Kept apart from the call's state, so that a dropped turn loses no event."""

    def __init__(self) -> None:
        self.events: dict[str, ListenerEvent] = {}

    def put(self, event: ListenerEvent) -> None:
        if len(self.events) < _MAX_EVENTS:
            self.events[event.key] = event
