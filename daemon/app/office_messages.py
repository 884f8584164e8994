"""What the line process and the office process send each other, besides remote procedure calls."""

from dataclasses import dataclass
from datetime import datetime

from clinicline.daemon.dialogue.listener_events import ListenerEvent
from clinicline.daemon.runtime.rpc import RpcCancel, RpcReply, RpcRequest
from clinicline.daemon.settings.snapshot import Snapshot


@dataclass(frozen=True)
class OfficeSetup:
    """The first message to a new office process."""

    snapshot: Snapshot
    line_started_at: datetime


@dataclass(frozen=True)
class SnapshotChanged:
    snapshot: Snapshot


@dataclass(frozen=True)
class Heartbeat:
    """The office sends one after each round of work. The first one says that it is ready."""

    problem: str  # empty if all is well


@dataclass(frozen=True)
class EventsForCall:
    """What the listeners have found in a call that may still be going on."""

    call_id: str
    events: list[ListenerEvent]


# A request's body is a Job or a LedgerReport.
ToOffice = SnapshotChanged | RpcRequest | RpcCancel
ToLine = Heartbeat | EventsForCall | RpcReply
