"""Who or what is speaking, from its words, its length, what follows it and whether it repeats."""

import re
from collections import deque
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import get_args

from rapidfuzz import fuzz

from clinicline.daemon.outbound.call_progress import RecognisedSpeech
from clinicline.daemon.outbound.ivr_menus import Option, options_in, without_options
from clinicline.daemon.settings.content.outbound import Cues, FactName, OutboundScript

_SHORT_S = 2.6
_FEW_WORDS = 6
_SAME_WORDS = 85
_REPEATS_FROM_WORDS = 4
_GREETING_ENDS_WITHIN_WORDS = 12
_REMEMBERED = 40
_NAMED = re.compile(
    r"\b(?:[Tt]his is|[Ii]t's|I'm|name is|name's),? (?!D(?:r|octor)\b)([A-Z][a-z]+)"
)
_ENDS_WITH_A_NAME = re.compile(r"(?i)\bthis is,? (?:an? )?\w+\W*$")
_HERE = re.compile(r"\b([A-Z][a-z]+),? (?:speaking|here)\b")


class VoiceKind(StrEnum):
    MENU = auto()
    PROMPT = auto()
    HOLD = auto()
    VOICEMAIL = auto()
    OUT_OF_SERVICE = auto()
    HUMAN = auto()


class Setting(StrEnum):
    """What was going on before it spoke."""

    TREE = auto()
    HOLD = auto()
    RUNG = auto()  # a desk has been ringing
    AWAY = auto()  # a person has said that they will be back
    TALK = auto()


@dataclass(frozen=True)
class VoiceDecision:
    kind: VoiceKind
    cues: Cues
    options: list[Option]
    is_sure: bool = True
    repeats: bool = False

    @property
    def wants_a_reply(self) -> bool:
        asking = ("enter", "open_question", "is_that_right", "is_a_machine")
        return bool(self.options) or self.cues.has(*asking) or asks_for_a_fact(self.cues)


def name_given(text: str) -> str:
    found = _NAMED.search(text) or _HERE.search(text)
    return found[1] if found else ""


def asks_for_a_fact(cues: Cues) -> bool:
    return cues.text.endswith("?") and cues.has(*(f"fact.{name}" for name in get_args(FactName)))


def _last_sign_of_a_person(cues: Cues, setting: Setting) -> int:
    """As a word's number, or -1."""
    ends = [cues.last("greeting"), cues.last("returning") if setting is Setting.AWAY else -1]
    for name in _NAMED.finditer(cues.text):
        ends.append(sum(word.start < name.end() for word in cues.words))
    # A name is often misheard as some other word.
    ends += [len(cues.words)] * bool(_ENDS_WITH_A_NAME.search(cues.text))
    if len(cues.words) - (hello := cues.last("hello")) <= 3:
        ends.append(hello)
    return max(ends)


class MachineDetector:
    def __init__(self, script: OutboundScript) -> None:
        self._script = script
        self._recordings: deque[str] = deque(maxlen=_REMEMBERED)

    def remember(self, voice: VoiceDecision) -> None:
        """Once it has surely ended. Only a recording says the same thing twice."""
        if voice.kind is not VoiceKind.HUMAN and voice.is_sure and not voice.repeats:
            self._recordings.append(voice.cues.text.lower())

    def judge(self, speech: RecognisedSpeech, setting: Setting) -> VoiceDecision:
        cues = self._script.cues(speech.text)
        options = options_in(speech.text)
        repeats = len(cues.words) >= _REPEATS_FROM_WORDS and any(
            fuzz.ratio(speech.text.lower(), earlier) >= _SAME_WORDS for earlier in self._recordings
        )
        kind = self._by_its_words(speech, cues, options, setting)
        if kind in (None, VoiceKind.HUMAN) and repeats and setting is not Setting.TALK:
            kind = VoiceKind.PROMPT if setting is Setting.TREE else VoiceKind.HOLD
        if kind:
            return VoiceDecision(kind, cues, options, repeats=repeats)
        if speech.music_follows:
            return VoiceDecision(VoiceKind.HOLD, cues, options)
        # A person says a few words, or asks something, and waits.
        is_short = speech.ended - speech.began <= _SHORT_S and len(cues.words) <= _FEW_WORDS
        is_expected = setting in (Setting.AWAY, Setting.RUNG)
        says_something = cues.words_outside("courtesy") > 0
        if says_something and (is_short or speech.text.endswith("?") or is_expected):
            return VoiceDecision(VoiceKind.HUMAN, cues, options, is_sure=False)
        return VoiceDecision(
            VoiceKind.PROMPT if setting is Setting.TREE else VoiceKind.HOLD, cues, options, False
        )

    def _by_its_words(
        self, speech: RecognisedSpeech, cues: Cues, options: list[Option], setting: Setting
    ) -> VoiceKind | None:
        keyed = sum(bool(option.key) for option in options)
        rest = self._script.cues(without_options(speech.text)) if keyed else cues
        if rest.has("voicemail"):
            return VoiceKind.VOICEMAIL
        cues_of_a_box = ("takes_a_message", *["may_be_voicemail"] * (setting is not Setting.TALK))
        if rest.has(*cues_of_a_box) and not (keyed > 1 or cues.has("hold")):
            return VoiceKind.VOICEMAIL
        if setting is Setting.TALK:
            return VoiceKind.MENU if keyed > 1 else VoiceKind.HUMAN
        if cues.has("out_of_service") and not options and not cues.has("enter"):
            return VoiceKind.OUT_OF_SERVICE
        if cues.has("is_a_machine") and keyed < 2:
            return VoiceKind.PROMPT
        is_holding = setting is not Setting.TREE
        person = _last_sign_of_a_person(cues, setting)
        recorded = cues.last("hold", "recording", "closed", "invalid", "open_question")
        # A pickup cuts an announcement short, so the later of the two decides.
        greets = person >= max(0, recorded, len(cues.words) - _GREETING_ENDS_WITHIN_WORDS)
        if not keyed and cues.last("hold") >= max(len(cues.words) - 1, person + 1):
            return VoiceKind.HOLD
        if options and not (is_holding and greets):
            if len(options) > 1:
                return (
                    VoiceKind.HOLD if cues.has("hold") and speech.music_follows else VoiceKind.MENU
                )
            return VoiceKind.HOLD if is_holding or cues.has("hold") else VoiceKind.MENU
        if not is_holding and cues.has("enter", "open_question", "is_that_right"):
            return VoiceKind.HUMAN if greets and name_given(speech.text) else VoiceKind.PROMPT
        if not (is_holding or greets) and asks_for_a_fact(cues):
            return VoiceKind.PROMPT
        if greets or (setting is Setting.AWAY and person >= 0 > recorded):
            # An advert can name its speaker, but only a person asks how they can help.
            return None if speech.music_follows and not cues.has("greeting") else VoiceKind.HUMAN
        if recorded >= 0 or cues.has("notice"):
            return (
                VoiceKind.HOLD
                if is_holding or cues.has("hold") or speech.music_follows
                else VoiceKind.PROMPT
            )
        return None
