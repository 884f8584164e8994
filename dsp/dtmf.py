"""DTMF keypad tones: a detector to the limits of ITU-T Q.24, and a generator."""

import numpy as np
from numpy.typing import NDArray

from clinicline.dsp.audio import RATE, Pcm, peak_at, silence, to_wave, tone
from clinicline.dsp.jit import kernel

KEYS = "123A456B789C*0#D"
ROWS = (697.0, 770.0, 852.0, 941.0)
COLUMNS = (1209.0, 1336.0, 1477.0, 1633.0)

# Each limit lies between what Q.24 must accept and what it must reject.
_WINDOW = 160
_HOP = 40
_HOPS_TO_PRESS = 5  # a 40 ms tone fills six or more windows, a 23 ms tone at most four
_HOPS_TO_RELEASE = 7  # a 10 ms break spoils at most five, a 40 ms pause eight or more
_MAX_OFFSET = 0.025
_MIN_POWER = peak_at(-42) ** 2 / 2
_MAX_TWIST = 10 ** (9.5 / 10)
_MIN_PURITY = 0.8  # the two tones' share of all the power: what keeps speech and music out

_OMEGA = 2 * np.pi * np.array(ROWS + COLUMNS) / RATE
_HANN = np.hanning(_WINDOW + 2)[1:-1]
_BASIS = _HANN * np.exp(-1j * np.outer(_OMEGA, np.arange(_WINDOW))) / _HANN.sum()
_POWER_WEIGHTS = _HANN**2 / (_HANN**2).sum()


@kernel("UniTuple(f8, 2)(c16, c16, f8)")
def _measure(now: complex, before: complex, omega: float) -> tuple[float, float]:
    """A tone's power and its relative offset from `omega`, read from one hop's phase advance."""
    offset = np.angle(now * np.conj(before) * np.exp(-1j * omega * _HOP)) / _HOP
    bins = min(abs(offset) * _WINDOW / (2 * np.pi), 0.9)
    window_gain = np.sinc(bins) / (1 - bins * bins)
    return 2 * (abs(now) / window_gain) ** 2, abs(offset) / omega


@kernel("i8[::1](f4[::1], c16[::1])")
def _keys_by_hop(wave: NDArray[np.float32], before: NDArray[np.complex128]) -> NDArray[np.int64]:
    """For each window, an index into KEYS or -1. `before` carries the last spectrum over."""
    keys = np.full(max(0, (len(wave) - _WINDOW) // _HOP + 1), -1, np.int64)
    spectrum = np.zeros(8, np.complex128)
    for hop in range(len(keys)):
        window = wave[hop * _HOP : hop * _HOP + _WINDOW]
        mean = window.mean()
        power = 0.0
        for n in range(_WINDOW):
            power += _POWER_WEIGHTS[n] * (window[n] - mean) ** 2
        if power < _MIN_POWER:
            continue
        for frequency in range(8):
            total = 0j
            for n in range(_WINDOW):
                total += _BASIS[frequency, n] * window[n]
            spectrum[frequency] = total
        row = np.argmax(np.abs(spectrum[:4]))
        column = 4 + np.argmax(np.abs(spectrum[4:]))
        low, low_offset = _measure(spectrum[row], before[row], _OMEGA[row])
        high, high_offset = _measure(spectrum[column], before[column], _OMEGA[column])
        before[:] = spectrum
        if (
            max(low_offset, high_offset) < _MAX_OFFSET
            and min(low, high) > max(_MIN_POWER, max(low, high) / _MAX_TWIST)
            and low + high > _MIN_PURITY * power
        ):
            keys[hop] = row * 4 + column - 4
    return keys


class DtmfDetector:
    """Takes audio in pieces of any size, and reports each press once, about 35 ms into it."""

    def __init__(self) -> None:
        self._unread = np.zeros(0, np.float32)
        self._spectrum = np.zeros(8, np.complex128)
        self._candidate = -1
        self._candidate_hops = 0
        self._down = -1
        self._hops_since_down = 0

    def feed(self, pcm: Pcm) -> str:
        wave = np.concatenate([self._unread, to_wave(pcm)])
        keys = _keys_by_hop(wave, self._spectrum)
        self._unread = wave[len(keys) * _HOP :]
        return "".join(self._debounce(key) for key in keys.tolist())

    def _debounce(self, key: int) -> str:
        self._candidate_hops = self._candidate_hops + 1 if key == self._candidate else 1
        self._candidate = key
        self._hops_since_down = 0 if key == self._down else self._hops_since_down + 1
        if self._hops_since_down >= _HOPS_TO_RELEASE:
            self._down = -1
        if key in (-1, self._down) or self._candidate_hops < _HOPS_TO_PRESS:
            return ""
        self._down = key
        self._hops_since_down = 0
        return KEYS[key]


def detect(pcm: Pcm) -> str:
    """The keys pressed in a whole recording."""
    return DtmfDetector().feed(np.concatenate([silence(0.02), pcm, silence(0.02)]))


def generate(keys: str, *, press_s: float = 0.1, pause_s: float = 0.1, dbm0: float = -10) -> Pcm:
    parts = [silence(0)]
    for key in keys.upper():
        if key not in KEYS:
            raise ValueError(f"{key!r} is not on a telephone keypad")
        row, column = divmod(KEYS.index(key), 4)
        parts += [tone(press_s, {ROWS[row]: dbm0, COLUMNS[column]: dbm0}), silence(pause_s)]
    return np.concatenate(parts)
