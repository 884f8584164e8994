"""Whether two stretches of speech are the same recording, by how their loudness rises and falls."""

from collections.abc import Sequence

import numpy as np

from clinicline.dsp.audio import Pcm, Wave
from clinicline.dsp.energy import level_dbm0

_SHORTEST_FRAMES = 70
_SLIP_FRAMES = 15
# Whatever is this far below the peak may be music or noise, which differs each time.
_RANGE_DB = 22
_SAME = 0.9


def contour(frames: Sequence[Pcm]) -> Wave:
    levels = np.array([level_dbm0(frame) for frame in frames], np.float32)
    clipped: Wave = np.maximum(levels, levels.max() - _RANGE_DB)
    return clipped


def is_same_recording(one: Wave, other: Wave) -> bool:
    if min(len(one), len(other)) < _SHORTEST_FRAMES or abs(len(one) - len(other)) > _SLIP_FRAMES:
        return False
    middle = one[_SLIP_FRAMES:-_SLIP_FRAMES] - one[_SLIP_FRAMES:-_SLIP_FRAMES].mean()
    slips = np.lib.stride_tricks.sliding_window_view(other, len(middle))
    slips = slips - slips.mean(axis=1, keepdims=True)
    sizes = np.linalg.norm(slips, axis=1) * np.linalg.norm(middle) + 1e-6
    return bool((slips @ middle / sizes).max() >= _SAME)
