"""The audio format of a call: 8 kHz mono, in 20 ms frames."""

import numpy as np
import soxr
from numpy.typing import NDArray

Pcm = NDArray[np.int16]
Wave = NDArray[np.float32]

RATE = 8000
FRAME = 160
FRAME_S = FRAME / RATE
# G.711 clips a sine wave at +3.17 dBm0.
PEAK_AT_0_DBM0 = 10 ** (-3.17 / 20)


def to_wave(pcm: Pcm) -> Wave:
    return pcm.astype(np.float32) / np.float32(32768)


def to_pcm(wave: NDArray[np.floating]) -> Pcm:
    pcm: Pcm = np.clip(np.rint(wave * 32768), -32768, 32767).astype(np.int16)
    return pcm


def resample(wave: Wave, source_rate: int, rate: int) -> Wave:
    resampled: Wave = soxr.resample(wave, source_rate, rate)
    return resampled


def silence(seconds: float) -> Pcm:
    return np.zeros(round(seconds * RATE), np.int16)


def peak_at(dbm0: float) -> float:
    """The amplitude of a sine wave at this level, where full scale is 1."""
    return float(PEAK_AT_0_DBM0 * 10 ** (dbm0 / 20))


def tone(seconds: float, dbm0_by_hertz: dict[float, float]) -> Pcm:
    time = np.arange(round(seconds * RATE)) / RATE
    waves = [
        peak_at(dbm0) * np.sin(2 * np.pi * hertz * time) for hertz, dbm0 in dbm0_by_hertz.items()
    ]
    return to_pcm(np.sum(waves, axis=0))


def ringback() -> Pcm:
    """One cycle of the North American ringing tone, its pause shortened to reassure."""
    return np.concatenate([silence(0.5), tone(2, {440: -19, 480: -19}), silence(2.5)])
