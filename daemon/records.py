"""What the line hands to the office. These shapes are on disk in the spool: only add to them."""

import secrets
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, TypeAdapter


def new_id() -> str:
    return secrets.token_hex(6)


class TranscriptLine(BaseModel):
    at: float
    speaker: Literal["caller", "agent"]
    text: str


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
    events: list[dict[str, Any]]
    transcript: list[TranscriptLine]
    state: dict[str, Any] | None = None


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


class HandoffRecord(BaseModel):
    """A transfer's summary, or a request. A corrected request has a higher revision."""

    record: Literal["handoff"] = "handoff"
    id: str
    revision: int
    call_id: str
    kind: Literal["handoff", "request"]
    raised_at: datetime
    summary: dict[str, Any]

    @classmethod
    def of(cls, call_id: str, summary: dict[str, Any], task: int = 0, revision: int = 1) -> Self:
        return cls(
            id=f"{call_id}-{task}" if task else new_id(),
            revision=revision,
            call_id=call_id,
            kind="request" if task else "handoff",
            raised_at=datetime.now(UTC),
            summary=summary,
        )


Record = CallRecord | AlertRecord | HandoffRecord
RECORD: TypeAdapter[Record] = TypeAdapter(Annotated[Record, Field(discriminator="record")])
