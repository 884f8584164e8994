"""Detects a TTY (text telephone) by its Baudot tones: 1400 Hz and 1800 Hz, 22 ms for each bit."""

from collections import deque

import numpy as np

from clinicline.dsp.audio import RATE, Pcm, peak_at
from clinicline.dsp.jit import kernel

_BLOCK = 40  # each tone has a whole number of cycles in it
_BASIS = np.exp(-2j * np.pi * np.outer([1400, 1800], np.arange(_BLOCK)) / RATE)
_MIN_POWER = (32768 * peak_at(-45)) ** 2 / 2
_PURITY = 0.7
_REMEMBERED_BLOCKS = 120
_PURE_BLOCKS = 60
_CHANGES = 5


@kernel("i8(i2[:])")
def _tone(block: Pcm) -> int:
    """1 for a mark, 2 for a space, 0 for anything else."""
    samples = block.astype(np.float64)
    power = samples.var()
    for index in range(2):
        share = 2 * np.abs(np.sum(_BASIS[index] * samples) / _BLOCK) ** 2
        if power > _MIN_POWER and share > _PURITY * power:
            return index + 1
    return 0


class TtyDetector:
    def __init__(self) -> None:
        self._tones: deque[int] = deque(maxlen=_REMEMBERED_BLOCKS)

    def feed(self, frame: Pcm) -> bool:
        """True once about two characters have been typed."""
        self._tones.extend(_tone(block) for block in frame.reshape(-1, _BLOCK))
        if len(self._tones) - self._tones.count(0) < _PURE_BLOCKS:
            return False
        return bool(np.count_nonzero(np.diff([tone for tone in self._tones if tone])) >= _CHANGES)
