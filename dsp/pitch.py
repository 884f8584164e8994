"""Pitch tracking by autocorrelation, and the cycle measures behind jitter, shimmer and tremor."""

import numpy as np
from numpy.typing import NDArray

from clinicline.dsp.audio import RATE, Wave
from clinicline.dsp.jit import kernel

HOP = 80
HOP_S = HOP / RATE
_WINDOW = 200
_SHORTEST_LAG = RATE // 500
_LONGEST_LAG = RATE // 60
_VOICED_ABOVE = 0.65
_SILENT_BELOW = 0.04  # of the loudest window
# Two periods match nearly as well as one, so the shortest lag that is this good wins.
_OCTAVE_MARGIN = 0.9

Floats = NDArray[np.float64]


@kernel("f8(f4[::1], i8, i8, i8)")
def _correlation(wave: Wave, start: int, lag: int, length: int) -> float:
    first = wave[start : start + length]
    second = wave[start + lag : start + lag + length]
    product = np.float32(0)
    power = np.float32(0)
    later_power = np.float32(0)
    for n in range(length):
        product += first[n] * second[n]
        power += first[n] * first[n]
        later_power += second[n] * second[n]
    return float(product / (np.sqrt(np.float64(power) * later_power) + 1e-20))


@kernel("UniTuple(f8, 2)(f8, f8, f8)")
def _parabolic_peak(before: float, at: float, after: float) -> tuple[float, float]:
    """The offset and height of the parabola through three points."""
    bend = before - 2 * at + after
    offset = min(max(0.5 * (before - after) / bend, -1), 1) if bend < 0 else 0.0
    return offset, at - 0.25 * (before - after) * offset


@kernel("f8[::1](f4[::1])")
def track(wave: Wave) -> Floats:
    """Hertz at each 10 ms, or 0 where there is no voice."""
    hertz = np.zeros(max(0, (len(wave) - _WINDOW - _LONGEST_LAG - 2) // HOP + 1))
    levels = np.zeros(len(hertz))
    for hop in range(len(hertz)):
        levels[hop] = wave[hop * HOP : hop * HOP + _WINDOW].std()
    correlation = np.zeros(_LONGEST_LAG + 2)
    quiet = _SILENT_BELOW * levels.max() if len(levels) else 0
    for hop in range(len(hertz)):
        if levels[hop] <= quiet:
            continue
        for lag in range(_SHORTEST_LAG - 1, _LONGEST_LAG + 2):
            correlation[lag] = _correlation(wave, hop * HOP, lag, _WINDOW)
        needed = max(_VOICED_ABOVE, _OCTAVE_MARGIN * correlation.max())
        for lag in range(_SHORTEST_LAG, _LONGEST_LAG + 1):
            if correlation[lag - 1] < correlation[lag] >= correlation[lag + 1]:
                offset, height = _parabolic_peak(
                    correlation[lag - 1], correlation[lag], correlation[lag + 1]
                )
                if height >= needed:
                    hertz[hop] = RATE / (lag + offset)
                    break
    return hertz


@kernel("f8[:, ::1](f4[::1], f8[::1], i8)")
def cycles(wave: Wave, hertz: Floats, rate: int) -> Floats:
    """The length in seconds and the amplitude of each cycle of one voiced stretch.

    Each cycle is found by matching the waveform of the one before. `wave` is at `rate`.
    """
    found = np.zeros((int(len(hertz) * HOP_S * hertz.max()) * 2 + 2, 2))
    period = int(rate / hertz[0])
    pulse = float(period + np.argmax(np.abs(wave[period : 2 * period])))
    count = 0
    for _ in range(len(found)):
        period = int(rate / hertz[min(int(pulse / rate / HOP_S), len(hertz) - 1)])
        start = int(pulse + 0.5) - period // 2
        shortest = int(0.8 * period)
        longest = int(1.25 * period)
        if start < 0 or start + longest + period + 1 > len(wave):
            break
        scores = np.zeros(longest - shortest + 3)
        for index in range(len(scores)):
            scores[index] = _correlation(wave, start, shortest - 1 + index, period)
        best = 1 + np.argmax(scores[1:-1])
        lag = (
            shortest
            - 1
            + best
            + _parabolic_peak(scores[best - 1], scores[best], scores[best + 1])[0]
        )
        power = 0.0
        for n in range(period):
            taper = 0.5 + 0.5 * np.cos(2 * np.pi * (start + n - pulse) / period)
            power += (taper * wave[start + n]) ** 2
        found[count, 0] = lag / rate
        found[count, 1] = np.sqrt(power / period)
        pulse += lag
        count += 1
    return found[:count].copy()


@kernel("UniTuple(f8, 2)(f8[:], f8)")
def unsteadiness(values: Floats, largest_step: float) -> tuple[float, float]:
    """The summed change between neighbours, and their summed size. A leap is a tracking error."""
    change = 0.0
    size = 0.0
    for n in range(1, len(values)):
        low = min(values[n - 1], values[n])
        high = max(values[n - 1], values[n])
        if high <= largest_step * low:
            change += high - low
            size += (high + low) / 2
    return change, size


@kernel("f8[::1](f8[::1], f8[::1])")
def wobble(contour: Floats, rates: Floats) -> Floats:
    """The amplitude with which a contour, already level, swings at each of `rates`."""
    amplitudes = np.zeros(len(rates))
    for index in range(len(rates)):
        swing = 0j
        weight = 0.0
        for n in range(len(contour)):
            taper = np.sin(np.pi * (n + 1) / (len(contour) + 1))
            swing += taper * contour[n] * np.exp(-2j * np.pi * rates[index] * n * HOP_S)
            weight += taper
        amplitudes[index] = 2 * abs(swing) / weight
    return amplitudes
