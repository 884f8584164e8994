"""The records that the line process writes about a call.

An upgrade may find them in the spool, so fields may be added but never renamed or removed.
"""

import secrets
from collections.abc import Iterable
from datetime import UTC, datetime
from enum import StrEnum, auto
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, TypeAdapter
from rapidfuzz import fuzz

# A call that the daemon cuts off is "interrupted" instead.
Outcome = Literal[
    "completed",
    "emergency_transfer",
    "nurse_transfer",
    "staff_transfer",
    "message_taken",
    "caller_hung_up",
]
# Only a care call ends so.
Unreached = Literal["no_answer", "voicemail", "not_reached", "opted_out"]
# "out" is to another office, and "care" to a patient.
Direction = Literal["in", "out", "care"]
ALERT_KINDS = ("emergency", "urgent", "call_back")
CUT_SHORT = "…"  # ends a line of the assistant's that was not played to its end
_QUOTES = 88
_SHORTEST_EVIDENCE = 6
_MAX_EVIDENCE = 5


class OutboundOutcome(StrEnum):
    """How a call to another office ended."""

    COMPLETE = auto()
    INCOMPLETE = auto()
    WRONG_OFFICE = auto()
    NO_ANSWER = auto()
    VOICEMAIL = auto()
    PHONE_TREE_ONLY = auto()
    REFUSED = auto()
    HANDED_TO_STAFF = auto()


def new_id() -> str:
    return secrets.token_hex(6)


def action_key(call_id: str, action: str, subject: str) -> str:
    """An action happens once for each key, which is also given to any outside service."""
    return f"{call_id}-{action}-{subject}"


def call_time(call: dict[str, Any]) -> datetime:
    """When a stored call began, by its own clock if it was typed with one."""
    return datetime.fromisoformat((call["state"] or {}).get("as_of") or call["started_at"])


class TranscriptLine(BaseModel):
    at: float
    speaker: Literal["caller", "agent"]
    text: str
    until: float | None = None  # the end of a caller's speech
    wait_ms: int | None = None  # from the end of the caller's speech until this reply was ready


class CallRecord(BaseModel):
    """A call so far. A higher revision replaces a lower one."""

    record: Literal["call"] = "call"
    id: str
    revision: int
    caller: str
    started_at: datetime
    ended_at: datetime | None = None
    outcome: str | None = None
    transfer: str | None = None
    rule: str | None = None
    config_digest: str
    config_version: int | None = None
    events: list[dict[str, Any]]
    transcript: list[TranscriptLine]
    state: dict[str, Any] | None = None
    direction: Direction = "in"


class AlertRecord(BaseModel):
    record: Literal["alert"] = "alert"
    id: str = Field(default_factory=new_id)
    call_id: str
    kind: Literal["emergency", "urgent", "call_back"]
    reason: str
    raised_at: datetime
    caller: str
    rule: str | None = None
    words: str = ""
    details: dict[str, Any] = Field(default_factory=dict)
    revision: int = 0  # a higher one replaces the words, details and evidence
    evidence: list[TranscriptLine] = Field(default_factory=list)


class HandoffRecord(BaseModel):
    """A transfer's summary, or a request. A corrected request has a higher revision."""

    record: Literal["handoff"] = "handoff"
    id: str
    revision: int
    call_id: str
    kind: Literal["handoff", "request"]
    raised_at: datetime
    summary: dict[str, Any]
    evidence: list[TranscriptLine] = Field(default_factory=list)

    @classmethod
    def of(
        cls,
        call_id: str,
        summary: dict[str, Any],
        task: int = 0,
        revision: int = 1,
        transcript: Iterable[TranscriptLine] = (),
    ) -> Self:
        texts = [text for text in (*summary["wants"], *summary["fields"].values()) if text]
        quoted = [text.lower() for text in texts if isinstance(text, str)]
        evidence = [
            line
            for line in transcript
            if line.speaker == "caller"
            and len(line.text) > _SHORTEST_EVIDENCE
            and any(fuzz.partial_ratio(line.text.lower(), text) >= _QUOTES for text in quoted)
        ]
        return cls(
            evidence=evidence[-_MAX_EVIDENCE:],
            id=f"{call_id}-{task}" if task else new_id(),
            revision=revision,
            call_id=call_id,
            kind="request" if task else "handoff",
            raised_at=datetime.now(UTC),
            summary=summary,
        )


def with_routing(kind: str, summary: dict[str, Any]) -> dict[str, Any]:
    """A request that an earlier release wrote has no `queue`, `route` or `urgent`."""
    if kind != "request":
        return summary
    return summary | {
        "queue": summary.get("queue") or summary.get("to") or "staff",
        "route": summary.get("route") or "",
        "urgent": bool(summary.get("urgent")),
    }


Record = CallRecord | AlertRecord | HandoffRecord
RECORD: TypeAdapter[Record] = TypeAdapter(Annotated[Record, Field(discriminator="record")])


def call_id_of(record: Record) -> str:
    return record.id if isinstance(record, CallRecord) else record.call_id


def call_links(site: str, call_id: str, *, has_audio: bool) -> dict[str, str | None]:
    page = f"{site}/calls/{call_id}"
    return {"transcript": f"{page}/transcript", "audio": f"{page}/audio.wav" if has_audio else None}
