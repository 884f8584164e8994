"""What can be decided on an outbound call, whether by the rules or by a language model."""

from dataclasses import dataclass
from enum import StrEnum, auto

from clinicline.daemon.records.types import OutboundOutcome


class EndReason(StrEnum):
    """Why a call ended. These values are stored, and shown as a result's `reason`."""

    # Nobody was reached.
    BUSY = auto()
    FAX = auto()
    OUT_OF_SERVICE = auto()
    NOT_ANSWERED = auto()
    SILENCE = auto()
    CLOSED = auto()
    LOST_IN_THE_TREE = auto()
    TOLD_BY_THE_TREE = auto()  # the IVR read out every detail
    # The far end, or the conversation, ended it.
    REACHED_A_PERSON = auto()  # which is all that a `hold` task is for
    ASKED_FOR_A_PERSON = auto()
    DO_NOT_CALL = auto()
    NOT_TOLD = auto()
    NOT_UNDERSTOOD = auto()
    NO_PROGRESS = auto()
    WENT_SILENT = auto()
    THEY_HUNG_UP = auto()
    CUT_OFF = auto()  # a busy tone in mid-call
    MODEL = auto()  # the language model chose to end it
    # Something on our side ended it.
    NO_STAFF = auto()
    UNHEARD = auto()  # speech recognition gave no text in time
    SPEECH_UNAVAILABLE = auto()
    FAULT = auto()
    INTERRUPTED = auto()  # the daemon stopped
    NOT_DIALLED = auto()


@dataclass(frozen=True)
class Navigate:
    """Answer an IVR, with DTMF keys or in words."""

    keys: str = ""
    words: str = ""
    why: str = ""  # for the call's timeline


@dataclass(frozen=True)
class Record:
    """Take those words as the answer to an item. They are validated, and then read back."""

    item: str
    words: str


@dataclass(frozen=True)
class End:
    outcome: OutboundOutcome
    # An EndReason, the name of the item whose answer ended the call, or "<stage>_too_long".
    reason: str = ""


Action = Navigate | Record | End
