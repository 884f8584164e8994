"""Reads a caller's answer to a safety question as yes, no or unclear."""

from enum import Enum
from typing import Literal

from clinicline.daemon.triage.patterns import Matcher, Vocabulary
from clinicline.daemon.triage.schema import AnswerCues, Texts
from clinicline.daemon.triage.words import split_words

_CueKind = Literal["yes", "no", "doubt", "after_no"]


class SafetyAnswer(Enum):
    YES = "yes"
    NO = "no"
    UNCLEAR = "unclear"


class AnswerReader:
    def __init__(self, source: AnswerCues) -> None:
        parse = Vocabulary({}).parse
        cues: dict[_CueKind, Texts] = {
            "yes": source.yes,
            "no": source.no,
            "doubt": source.doubt,
            "after_no": source.after_no,
        }
        self._matcher: Matcher[_CueKind] = Matcher(
            (kind, pattern)
            for kind, texts in cues.items()
            for text in texts
            for pattern in parse(text)
        )

    def read(self, text: str) -> SafetyAnswer:
        """A no is clear only if it opens the answer, and nothing in the answer hedges."""
        words = split_words(text)
        matches = list(self._matcher.find(words))
        if any(match.label == "yes" and words[match.start].follows for match in matches):
            return SafetyAnswer.YES
        if any(match.label == "doubt" for match in matches):
            return SafetyAnswer.UNCLEAR
        # "No one cares" and "I am not safe" only begin like a no.
        ends = {len(words), *(at for at, word in enumerate(words) if word.follows)}
        ends |= {match.start for match in matches if match.label in ("after_no", "no")}
        is_no = any(m.label == "no" and m.start == 0 and m.end in ends for m in matches)
        return SafetyAnswer.NO if is_no else SafetyAnswer.UNCLEAR
