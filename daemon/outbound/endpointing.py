"""Endpointing: how long a pause must last before the far end is taken to have finished speaking."""

import re

from clinicline.daemon.lang.en.normalise import digits_in
from clinicline.daemon.outbound.call_progress import RecognisedSpeech
from clinicline.daemon.outbound.machine_detection import FarEndState, VoiceDecision, VoiceKind
from clinicline.daemon.settings.content.outbound import ItemKind

# The pause that ends each kind of speech.
_GREETING_S = 0.7
_DOUBTFUL_GREETING_S = 1.3
_ANSWER_S = 0.9
_SPELLING_S = 1.4
_UNFINISHED_S = 2.0
_RECORDING_S = 1.4
_BEFORE_MUSIC_S = 0.5

_LONGEST_GREETING_S = 2.6
# The kinds of answer that are dictated, and how many digits a whole one has.
_DICTATED_DIGITS: dict[ItemKind, int] = {"fax_or_email": 10, "code": 6}
_ENDS_MID_SENTENCE = re.compile(r"(?i)(?:,|\b(?:is|it's|the|and|to|at|dot|be|so|um|uh|of|see))\W*$")


def pause_needed_s(
    voice: VoiceDecision, speech: RecognisedSpeech, far_end: FarEndState, expected: ItemKind | None
) -> float:
    """`expected` is the kind of answer that we have asked for, if any."""
    if voice.kind is not VoiceKind.HUMAN:
        return _BEFORE_MUSIC_S if speech.music_follows and not voice.options else _RECORDING_S
    if far_end is not FarEndState.TALKING:
        return _after_a_greeting_s(voice, speech, far_end)
    if _ENDS_MID_SENTENCE.search(speech.text):
        return _UNFINISHED_S
    if expected in _DICTATED_DIGITS:
        if 0 < len(digits_in(speech.text)) < _DICTATED_DIGITS[expected]:
            return _UNFINISHED_S
        if len(voice.cues.words) > 3:
            return _SPELLING_S
    return _ANSWER_S


def _after_a_greeting_s(
    voice: VoiceDecision, speech: RecognisedSpeech, far_end: FarEndState
) -> float:
    if voice.is_sure:
        return _GREETING_S
    if far_end is FarEndState.RINGING_A_DESK:
        return _ANSWER_S
    is_short = speech.ended - speech.began <= _LONGEST_GREETING_S
    return _DOUBTFUL_GREETING_S if is_short else _UNFINISHED_S
