"""Says which of the complaints in same_day.toml a caller's words tell of. It sets no level."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import Field

from clinicline.config import Section
from clinicline.daemon.triage.negation import Status
from clinicline.daemon.triage.reading import When, read
from clinicline.daemon.triage.schema import Name, Sign, Text, Texts
from clinicline.daemon.triage.sign_reader import SignReader
from clinicline.daemon.triage.tagged_signs import tagged_mentions

_SURE = 0.7


class Complaint(Section):
    said: Annotated[Texts, Field(min_length=1)]
    unless: Texts = ()
    question: str = Field(default="", max_length=600)
    red_flags: Texts = ()
    youngest_months: int = Field(default=0, ge=0)
    safety_net: Text
    source: str = ""
    must_fire: Texts = ()
    must_not_fire: Texts = ()
    must_flag: Texts = ()


class SameDayFile(Section):
    words: dict[str, Texts] = Field(default_factory=dict)
    complaint: dict[Name, Complaint] = Field(default_factory=dict)


def _present(reader: SignReader, text: str) -> set[str]:
    return {m.sign for m in reader.read(text).mentions if m.status is Status.PRESENT}


class ComplaintReader:
    def __init__(self, source: SameDayFile, signs: SignReader) -> None:
        self._listed = source.complaint
        listed = source.complaint.items()
        said = {name: Sign(said=each.said, unless=each.unless) for name, each in listed}
        red_flags = {name: Sign(said=each.red_flags) for name, each in listed}
        self._said = signs.of(said, source.words)
        self._red_flags = signs.of(red_flags, source.words)

    def matched(self, text: str) -> set[str]:
        """By the file's patterns and the rules' cue words alone."""
        return _present(self._said, text)

    def told_of(self, text: str) -> list[str]:
        """The ids of the listed complaints that someone has now, in the file's order.

        The encoder knows the shipped ids in wordings that no pattern has.
        """
        found = {m.sign for m in tagged_mentions(self._said, text) if m.status is Status.PRESENT}
        reading = read(text)
        if not found and any(span.is_real and span.when is When.NOW for span in reading.complaints):
            topics = (window.scores["topic"] for window in reading.windows)
            found = {name for scores in topics for name in scores if scores[name] >= _SURE}
        return [name for name in self._listed if name in found]

    def flagged(self, text: str, complaints: Iterable[str]) -> list[str]:
        """Those of the complaints for which the text admits a red flag."""
        found = _present(self._red_flags, text)
        return [name for name in complaints if name in found]
