"""Degrades speech as a poor telephone line would."""

import numpy as np

from clinicline.dsp.audio import FRAME, Pcm, silence

LEAD_S = 0.5
_STEPS = np.arange(128)
_MU_LAW = ((_STEPS % 16 * 8 + 132) << (_STEPS // 16)) - 132


def over_a_bad_line(
    pcm: Pcm, seed: int, tail_s: float = 1, noise_below_db: float = 15, lost: float = 0.03
) -> Pcm:
    """White noise, G.711 µ-law, and packets lost with nothing to conceal them."""
    chance = np.random.default_rng(seed)
    noise_rms = np.sqrt(np.mean(pcm.astype(float) ** 2)) / 10 ** (noise_below_db / 20)
    padded = np.concatenate([silence(LEAD_S), pcm, silence(tail_s)])
    noisy = padded + chance.normal(0, noise_rms, len(padded))
    steps = np.searchsorted((_MU_LAW[1:] + _MU_LAW[:-1]) / 2, np.abs(noisy))
    arrived = np.repeat(chance.random(len(noisy) // FRAME + 1) > lost, FRAME)[: len(noisy)]
    heard: Pcm = (np.sign(noisy) * _MU_LAW[steps] * arrived).astype(np.int16)
    return heard
