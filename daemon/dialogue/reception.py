"""The dialogue when no flow is on: greet the caller, hear them out and pass them on. No I/O."""

import math
from dataclasses import dataclass
from enum import Enum

from clinicline.daemon.settings.content.phrases import Phrases
from clinicline.daemon.settings.routing import DeskSettings

WAITS_FOR_SPEECH_S = 6
WAITS_FOR_AUDIO_S = 4
_SHORT_PAUSE_S = 0.4


@dataclass(frozen=True)
class Situation:
    """What can be heard on the line at this tick."""

    assistant_speaking: bool
    caught_up: bool  # triage has heard all that the caller said
    last_words: float
    last_voice: float
    voiced_s: float
    last_audio: float
    misunderstood: int  # how many of the latest turns, in a row, made no sense
    language: str
    last_echo: float = -math.inf
    is_noisy: bool = False  # since their last words, there has been loud sound that may hide more


@dataclass(frozen=True)
class Say:
    text: str


class Ending(Enum):
    """Why the caller is being passed to staff."""

    HEARD_OUT = "heard_out"
    ASKED_FOR_PERSON = "asked_for_person"
    ASKED_FOR_SPANISH = "asked_for_spanish"
    OTHER_LANGUAGE = "other_language"
    NOT_UNDERSTOOD = "not_understood"
    NO_SPEECH = "no_speech"
    NO_AUDIO = "no_audio"
    NO_VOICE = "no_voice"  # the assistant's own


_KEYS = {"0": Ending.ASKED_FOR_PERSON, "9": Ending.ASKED_FOR_SPANISH}


class Reception:
    def __init__(self, opening: str, phrases: Phrases, desk: DeskSettings, now: float) -> None:
        self._opening: str | None = opening
        self._phrases = phrases
        self._desk = desk
        self._opened = now
        self._began = now
        self._listening_since = now
        self._prompted = False
        self._asked_again_at: float | None = None
        self._chosen: Ending | None = None

    def on_key(self, key: str) -> None:
        self._chosen = self._chosen or _KEYS.get(key)

    def step(self, seen: Situation, now: float) -> Say | Ending | None:
        if self._opening:
            opening = self._opening
            self._opening = None
            return Say(opening)
        if self._chosen:
            return self._chosen
        if seen.language != "en":
            return Ending.OTHER_LANGUAGE
        if seen.assistant_speaking:
            self._listening_since = now
            return None
        if seen.misunderstood >= 2:
            return Ending.NOT_UNDERSTOOD
        if seen.misunderstood and self._asked_again_at is None:
            self._asked_again_at = now
            self._opened = now
            return Say(self._phrases.not_understood)
        quiet_s = now - max(seen.last_voice, self._listening_since)
        overdue = (now - self._began) / self._desk.listen_s
        if seen.last_words > self._opened:
            pause_s = self._desk.pause_s if overdue < 1 else _SHORT_PAUSE_S
            done = (quiet_s >= pause_s and seen.caught_up) or overdue >= 2
            return Ending.HEARD_OUT if done else None
        if now - max(seen.last_audio, self._listening_since) >= WAITS_FOR_AUDIO_S:
            return self._prompt_once(self._phrases.no_audio, Ending.NO_AUDIO)
        if quiet_s >= WAITS_FOR_SPEECH_S or overdue >= 1:
            return self._prompt_once(self._phrases.no_speech, Ending.NO_SPEECH)
        return None

    def _prompt_once(self, prompt: str, ending: Ending) -> Say | Ending:
        prompted = self._prompted
        self._prompted = True
        return ending if prompted else Say(prompt)

    def resume(self, now: float) -> None:
        """Time on hold is not the caller's silence."""
        self._began = now
        self._listening_since = now
