"""care.toml: what a care call says, asks and listens for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from clinicline.config import SHIPPED, Section, load_section, read_toml
from clinicline.daemon.lang.templates import check_words, matcher_of, placeholders
from clinicline.daemon.triage.patterns import Match, Matcher
from clinicline.daemon.triage.schema import Name, Text, Texts
from clinicline.daemon.triage.words import split_words

CARE_FILE = "care.toml"
NAMED = "named"
_MAX_QUESTIONS = 20
_MAY_USE = {"medications": {"{drug}"}, "topic": {"{topic}"}}
# The law asks these of an automated call.
_MUST_SAY = {
    "notices": ("{call_back}", "{recording}", "stop"),
    "voicemail": ("{clinic}", "{call_back}", "stop"),
}


class CheckInQuestion(Section):
    kind: Literal["open", "yes_no", "scale", "medications", "topic", "promises", "needs"]
    about: Text
    ask: str = ""
    again: str = ""
    more: str = ""
    signal: Annotated[str, Field(pattern=r"^[a-z_]*$", max_length=40)] = ""
    yes: Texts = ()
    no: Texts = ()
    good: Texts = ()
    fair: Texts = ()
    low: Texts = ()


class CareFile(Section):
    opening: Annotated[dict[Name, Text], Field(min_length=1, max_length=10)]
    template: Annotated[
        dict[Name, Annotated[tuple[Name, ...], Field(min_length=1, max_length=_MAX_QUESTIONS)]],
        Field(min_length=1),
    ]
    question: dict[Name, CheckInQuestion]
    say: dict[Name, Text] = Field(default_factory=dict)
    words: dict[str, Texts] = Field(default_factory=dict)
    cues: dict[Name, Texts] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _holds_together(self) -> Self:
        shipped = read_toml(SHIPPED / CARE_FILE)
        # What a later version adds has its shipped words.
        self.say.update(shipped["say"] | self.say)
        for own, table in ((self.cues, "cues"), (self.words, "words")):
            own.update({name: tuple(texts) for name, texts in shipped[table].items()} | own)
        for name, text in self.say.items():
            if name not in shipped["say"]:
                raise ValueError(f"say.{name}: unknown phrase. Remove it")
            check_words(f"say.{name}", text, placeholders(shipped["say"][name]))
            for words in (words for words in _MUST_SAY.get(name, ()) if words not in text.lower()):
                raise ValueError(f'say.{name}: it must have "{words}". Put that back')
        for name, text in self.opening.items():
            check_words(f"opening.{name}", text, {"{clinic}", "{first_name}"})
            if "{clinic}" not in text:
                raise ValueError(f'opening.{name}: it must have "{{clinic}}". Put that back')
        for name, asks in self.template.items():
            for missing in sorted({*asks} - self.question.keys()):
                raise ValueError(f"template.{name}: there is no [question.{missing}]. Add it")
        for name, question in self.question.items():
            if not question.ask and question.kind != "promises":
                raise ValueError(f"question.{name}.ask: missing. Write the question")
            words = f"{question.ask} {question.again} {question.more}".strip()
            check_words(f"question.{name}", words, _MAY_USE.get(question.kind, set()))
        if not self.cues["stop"]:
            raise ValueError("cues.stop: empty. A patient must be able to stop the calls")
        return self


@dataclass(frozen=True)
class CareScript:
    source: CareFile
    _matcher: Matcher[str]

    def find(self, text: str) -> list[Match[str]]:
        """Each cue, and each question's answers, like "falls.yes". No answer spans a pause."""
        words = split_words(text)
        return [
            match
            for match in self._matcher.find(words)
            if "." not in match.label
            or not any(w.follows for w in words[match.start + 1 : match.end])
        ]

    def _standing(self, text: str) -> list[Match[str]]:
        found = self.find(text)
        return [
            match
            for match in found
            if not any(o.label == f"{match.label}_unless" and overlap(o, match) for o in found)
        ]

    def cues(self, text: str, names: Sequence[str] = ()) -> set[str]:
        """With the patient's `names`, "James died" is "she died", and it has the cue `named`."""
        told = text
        for name in map(re.escape, names):
            told = re.sub(
                rf"(?i)\b{name}\b",
                "she",
                re.sub(rf"(?i)\b{name}['’]s (?!dead|in|not|out)", "her ", told),
            )
        return {match.label for match in self._standing(told)} | (
            {NAMED} if told != text else set()
        )

    def asks_to_stop(self, text: str) -> bool:
        """By sentence, so that "He is out. Stop calling" is not about him."""
        for sentence in re.split(r"[.?!]\s", text):
            found = self._standing(sentence)
            words = split_words(sentence)
            addressed = {match.end for match in found if match.label == "to_us"}
            orders = (match.start for match in found if match.label == "order")
            if any(match.label == "stop" for match in found) or any(
                words[start].follows or start in addressed for start in orders
            ):
                return True
        return False


def overlap(one: Match[str], other: Match[str]) -> bool:
    return one.start < other.end and other.start < one.end


def load_care_script(path: Path) -> CareScript:
    source = load_section(CareFile, path)
    groups = dict(source.cues)
    for name, question in source.question.items():
        groups[f"{name}.yes"] = question.yes
        groups[f"{name}.no"] = question.no
        groups[f"{name}.good"] = question.good
        groups[f"{name}.fair"] = question.fair
        groups[f"{name}.low"] = question.low
    return CareScript(source, matcher_of(path, groups, source.words))
