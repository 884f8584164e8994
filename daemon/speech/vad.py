"""Picks the speech out of a line's audio."""

import math
from collections import deque

from clinicline.dsp.audio import FRAME_S, Pcm
from clinicline.dsp.energy import EnergyGate
from clinicline.models.vad import SileroStream

PRE_ROLL_FRAMES = 16
HANGOVER_FRAMES = 15
_BEGINS_ABOVE = 0.4
_LASTS_ABOVE = 0.25


class VoiceDetector:
    """The model is sure of speech only a little way in, so the audio before that is kept."""

    def __init__(self) -> None:
        self.last_voice = -math.inf
        self.voiced_s = 0.0  # without a break
        self._gate = EnergyGate()
        self._model = SileroStream()
        self._pre_roll: deque[Pcm] = deque(maxlen=PRE_ROLL_FRAMES)
        self._skipped: deque[Pcm] = deque(maxlen=PRE_ROLL_FRAMES)
        self._hangover = 0

    def _probability(self, frame: Pcm) -> float:
        if not self._gate.passes(frame):
            self._skipped.append(frame)
            return 0
        # Without the quiet that came before it, the model misses a word as short as "eight".
        while self._skipped:
            self._model.speech_probability(self._skipped.popleft())
        return self._model.speech_probability(frame)

    def speech_in(self, frame: Pcm, now: float) -> list[Pcm]:
        """The frames that are now known to be speech or its edges: none, this one, or several."""
        probability = self._probability(frame)
        self._pre_roll.append(frame)
        voiced = probability > (_LASTS_ABOVE if self._hangover else _BEGINS_ABOVE)
        self.voiced_s = self.voiced_s + FRAME_S if voiced else 0
        if voiced:
            self._hangover = HANGOVER_FRAMES
            self.last_voice = now
        elif self._hangover:
            self._hangover -= 1
        else:
            return []
        speech = list(self._pre_roll)
        self._pre_roll.clear()
        return speech
