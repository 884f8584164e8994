"""Answering machine detection: tells a person from an IVR, a hold announcement or voicemail.

It goes by the words, by how long they last, by whether music follows, and by whether they repeat.
"""

import re
from collections import deque
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from typing import get_args

from rapidfuzz import fuzz

from clinicline.daemon.outbound.call_progress import RecognisedSpeech
from clinicline.daemon.outbound.ivr_menus import Option, options_in, without_options
from clinicline.daemon.settings.content.outbound import Cues, FactName, OutboundScript

_SHORT_S = 2.6
_FEW_WORDS = 6
_REPEAT_SIMILARITY = 85
_MIN_REPEAT_WORDS = 4
_GREETING_ENDS_WITHIN_WORDS = 12
_RECORDINGS_KEPT = 40
_THIS_IS_NAME = re.compile(
    r"\b(?:[Tt]his is|[Ii]t's|I'm|name is|name's),? (?!D(?:r|octor)\b)([A-Z][a-z]+)"
)
_ENDS_WITH_A_NAME = re.compile(r"(?i)\bthis is,? (?:an? )?\w+\W*$")
_NAME_SPEAKING = re.compile(r"\b([A-Z][a-z]+),? (?:speaking|here)\b")


class VoiceKind(StrEnum):
    MENU = auto()
    PROMPT = auto()  # any other recording in an IVR
    HOLD = auto()
    VOICEMAIL = auto()
    OUT_OF_SERVICE = auto()
    HUMAN = auto()


class FarEndState(Enum):
    """What the far end was doing before it spoke, which changes what its words are likely to be."""

    IVR = auto()
    HOLD = auto()
    RINGING_A_DESK = auto()
    STEPPED_AWAY = auto()  # a person has said that they will be back
    TALKING = auto()


@dataclass(frozen=True)
class VoiceDecision:
    """Who or what spoke, with the cues and the menu options that were found in its words."""

    kind: VoiceKind
    cues: Cues
    options: list[Option]
    is_sure: bool = True
    repeats: bool = False

    @property
    def wants_a_reply(self) -> bool:
        return (
            bool(self.options)
            or self.cues.has("enter", "open_question", "is_that_right", "is_a_machine")
            or asks_for_a_fact(self.cues)
        )


def name_given(text: str) -> str:
    found = _THIS_IS_NAME.search(text) or _NAME_SPEAKING.search(text)
    return found[1] if found else ""


def asks_for_a_fact(cues: Cues) -> bool:
    return cues.text.endswith("?") and cues.has(*(f"fact.{name}" for name in get_args(FactName)))


def _last_sign_of_a_person(cues: Cues, far_end: FarEndState) -> int:
    """The number of the word at which the last greeting or introduction ends, or -1."""
    ends = [cues.last("greeting")]
    if far_end is FarEndState.STEPPED_AWAY:
        ends.append(cues.last("returning"))
    for name in _THIS_IS_NAME.finditer(cues.text):
        ends.append(sum(word.start < name.end() for word in cues.words))
    # A name is often misheard as some other word.
    if _ENDS_WITH_A_NAME.search(cues.text):
        ends.append(len(cues.words))
    if len(cues.words) - (hello := cues.last("hello")) <= 3:
        ends.append(hello)
    return max(ends)


def _recording_kind(far_end: FarEndState) -> VoiceKind:
    return VoiceKind.PROMPT if far_end is FarEndState.IVR else VoiceKind.HOLD


class MachineDetector:
    def __init__(self, script: OutboundScript) -> None:
        self._script = script
        self._recordings: deque[str] = deque(maxlen=_RECORDINGS_KEPT)

    def remember(self, voice: VoiceDecision) -> None:
        """Call this once the speech has ended. Only a recording says the same thing twice."""
        if voice.kind is not VoiceKind.HUMAN and voice.is_sure and not voice.repeats:
            self._recordings.append(voice.cues.text.lower())

    def classify(self, speech: RecognisedSpeech, far_end: FarEndState) -> VoiceDecision:
        cues = self._script.cues(speech.text)
        options = options_in(speech.text)
        repeats = len(cues.words) >= _MIN_REPEAT_WORDS and any(
            fuzz.ratio(speech.text.lower(), earlier) >= _REPEAT_SIMILARITY
            for earlier in self._recordings
        )
        kind = self._by_its_words(speech, cues, options, far_end)
        if kind in (None, VoiceKind.HUMAN) and repeats and far_end is not FarEndState.TALKING:
            kind = _recording_kind(far_end)
        if kind:
            return VoiceDecision(kind, cues, options, repeats=repeats)
        if speech.music_follows:
            return VoiceDecision(VoiceKind.HOLD, cues, options)
        # A person says a few words, or asks something, and waits.
        is_short = speech.ended - speech.began <= _SHORT_S and len(cues.words) <= _FEW_WORDS
        is_expected = far_end in (FarEndState.STEPPED_AWAY, FarEndState.RINGING_A_DESK)
        says_something = cues.words_outside("courtesy") > 0
        if says_something and (is_short or speech.text.endswith("?") or is_expected):
            return VoiceDecision(VoiceKind.HUMAN, cues, options, is_sure=False)
        return VoiceDecision(_recording_kind(far_end), cues, options, is_sure=False)

    def _is_voicemail(self, cues: Cues, keys_offered: int, far_end: FarEndState) -> bool:
        # "To leave a message, press 2" is only an option.
        rest = self._script.cues(without_options(cues.text)) if keys_offered else cues
        if rest.has("voicemail"):
            return True
        if keys_offered > 1 or cues.has("hold"):
            return False
        if rest.has("takes_a_message"):
            return True
        return far_end is not FarEndState.TALKING and rest.has("may_be_voicemail")

    def _by_its_words(
        self, speech: RecognisedSpeech, cues: Cues, options: list[Option], far_end: FarEndState
    ) -> VoiceKind | None:
        """None if the words alone do not tell."""
        keys_offered = sum(bool(option.key) for option in options)
        if self._is_voicemail(cues, keys_offered, far_end):
            return VoiceKind.VOICEMAIL
        if far_end is FarEndState.TALKING:
            return VoiceKind.MENU if keys_offered > 1 else VoiceKind.HUMAN
        if cues.has("out_of_service") and not options and not cues.has("enter"):
            return VoiceKind.OUT_OF_SERVICE
        if cues.has("is_a_machine") and keys_offered < 2:
            return VoiceKind.PROMPT
        is_holding = far_end is not FarEndState.IVR
        person_at = _last_sign_of_a_person(cues, far_end)
        recording_at = cues.last("hold", "recording", "closed", "invalid", "open_question")
        # A person who picks up cuts an announcement short, so the later of the two decides.
        greets = person_at >= max(0, recording_at, len(cues.words) - _GREETING_ENDS_WITHIN_WORDS)
        if not keys_offered and cues.last("hold") >= max(len(cues.words) - 1, person_at + 1):
            return VoiceKind.HOLD
        if options and not (is_holding and greets):
            if len(options) > 1:
                is_announcement = cues.has("hold") and speech.music_follows
            else:
                is_announcement = is_holding or cues.has("hold")
            return VoiceKind.HOLD if is_announcement else VoiceKind.MENU
        if not is_holding and cues.has("enter", "open_question", "is_that_right"):
            return VoiceKind.HUMAN if greets and name_given(speech.text) else VoiceKind.PROMPT
        if not (is_holding or greets) and asks_for_a_fact(cues):
            return VoiceKind.PROMPT
        is_back = far_end is FarEndState.STEPPED_AWAY and person_at >= 0 and recording_at < 0
        if greets or is_back:
            # An advert can name its speaker, but only a person asks how they can help.
            return None if speech.music_follows and not cues.has("greeting") else VoiceKind.HUMAN
        if recording_at >= 0 or cues.has("notice"):
            is_announcement = is_holding or cues.has("hold") or speech.music_follows
            return VoiceKind.HOLD if is_announcement else VoiceKind.PROMPT
        return None
