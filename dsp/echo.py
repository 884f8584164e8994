"""Acoustic echo cancellation: subtracts our own playout from the audio that a line sends back."""

import numpy as np

from clinicline.dsp.audio import FRAME, RATE, Pcm, Wave, to_pcm, to_wave
from clinicline.dsp.jit import kernel

LONGEST_DELAY_S = 0.8
_WINDOW = 16 * FRAME
_TAPS = 24
# What was played, from one window and the longest delay ago to a little ahead of now.
AHEAD_S = 0.08
SPAN = _WINDOW + round((LONGEST_DELAY_S + AHEAD_S) * RATE)
_FFT = 10240
_SEARCH_EVERY_FRAMES = 4
_MIN_CORRELATION = 0.3
_ONLY_ECHO_BELOW = 0.15  # of the frame's power, left after subtraction
_SURELY_ECHO_BELOW = 0.05
_FRAMES_TO_TRUST = 10


@kernel("f4[::1](f4[::1], f4[::1])")
def _echo_path(played: Wave, heard: Wave) -> Wave:
    """Fits a short filter from `played`, which is _TAPS - 1 longer, to `heard` by least squares."""
    gram = np.zeros((_TAPS, _TAPS + 1))
    for tap in range(_TAPS):
        shifted = played[tap : tap + _WINDOW]
        own = np.float32(0)
        shared = np.float32(0)
        for n in range(_WINDOW):
            own += played[n] * shifted[n]
            shared += heard[n] * shifted[n]
        gram[0, tap] = own
        gram[tap, 0] = own
        gram[tap, _TAPS] = shared
    for row in range(1, _TAPS):
        for column in range(row, _TAPS):
            entering = played[_WINDOW + row - 1] * played[_WINDOW + column - 1]
            value = gram[row - 1, column - 1] + entering - played[row - 1] * played[column - 1]
            gram[row, column] = value
            gram[column, row] = value
    ridge = 1e-3 * gram[0, 0] + 1e-9
    for tap in range(_TAPS):
        gram[tap, tap] += ridge
    # numba's own solver needs SciPy.
    for pivot in range(_TAPS):
        for row in range(_TAPS):
            if row == pivot:
                continue
            factor = gram[row, pivot] / gram[pivot, pivot]
            for column in range(_TAPS + 1):
                gram[row, column] -= factor * gram[pivot, column]
    return (gram[:, _TAPS] / np.diag(gram[:, :_TAPS])).astype(np.float32)


def _best_place(played: Wave, heard: Wave) -> int | None:
    """Where in `played` the heard window best fits, if it fits at all."""
    spectrum = np.fft.rfft(played, _FFT) * np.conj(np.fft.rfft(heard, _FFT))
    products = np.fft.irfft(spectrum, _FFT)[: SPAN - _WINDOW]
    total = np.cumsum(played**2, dtype=np.float64)
    power = (total[_WINDOW:] - total[:-_WINDOW] + 1e-4) * (float(heard @ heard) + 1e-9)
    correlation = np.abs(products) / np.sqrt(power)
    return int(correlation.argmax()) if correlation.max() > _MIN_CORRELATION else None


def _moved_to(echo: Wave, frame: Wave) -> int | None:
    """Where a window of `echo` begins that ends in this very frame, if there is one."""
    endings = echo[_WINDOW - FRAME :]
    total = np.cumsum(np.concatenate([[0], endings**2]))
    changes = total[FRAME:] - total[:-FRAME] - 2 * np.correlate(endings, frame)
    left = 1 + changes.min() / float(frame @ frame)
    return int(changes.argmin()) if left < _SURELY_ECHO_BELOW else None


class EchoCanceller:
    """Finds the delay afresh every 80 ms, because loss and jitter keep moving it.

    That search needs most of a window at the new delay, which is long enough to leak a word. So
    once the line's echo is known, each frame that is left is also looked for at every delay.

    A frame is silenced only if it is nearly all echo, so it cannot deafen the line to a caller.
    """

    def __init__(self) -> None:
        self._heard = np.zeros(_WINDOW, np.float32)
        self._place: int | None = None
        self._frames_to_search = 0
        self._frames_of_echo = 0
        self._known_path = np.zeros(_TAPS, np.float32)

    def cancel(self, frame: Pcm, played: Wave | None) -> Pcm:
        """`played` is SPAN long and moves on by one frame each time, or None if it is silent."""
        wave = to_wave(frame)
        self._heard = np.concatenate([self._heard[FRAME:], wave])
        if played is None or (power := float(wave @ wave)) < 1e-5:
            self._frames_to_search = 0
            return frame
        rest = self._subtract(wave, played)
        left = float(rest @ rest) / power
        if left <= _ONLY_ECHO_BELOW or self._follows_a_jump(wave, played):
            return np.zeros_like(frame)
        return to_pcm(rest) if left < 1 else frame

    def _subtract(self, wave: Wave, played: Wave) -> Wave:
        if not self._frames_to_search:
            self._place = _best_place(played, self._heard)
            self._frames_to_search = _SEARCH_EVERY_FRAMES
        self._frames_to_search -= 1
        if self._place is None:
            return wave
        start = min(max(self._place - _TAPS // 2, 0), SPAN - _WINDOW - _TAPS)
        source = played[start : start + _WINDOW + _TAPS - 1]
        path = _echo_path(source, self._heard)
        rest: Wave = wave - np.correlate(source[_WINDOW - FRAME :], path)
        if rest @ rest < _SURELY_ECHO_BELOW * (wave @ wave):
            self._known_path = path
            self._frames_of_echo += 1
        return rest

    def _follows_a_jump(self, wave: Wave, played: Wave) -> bool:
        if self._frames_of_echo < _FRAMES_TO_TRUST:
            return False
        echo = np.correlate(played, self._known_path)
        if (start := _moved_to(echo, wave)) is None:
            return False
        # As if the delay had been this all along.
        self._heard = np.concatenate([echo[start : start + _WINDOW - FRAME], wave])
        self._frames_to_search = 0
        return True
