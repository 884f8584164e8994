"""The North American network's tones."""

from functools import cache

import numpy as np

from clinicline.dsp.audio import RATE, Pcm, peak_at, silence, to_pcm, tone

RING = tone(2, {440: -19, 480: -19})
BUSY = np.concatenate([tone(0.5, {480: -24, 620: -24}), silence(0.5)])
BEEP = tone(0.4, {1000: -15})
# The special information tones for a number that has been disconnected.
SIT = np.concatenate(
    [tone(0.274, {913.8: -20}), tone(0.274, {1370.6: -20}), tone(0.38, {1776.7: -20})]
)
FAX_ANSWER = np.concatenate([tone(3, {2100: -15}), silence(0.075)])


@cache
def fax_warble() -> Pcm:
    """V.21's upper channel: a second of flags, then data, at 300 bits a second."""
    bits = np.concatenate(
        [[0, 1, 1, 1, 1, 1, 1, 0] * 38, np.random.default_rng(0).integers(0, 2, 400)]
    )
    hertz = 1850 - 200 * bits[np.arange(len(bits) * RATE // 300) * 300 // RATE]
    return to_pcm(peak_at(-15) * np.sin(2 * np.pi * np.cumsum(hertz) / RATE))
