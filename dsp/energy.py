"""A cheap gate that spares the voice model the frames in which nothing happens."""

import numpy as np
from numpy.typing import NDArray

from clinicline.dsp.audio import PEAK_AT_0_DBM0, Pcm
from clinicline.dsp.jit import kernel

_POWER_AT_0_DBM0 = (32768 * PEAK_AT_0_DBM0) ** 2 / 2
_QUIETEST_FLOOR = -62.0
# However noisy the line, anything louder than this is left for the voice model to judge.
_LOUDEST_FLOOR = -42.0
_MARGIN_DB = 4.0
_RISE_DB_PER_FRAME = 0.05
_HOLD_FRAMES = 15


@kernel("f8(i2[:])")
def level_dbm0(frame: Pcm) -> float:
    return float(10 * np.log10(frame.astype(np.float64).var() / _POWER_AT_0_DBM0 + 1e-10))


def audible_frames(frames: Pcm) -> NDArray[np.bool_]:
    """For each row of a whole recording's frames, whether the gate lets it through."""
    gate = EnergyGate()
    return np.fromiter(map(gate.passes, frames), np.bool_, len(frames))


class EnergyGate:
    """Opens when a frame stands above the line's noise, and stays open for 300 ms more."""

    def __init__(self) -> None:
        self._floor = _QUIETEST_FLOOR
        self._open_frames = 0

    def passes(self, frame: Pcm) -> bool:
        level = level_dbm0(frame)
        loud = level > self._floor + _MARGIN_DB
        self._open_frames = _HOLD_FRAMES if loud else max(0, self._open_frames - 1)
        floor = min(self._floor + _RISE_DB_PER_FRAME, level, _LOUDEST_FLOOR)
        self._floor = max(floor, _QUIETEST_FLOOR)
        return self._open_frames > 0
