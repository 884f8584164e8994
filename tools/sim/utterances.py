"""Synthesised sentences for simulated callers, marked where their deciding words end."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from clinicline.dsp.audio import Pcm, silence

_AUDIBLE = 0.02  # of the peak


@dataclass(frozen=True)
class SpokenSentence:
    pcm: Pcm
    decided_at: int  # the sample at which the deciding words end
    starts_at: int = 0  # the sample at which the words begin


def trimmed(pcm: Pcm, audible_share: float = _AUDIBLE) -> Pcm:
    loudness = np.abs(pcm.astype(np.int32))
    audible = np.flatnonzero(loudness > audible_share * loudness.max())
    return pcm[audible[0] : audible[-1] + 1]


def whole_sentence(pcm: Pcm) -> SpokenSentence:
    """One in which every word counts."""
    return SpokenSentence(pcm, len(pcm))


def utterance(speak: Callable[[str], Pcm], deciding: str, talking_on: str) -> SpokenSentence:
    """The two halves are spoken apart, so the boundary is known, and joined in one breath."""
    first = np.concatenate([silence(0.1), trimmed(speak(deciding))])
    second = trimmed(speak(talking_on)) if talking_on else silence(0.1)
    return SpokenSentence(np.concatenate([first, silence(0.04), second]), len(first))
