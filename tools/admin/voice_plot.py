"""Draws a recording's waveform and pitch, for `clinicline analyze --plot`."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from clinicline.dsp import pitch
from clinicline.dsp.audio import RATE, Pcm, to_wave
from clinicline.dsp.stress import Stress

_COLUMNS = 2000


def plot_voice(pcm: Pcm, stress: Stress, path: Path) -> None:
    figure = Figure(figsize=(11, 5.5), layout="constrained")
    sound, tone = figure.subplots(2, sharex=True)
    wave = to_wave(pcm) if len(pcm) else np.zeros(1, np.float32)
    edges = np.unique(np.linspace(0, len(wave) - 1, _COLUMNS).astype(int))
    lows = np.minimum.reduceat(wave, edges)
    highs = np.maximum.reduceat(wave, edges)
    sound.fill_between(edges / RATE, lows, highs, linewidth=0.5)
    sound.set_ylabel("Amplitude")
    hertz = pitch.track(wave)
    tone.plot(np.flatnonzero(hertz) * pitch.HOP_S, hertz[hertz > 0], ".", markersize=3)
    tone.set(ylabel="Pitch (Hz)", xlabel="Seconds")
    sound.set_title(stress.summary, fontsize=10)
    figure.suptitle("Voice measures (not validated biomarkers)")
    figure.savefig(path)
