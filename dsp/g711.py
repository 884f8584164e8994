"""G.711 decoding: the sample that each of the 256 codes stands for."""

import numpy as np

from clinicline.dsp.audio import Pcm


def _mu_law(code: int) -> int:
    bits = code ^ 0xFF
    segment = bits >> 4 & 7
    step = bits & 15
    size = 4 * (((2 * step + 33) << segment) - 33)
    return -size if bits & 0x80 else size


def _a_law(code: int) -> int:
    bits = code ^ 0x55
    segment = bits >> 4 & 7
    step = bits & 15
    size = 8 * ((2 * step + 33) << (segment - 1) if segment else 2 * step + 1)
    return size if bits & 0x80 else -size


MU_LAW: Pcm = np.array([_mu_law(code) for code in range(256)], np.int16)
A_LAW: Pcm = np.array([_a_law(code) for code in range(256)], np.int16)
