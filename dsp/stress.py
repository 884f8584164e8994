"""Measures of a strained voice. They describe the sound, and are not validated biomarkers."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from clinicline.dsp import pitch
from clinicline.dsp.audio import RATE, Pcm, Wave, resample, to_wave
from clinicline.dsp.jit import kernel
from clinicline.dsp.pitch import HOP, HOP_S, Floats

_CYCLE_RATE = 2 * RATE
_MIN_VOICED_S = 0.3
_TREMOR_RATES = np.arange(3.5, 12.01, 0.25)
_TREMOR_STRETCH_HOPS = 45
_PAUSE_HOPS = 25
_BREATH_HOPS = 22

# Each limit is beyond what calm telephone speech reaches.
_ROUGH_JITTER = 4.0
_ROUGH_SHIMMER = 18.0
_TREMOR_DEPTH = 4.0
_TREMOR_REGULARITY = 0.7
_MIN_TREMOR_S = 0.9
_GASPS = 3
_GASPING_PHRASE_S = 1.0
_BROKEN_PHRASES = 5
_BROKEN_PHRASE_S = 0.45


@dataclass(frozen=True)
class Stress:
    """A measure is None when there is too little voice for it."""

    voiced_s: float = 0
    pitch_hz: float | None = None
    jitter_percent: float | None = None
    shimmer_percent: float | None = None
    tremor_hz: float | None = None
    tremor_percent: float | None = None
    phrase_s: float | None = None
    breaths: int = 0
    strain: tuple[str, ...] = ()

    @property
    def summary(self) -> str:
        if self.pitch_hz is None:
            return "too little voice to measure"
        parts = [f"pitch {self.pitch_hz:.0f} Hz"]
        if self.jitter_percent is not None:
            parts.append(f"jitter {self.jitter_percent}%, shimmer {self.shimmer_percent}%")
        if self.tremor_hz is not None:
            parts.append(f"pitch swing {self.tremor_percent}% at {self.tremor_hz} Hz")
        parts.append(f"phrases of {self.phrase_s} s, {self.breaths} breaths")
        return f"{', '.join(parts)}; {', '.join(self.strain) or 'no strain'}"


@kernel("i8[:, ::1](b1[::1], i8)")
def runs(flags: NDArray[np.bool_], bridged: int) -> NDArray[np.int64]:
    """The start and end of each run of True. Gaps shorter than `bridged` do not end one."""
    found = np.zeros((len(flags), 2), np.int64)
    count = 0
    for at in np.flatnonzero(flags):
        if count == 0 or at - found[count - 1, 1] >= bridged:
            found[count, 0] = at
            count += 1
        found[count - 1, 1] = at + 1
    return found[:count].copy()


def _steady_stretches(hertz: Floats) -> list[slice]:
    leaps = np.abs(np.diff(np.log(np.maximum(hertz, 1)), prepend=0)) > 0.15
    return [slice(start, end) for start, end in runs((hertz > 0) & ~leaps, 1) if end - start >= 6]


def _roughness(wave: Wave, hertz: Floats) -> tuple[float, float] | None:
    """Local jitter and shimmer, as Praat defines them."""
    fine = resample(wave, RATE, _CYCLE_RATE)
    step = HOP * _CYCLE_RATE // RATE
    totals = np.zeros((2, 2))
    for stretch in _steady_stretches(hertz):
        audio = fine[stretch.start * step : (stretch.stop + 2) * step]
        lengths, amplitudes = pitch.cycles(audio, hertz[stretch], _CYCLE_RATE).T
        totals += [pitch.unsteadiness(lengths, 1.3), pitch.unsteadiness(amplitudes, 1.6)]
    if not totals[:, 1].all():
        return None
    jitter, shimmer = (100 * totals[:, 0] / totals[:, 1]).tolist()
    return jitter, shimmer


def _tremor(hertz: Floats) -> tuple[float, float, bool] | None:
    """Its rate, its depth, and whether it is regular enough not to be intonation."""
    power = np.zeros(len(_TREMOR_RATES))
    variance = 0.0
    hops = 0
    for stretch in _steady_stretches(hertz):
        contour = np.log(hertz[stretch])
        if len(contour) >= _TREMOR_STRETCH_HOPS:
            time = np.arange(len(contour))
            contour -= np.polyval(np.polyfit(time, contour, 1), time)
            power += len(contour) * pitch.wobble(contour, _TREMOR_RATES) ** 2
            variance += len(contour) * contour.var()
            hops += len(contour)
    if not hops:
        return None
    regular = power.max() / 2 > _TREMOR_REGULARITY * variance and hops * HOP_S >= _MIN_TREMOR_S
    return float(_TREMOR_RATES[power.argmax()]), float(100 * np.sqrt(power.max() / hops)), regular


def _breaths(wave: Wave, voiced: NDArray[np.bool_]) -> int:
    """Long, audible, unvoiced sounds. A consonant is shorter, and line noise does not stop."""
    levels = wave[: len(voiced) * HOP].reshape(-1, HOP).std(axis=1)
    audible = max(3 * np.percentile(levels, 5), 0.04 * np.median(levels[voiced]))
    noises = runs((levels > audible) & ~voiced, 2)
    return int(np.sum(noises[:, 1] - noises[:, 0] >= _BREATH_HOPS))


def measure(pcm: Pcm) -> Stress:
    wave = to_wave(pcm)
    if len(wave):
        wave -= wave.mean()
    hertz = pitch.track(wave)
    voiced = hertz > 0
    voiced_s = round(float(voiced.sum() * HOP_S), 2)
    if voiced_s < _MIN_VOICED_S:
        return Stress(voiced_s)
    rough = _roughness(wave, hertz)
    tremor = _tremor(hertz)
    breaths = _breaths(wave, voiced)
    phrases = [end - start for start, end in runs(voiced, _PAUSE_HOPS) if end - start >= 8]
    phrase_s = float(np.mean(phrases or [0]) * HOP_S)
    signs = {
        "gasping": breaths >= _GASPS and phrase_s < _GASPING_PHRASE_S,
        "broken speech": len(phrases) >= _BROKEN_PHRASES and phrase_s < _BROKEN_PHRASE_S,
        "tremor": tremor and tremor[2] and tremor[1] > _TREMOR_DEPTH,
        "rough": rough and rough[0] > _ROUGH_JITTER and rough[1] > _ROUGH_SHIMMER,
    }
    return Stress(
        voiced_s=voiced_s,
        pitch_hz=round(float(np.median(hertz[voiced])), 1),
        jitter_percent=round(rough[0], 2) if rough else None,
        shimmer_percent=round(rough[1], 2) if rough else None,
        tremor_hz=tremor[0] if tremor else None,
        tremor_percent=round(tremor[1], 2) if tremor else None,
        phrase_s=round(phrase_s, 2),
        breaths=breaths,
        strain=tuple(name for name, present in signs.items() if present),
    )
