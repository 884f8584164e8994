"""All that can be decided on an outbound call, whether by the local engine or by a model."""

from dataclasses import dataclass

from clinicline.daemon.records.types import OutboundOutcome

INTERRUPTED = "interrupted"  # as a reason: the daemon stopped


@dataclass(frozen=True)
class Navigate:
    keys: str = ""
    words: str = ""
    why: str = ""


@dataclass(frozen=True)
class Record:
    """The words go through the item's own validation, and are then read back."""

    item: str
    words: str


@dataclass(frozen=True)
class End:
    outcome: OutboundOutcome
    reason: str = ""


Action = Navigate | Record | End
