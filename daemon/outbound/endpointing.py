"""How long a pause must be before the far end is taken to have finished."""

import re

from clinicline.daemon.lang.en.normalise import digits_in
from clinicline.daemon.outbound.call_progress import RecognisedSpeech
from clinicline.daemon.outbound.machine_detection import Setting, VoiceDecision, VoiceKind

_GREETING_S = 0.7
_DOUBTFUL_GREETING_S = 1.3
_ANSWER_S = 0.9
_SPELLING_S = 1.4
_UNFINISHED_S = 2.0
_RECORDING_S = 1.4
_BEFORE_MUSIC_S = 0.5
_LONG_ENOUGH_FOR_A_GREETING_S = 2.6
_HANGS = re.compile(r"(?i)(?:,|\b(?:is|it's|the|and|to|at|dot|be|so|um|uh|of|see))\W*$")


def pause_needed_s(
    voice: VoiceDecision, speech: RecognisedSpeech, setting: Setting, asking: str
) -> float:
    if voice.kind is not VoiceKind.HUMAN:
        return _BEFORE_MUSIC_S if speech.music_follows and not voice.options else _RECORDING_S
    if setting is not Setting.TALK:
        if voice.is_sure or setting is Setting.RUNG:
            return _GREETING_S if voice.is_sure else _ANSWER_S
        is_short = speech.ended - speech.began <= _LONG_ENOUGH_FOR_A_GREETING_S
        return _DOUBTFUL_GREETING_S if is_short else _UNFINISHED_S
    digits = len(digits_in(speech.text))
    is_partial = 0 < digits < {"fax_or_email": 10, "code": 6}.get(asking, 0)
    if is_partial or _HANGS.search(speech.text):
        return _UNFINISHED_S
    is_spelling = asking in ("fax_or_email", "code") and len(voice.cues.words) > 3
    return _SPELLING_S if is_spelling else _ANSWER_S
