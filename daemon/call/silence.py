"""Decides what to do when the caller says nothing. No I/O."""

import math
from enum import Enum, auto

from clinicline.daemon.dialogue.care_order import CareStage
from clinicline.daemon.dialogue.flows.red_flag import RED_FLAG
from clinicline.daemon.dialogue.reception import (
    WAITS_FOR_AUDIO_S,
    WAITS_FOR_SPEECH_S,
    Ending,
    Situation,
)
from clinicline.daemon.dialogue.state import CallState
from clinicline.daemon.lang.templates import sentences
from clinicline.daemon.settings.snapshot import Snapshot

_WAITS_WHEN_ASKED_TO_S = 25
# On a care call, for someone who is old, slow to answer and hard of hearing.
_UNHURRIED_S = 12
_BY_STAGE_S = {CareStage.HELLO: 2.5, CareStage.IS_PATIENT: 7, CareStage.FETCHING: 45}


class Unanswered(Enum):
    GO_ON_ALONE = auto()  # the dialogue decides what the silence means
    TAKE_AS_NO = auto()


def _patience_s(state: CallState, *, asked_to_wait: bool) -> float:
    if asked_to_wait:
        return _WAITS_WHEN_ASKED_TO_S
    if state.placed:
        return _BY_STAGE_S.get(state.placed.stage, _UNHURRIED_S)
    return WAITS_FOR_SPEECH_S


class SilenceTimer:
    def __init__(self, snapshot: Snapshot) -> None:
        self.quiet_since = -math.inf  # when the assistant last spoke, or had something to do
        self.has_prompted = False
        self._phrases = snapshot.phrases
        self._take_your_time = snapshot.script.flows.say["take_your_time"]

    def step(
        self, state: CallState, seen: Situation, now: float
    ) -> list[str] | Unanswered | Ending | None:
        """A list is the sentences of a prompt, which is given once."""
        placed = state.placed
        quiet_s = now - max(self.quiet_since, seen.last_voice)
        asked_to_wait = bool(state.recent) and state.recent[-1][1] == self._take_your_time
        is_dead = min(quiet_s, now - seen.last_audio) >= WAITS_FOR_AUDIO_S
        no_audio = is_dead and not (asked_to_wait or placed)
        if not no_audio and quiet_s < _patience_s(state, asked_to_wait=asked_to_wait):
            return None
        if state.asking.subject == RED_FLAG or state.pending_transfer:
            return Unanswered.GO_ON_ALONE
        is_overdue = self.has_prompted or (placed and placed.stage is CareStage.HELLO)
        if placed and placed.is_unverified and is_overdue:
            return Unanswered.GO_ON_ALONE
        if self.has_prompted:
            if state.asking.subject == "anything_else" and not seen.is_noisy:
                return Unanswered.TAKE_AS_NO
            return Ending.NO_AUDIO if no_audio else Ending.NO_SPEECH
        self.has_prompted = True
        if no_audio:
            return [self._phrases.no_audio]
        if not state.asking.text:
            return [self._phrases.no_speech]
        return [self._phrases.still_there, *sentences(state.asking.text)]
