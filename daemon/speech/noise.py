"""Loud sound that is not a clear voice. It may hide one, so it is not silence."""

from collections import deque

from clinicline.dsp.audio import FRAME_S, Pcm
from clinicline.dsp.energy import level_dbm0

# Quiet callers speak at about this level, and a line's own noise is well below it.
_LOUD_DBM0 = -40
# Anything shorter is a key's tone, a click or the edge of a word.
_LASTS_FRAMES = 12
_ENOUGH_FRAMES = round(1 / FRAME_S)
# A clear voice dips further than this between its sounds. Under music, it cannot.
_DIPS_DB = 17
_DIPS_WITHIN_FRAMES = round(1.5 / FRAME_S)


class NoiseMeter:
    def __init__(self) -> None:
        self._loud: deque[float] = deque(maxlen=_DIPS_WITHIN_FRAMES)  # levels, without a break
        self._voiceless_frames = 0
        self._noisy_at: deque[float] = deque(maxlen=_ENOUGH_FRAMES)

    def feed(self, frame: Pcm, now: float, *, voiced: bool) -> None:
        if (level := level_dbm0(frame)) < _LOUD_DBM0:
            self._loud.clear()
            self._voiceless_frames = 0
            return
        self._loud.append(level)
        self._voiceless_frames = 0 if voiced else self._voiceless_frames + 1
        if len(self._loud) == _DIPS_WITHIN_FRAMES and max(self._loud) - min(self._loud) < _DIPS_DB:
            self._count(_ENOUGH_FRAMES, now)
        elif self._voiceless_frames == _LASTS_FRAMES:
            self._count(_LASTS_FRAMES, now)
        elif self._voiceless_frames > _LASTS_FRAMES:
            self._count(1, now)

    def _count(self, frames: int, now: float) -> None:
        self._noisy_at.extend(now - back * FRAME_S for back in reversed(range(frames)))

    def lasted_since(self, moment: float) -> bool:
        """True if there has been a second of it, in all."""
        return len(self._noisy_at) == _ENOUGH_FRAMES and self._noisy_at[0] > moment
