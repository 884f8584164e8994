"""The interface between a call and a telephony engine.

A leg is one party's connection. baresip, PJSIP and WebRTC each implement it, and nothing outside
this package knows which is in use.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol

from clinicline.dsp.audio import Pcm

# Marks the calls that we place, so that one forwarded back to us is known.
OWN_CALL_HEADER = "X-Clinicline-Call"
FORWARDING_HEADERS = ("Referred-By", "Diversion", "History-Info")
# "Temporary failure", by which a dialplan tells a call that we dropped from one that is over.
FAILURE_REASON = "Q.850;cause=41"


class LegSignal(Enum):
    ANSWERED = auto()
    HELD = auto()
    RESUMED = auto()
    ALIVE = auto()  # a sign of life that is not audio, such as RTCP
    DEAF = auto()  # the call is up, and its audio can no longer be decoded
    REFER_REFUSED = auto()  # the request itself, so the caller never left
    REFER_FAILED = auto()  # perhaps after it was accepted, so the caller may have left
    REFER_SUCCEEDED = auto()  # CLOSED follows
    LOST = auto()  # the far end went without hanging up. CLOSED follows
    BUSY = auto()  # to a call that we placed. CLOSED follows
    UNOBTAINABLE = auto()  # the number that we called does not exist. CLOSED follows
    CLOSED = auto()


def refusal(status: int) -> list[LegSignal]:
    """Returns the signal, if any, that a final response to our INVITE stands for."""
    if status in (486, 600):
        return [LegSignal.BUSY]
    if status in (404, 410, 484, 604):
        return [LegSignal.UNOBTAINABLE]
    return []


@dataclass(frozen=True)
class Key:
    """A keypad press that came as signalling, reported on its release."""

    key: str
    seconds: float
    by_info: bool = False  # in a SIP INFO request, and not in the RTP stream


class EngineError(Exception):
    """The engine cannot run. The message says what to check."""


class Leg(Protocol):
    """One party's connection. Nothing here blocks or raises: a failure comes back as an event."""

    @property
    def number(self) -> str:
        """The far end's number, safe to put in a header. Empty if withheld."""

    @property
    def headers(self) -> Mapping[str, str]:
        """Those of OWN_CALL_HEADER and FORWARDING_HEADERS that came with the call."""

    def events(self) -> list[LegSignal | Key]:
        """What has happened since this was last asked."""

    def read(self) -> Pcm:
        """The audio that has arrived since this was last asked: any amount, or none."""

    def write(self, pcm: Pcm) -> None: ...

    def flush(self) -> None:
        """Drops audio that was written and has not been sent."""

    def answer(self) -> None: ...

    def refuse(self) -> None: ...

    def refer(self, target: str, headers: Mapping[str, str]) -> None:
        """An engine that cannot send the headers leaves them out."""

    def press(self, key: str) -> None: ...

    def hang_up(self, *, failed: bool = False) -> None:
        """`failed` gives the PBX FAILURE_REASON, so that it can send the caller to staff."""


class Dialler(Protocol):
    def dial(self, target: str, *, showing: str, call_id: str) -> Leg:
        """`showing` is the caller ID to present."""


class Engine(Dialler, Protocol):
    @property
    def most_legs(self) -> int | None:
        """How many legs it can hold, inbound and outbound together. None if it has no limit."""

    @property
    def registered(self) -> bool | None:
        """None for a trunk, which does not register."""

    async def start(self, on_call: Callable[[Leg], None], on_death: Callable[[], None]) -> None: ...

    def withdraw(self) -> None:
        """Tells the PBX to send no more calls."""

    async def close(self) -> None:
        """Sends what is still to be sent. The process must then leave by os._exit."""
