"""Tells the caller's voice from a fainter one in their room, by the caller's own level. No I/O."""

import math

from clinicline.dsp.audio import FRAME_S

# Levels here are of the loudest 20 ms in half a second of speech.
_BLOCK_FRAMES = 25
_USUAL_DBM0 = -10.0
_FAINTER_DB = 15
_LEARNING_RATE = 0.25
# A caller's own weak sounds follow their loud ones this closely.
_CARRIES_S = 0.16
# A faint voice is steady after so much of it over the assistant, or after a louder caller.
_OVER_THE_ASSISTANT_S = 0.8
_AFTER_THE_CALLER_S = 2.0
_ENDED_BY_SILENCE_S = 2.5


class BackgroundDetector:
    """A faint voice is the caller's if it takes turns, and the room's if it talks on regardless."""

    def __init__(self) -> None:
        self._level: float | None = None
        self._block: list[float] = []
        self._voiced_at = -math.inf
        self._loud_at = -math.inf
        self._over_the_assistant_s = 0.0
        self._after_the_caller_s = 0.0
        self._is_steady = False
        self._has_answered = False

    def assistant_begins(self) -> None:
        """The next answer may be a faint one, from a caller who has put the phone down."""
        self._has_answered = False

    def is_background(self, level_dbm0: float, now: float, *, assistant_speaks: bool) -> bool:
        """Takes each frame that has a voice in it."""
        if now - self._voiced_at > _ENDED_BY_SILENCE_S:
            self._over_the_assistant_s = 0
            self._after_the_caller_s = 0
            self._is_steady = False
        self._voiced_at = now
        if level_dbm0 >= (_USUAL_DBM0 if self._level is None else self._level) - _FAINTER_DB:
            self._loud_at = now
            self._has_answered = True
            self._after_the_caller_s = 0
            self._learn(level_dbm0)
        if now - self._loud_at <= _CARRIES_S:
            return False
        if assistant_speaks:
            self._over_the_assistant_s += FRAME_S
        elif self._has_answered and self._level is not None:
            self._after_the_caller_s += FRAME_S
        elif self._level is None and not self._is_steady:
            self._learn(level_dbm0)
        self._is_steady |= self._over_the_assistant_s >= _OVER_THE_ASSISTANT_S
        self._is_steady |= self._after_the_caller_s >= _AFTER_THE_CALLER_S
        return assistant_speaks or self._is_steady

    def _learn(self, level_dbm0: float) -> None:
        self._block.append(level_dbm0)
        if len(self._block) < _BLOCK_FRAMES:
            return
        peak = max(self._block)
        self._block = []
        if self._level is None or peak > self._level + _FAINTER_DB:
            self._level = peak
        else:
            self._level += _LEARNING_RATE * (peak - self._level)
