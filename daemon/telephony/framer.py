"""Turns whatever audio arrives into steady 20 ms frames."""

import numpy as np

from clinicline.dsp.audio import FRAME, Pcm, silence

_JITTER_S = 0.08
_MAX_FILL_S = 1.0


class Framer:
    """Silence suppression and loss deliver nothing at all, so gaps are filled by the clock."""

    def __init__(self, now: float) -> None:
        self.last_audio = now
        self._filled_until = now
        self._partial = silence(0)

    def frames(self, pcm: Pcm, now: float) -> list[Pcm]:
        if len(pcm):
            self.last_audio = now
            self._filled_until = now
        elif now - self.last_audio > _JITTER_S:
            pcm = silence(min(now - self._filled_until, _MAX_FILL_S))
            self._filled_until = now
        samples = np.concatenate([self._partial, pcm])
        whole = len(samples) // FRAME * FRAME
        self._partial = samples[whole:]
        return list(samples[:whole].reshape(-1, FRAME))
