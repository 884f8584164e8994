"""What an office noted of a call, by which the assistant is scored. It is valid at any moment."""

from dataclasses import dataclass, field
from typing import Literal

SoundKind = Literal[
    "silence",
    "ringing",
    "busy",
    "out_of_service",
    "fax",
    "prompt",
    "menu",
    "hold",
    "human",
    "voicemail",
    "beep",
]


@dataclass
class Span:
    start: float
    end: float
    kind: SoundKind
    text: str


@dataclass
class OfficeReport:
    spans: list[Span] = field(default_factory=list)
    reached_desk: bool = False
    holds: int = 0
    holds_spoken_to: int = 0
    # Negative where the assistant talked over the greeting, and inf where it took a "Hello?".
    greeting_waits: list[float] = field(default_factory=list)
    unasked: list[str] = field(default_factory=list)
    asked_twice: list[str] = field(default_factory=list)
    disclosed: bool = True
    message: str = ""
    keys: str = ""  # those that the office took in
