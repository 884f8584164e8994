"""notices.toml: what a text or an email may say."""

from collections.abc import Callable
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from clinicline.config import SHIPPED, Section, load_section, read_toml
from clinicline.daemon.lang.templates import check_words
from clinicline.daemon.triage.schema import Text

FILE_NAME = "notices.toml"
# No placeholder holds anything clinical, so no wording can put that in a text message.
_VISIT = {"{clinic}", "{first_name}", "{when}"}
_MAY_USE = {
    "subject": {"{clinic}"},
    "booked": _VISIT,
    "cancelled": _VISIT,
    "emergency": {"{clinic}", "{first_name}"},
    "asked": {"{clinic}", "{first_name}"},
    "escalation": {"{clinic}", "{urgency}", "{link}"},
    "confirmation": _VISIT,
    "opening": _VISIT,
    "request": {"{clinic}", "{queue}", "{link}"},
    "urgent_request": {"{clinic}", "{queue}", "{link}"},
}


def _shipped(name: str) -> Callable[[], str]:
    """For a notice that an older clinic's file lacks."""
    return lambda: str(read_toml(SHIPPED / FILE_NAME)[name])


class NoticeFile(Section):
    subject: Text
    booked: Text
    cancelled: Text
    emergency: Text
    asked: Text = Field(default_factory=_shipped("asked"))
    escalation: Text
    confirmation: Text = Field(default_factory=_shipped("confirmation"))
    opening: Text = Field(default_factory=_shipped("opening"))
    request: Text = Field(default_factory=_shipped("request"))
    urgent_request: Text = Field(default_factory=_shipped("urgent_request"))

    @model_validator(mode="after")
    def _says_nothing_more(self) -> Self:
        for name, text in self:
            check_words(name, text, _MAY_USE[name])
        return self


def load_notices(folder: Path | None) -> NoticeFile:
    own = (folder or SHIPPED) / FILE_NAME
    return load_section(NoticeFile, own if own.exists() else SHIPPED / FILE_NAME)
