"""What the line hands to the office. These shapes are on disk in the spool: only add to them."""

import secrets
from datetime import datetime
from typing import Annotated, Any, Literal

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


Record = CallRecord | AlertRecord
RECORD: TypeAdapter[Record] = TypeAdapter(Annotated[Record, Field(discriminator="record")])
