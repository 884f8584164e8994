"""Loud sound in which no voice was found. It may hide one, so it is not silence."""

from collections import deque

from clinicline.dsp.audio import FRAME_S, Pcm
from clinicline.dsp.energy import level_dbm0

# Quiet callers speak at about this level, and a line's own noise is well below it.
_LOUD_DBM0 = -40
# Anything shorter is a key's tone, a click or the edge of a word.
_LASTS_FRAMES = 12
_ENOUGH_FRAMES = round(1 / FRAME_S)


class NoiseMeter:
    def __init__(self) -> None:
        self._run: list[float] = []
        self._latest: deque[float] = deque(maxlen=_ENOUGH_FRAMES)

    def feed(self, frame: Pcm, now: float, *, voiced: bool) -> None:
        if voiced or level_dbm0(frame) < _LOUD_DBM0:
            self._run = []
        elif len(self._run) < _LASTS_FRAMES:
            self._run.append(now)
            if len(self._run) == _LASTS_FRAMES:
                self._latest.extend(self._run)
        else:
            self._latest.append(now)

    def lasted_since(self, moment: float) -> bool:
        """True if there has been a second of it, in all."""
        return len(self._latest) == _ENOUGH_FRAMES and self._latest[0] > moment
